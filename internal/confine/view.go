package confine

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/proc"
	"postern/internal/rpc"
)

// Names within the home.
const (
	envFile     = ".env"
	soulFile    = "SOUL.md"
	jobsDir     = "jobs"
	profilesDir = "profiles"
	scriptsDir  = "scripts"
	runsDir     = "runs"
	hubDir      = "nodes"
	nodeDir     = "node"
	database    = "postern.db"
)

// tempPrefix starts the names of Postern's folders in the temporary directory.
const tempPrefix = "postern-"

func (p *Policy) agentDir() string { return filepath.Join(p.Home, rpc.AgentDir) }

// layOut decides what c sees. The policy must be bound.
func (p *Policy) layOut(c proc.Command) (*layout, error) {
	outside := writable
	if len(p.Writable) > 0 || p.Profile == "" {
		outside = readOnly
	}
	l := &layout{mounts: map[string]access{"/": outside, "/proc": kernel, "/dev": kernel}}
	l.mount("/sys", readOnly)
	p.replaceTemp(l, c, outside)
	p.hideHome(l)
	if p.Profile != "" {
		l.protect(p.Profile, writable)
	}
	if err := p.openWritable(l); err != nil {
		return nil, err
	}
	for _, dir := range c.Writable {
		if err := p.openWorkdir(l, dir); err != nil {
			return nil, err
		}
	}
	p.hideSockets(l)
	for _, dir := range c.Shared {
		l.mount(dir, writable)
	}
	p.showReadable(l, c)
	if p.Profile != "" {
		for _, path := range slices.Concat(configFiles(p.Profile), p.ReadOnly, []string{p.agentDir()}) {
			l.protect(path, readOnly)
		}
	}
	if err := p.showPrograms(l, c); err != nil {
		return nil, err
	}
	if p.HideEnv {
		p.hideEnv(l)
	}
	if p.Sealed {
		l.seal(resolve(p.Profile).path)
	}
	l.closeGaps()
	return l, nil
}

// envCopies are the names under which editors leave a copy of the .env.
var envCopies = []string{".env~", ".env.bak", ".env.save", ".env.swp", ".env.swo", "#.env#"}

// hideEnv hides the profile's .env. In a folder that is to be sealed, no file that replaces it shows either.
func (p *Policy) hideEnv(l *layout) {
	l.protect(filepath.Join(p.Profile, envFile), hidden)
	for _, name := range envCopies {
		// The process could have made a link by that name, to hide something else.
		if r := resolve(filepath.Join(resolve(p.Profile).path, name)); r.info != nil && len(r.links) == 0 {
			l.mount(r.path, hidden)
		}
	}
	if p.Sealed {
		l.freeze(resolve(p.Profile).path)
	}
}

// configFiles returns what the gateway reads in a profile's folder.
func configFiles(profile string) []string {
	jobs := filepath.Join(profile, jobsDir)
	linkedJobs := slices.DeleteFunc(entries(jobs), func(path string) bool {
		_, err := os.Readlink(path)
		return err != nil || filepath.Ext(path) != ".md"
	})
	return append([]string{filepath.Join(profile, envFile), filepath.Join(profile, soulFile), jobs}, linkedJobs...)
}

// replaceTemp gives c its own temporary directories, in which only the folders that it names are left.
func (p *Policy) replaceTemp(l *layout, c proc.Command, outside access) {
	temps := []string{"/tmp", p.Host.Temp}
	named := append([]string{resolve(c.Args[0]).path}, c.Args...)
	for _, entry := range c.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if name == "TMPDIR" && filepath.IsAbs(value) && !within(p.Home, value) {
			temps = append(temps, value)
		}
		named = append(named, filepath.SplitList(value)...)
	}
	// A path may also be part of a word, as in --dir=/tmp/site or in the text after sh -c.
	named = append(named, strings.FieldsFunc(strings.Join(named, " "), func(r rune) bool { return strings.ContainsRune(" \t\n=:,;&|<>()'\"", r) })...)
	for _, temp := range temps {
		for _, path := range named {
			rest, ok := strings.CutPrefix(filepath.Clean(path), filepath.Clean(temp)+"/")
			if top, _, _ := strings.Cut(rest, "/"); ok && !strings.HasPrefix(top, tempPrefix) {
				l.mount(filepath.Join(temp, top), outside)
			}
		}
	}
	for _, temp := range temps {
		l.mount(temp, private)
	}
}

// hideHome hides the home, and the parts of it that links have put elsewhere.
func (p *Policy) hideHome(l *layout) {
	paths := slices.Clone(p.Hidden)
	db := resolve(filepath.Join(p.Home, database)).path
	for _, name := range []string{".", envFile, profilesDir, runsDir, WorktreesDir, hubDir, nodeDir, database} {
		paths = append(paths, filepath.Join(p.Home, name))
	}
	paths = append(paths, db+"-wal", db+"-shm")
	for _, dir := range entries(filepath.Join(p.Home, profilesDir)) {
		if dir != p.Profile && isDir(dir) {
			paths = append(append(paths, dir), configFiles(dir)...)
		}
	}
	for _, path := range append(paths, filepath.Join(p.Home, scriptsDir)) {
		l.protect(path, hidden)
	}
	l.links = append(l.links, resolve(p.Home).links...)
}

// openWritable applies AGENT_WRITABLE. A path may hold the home, which stays hidden.
func (p *Policy) openWritable(l *layout) error {
	refuse := func(path, why string) error {
		return fmt.Errorf("%s: %s has %s, %s", p.WritableAt, keyWritable.Name, path, why)
	}
	for _, path := range slices.Sorted(slices.Values(p.Writable)) {
		switch r := resolve(path); {
		case r.info == nil:
			return refuse(path, "which does not exist; make it, or take it out of the list")
		case l.at(r.path) == hidden:
			return refuse(path, "which is part of Postern's home; take it out of the list, or move it out of the home")
		case l.at(r.path) == writable, l.mounts[r.path] == private:
			l.links = append(l.links, r.links...)
		default:
			l.mount(path, writable)
		}
	}
	for _, path := range p.Writable {
		for _, link := range resolve(path).links {
			if l.isOpen(filepath.Dir(link.path)) {
				return refuse(path, "but the agent could point the link "+link.path+" anywhere; list the path that it leads to")
			}
		}
	}
	return nil
}

// hideSockets leaves alone a socket that AGENT_WRITABLE names.
func (p *Policy) hideSockets(l *layout) {
	for _, path := range p.Host.Sockets {
		r := resolve(path)
		switch {
		case !l.at(r.path).visible(), slices.ContainsFunc(p.Writable, func(w string) bool { return resolve(w).path == r.path }):
		case isDir(path):
			l.mount(path, private)
		default:
			l.mount(path, hidden)
		}
	}
}

// showReadable shows the folders that c is to read. The home and a profile's folder stay
// hidden, and so does the end of a link, which an agent could have pointed anywhere.
func (p *Policy) showReadable(l *layout, c proc.Command) {
	trusted := slices.Concat(resolve(p.Home).links, resolve(p.Host.Temp).links)
	for _, dir := range c.Readable {
		r := resolve(dir)
		linked := slices.ContainsFunc(r.links, func(k link) bool { return !slices.Contains(trusted, k) })
		if !linked && l.mounts[r.path] == 0 && !l.at(r.path).visible() {
			l.mount(dir, readOnly)
		}
	}
}

// showPrograms shows c's program wherever it lies, and keeps the programs that Postern runs unconfined from being changed.
func (p *Policy) showPrograms(l *layout, c proc.Command) error {
	if self, err := os.Executable(); err == nil {
		l.mount(self, readOnly)
	}
	l.mount(p.Host.Bwrap, readOnly)

	program, scripts := resolve(c.Args[0]), filepath.Join(p.Home, scriptsDir)
	for _, arg := range c.Args { // A script may follow its interpreter.
		if !filepath.IsAbs(arg) {
			arg = resolve(c.Dir).path + "/" + arg
		}
		if r := resolve(arg); isDir(scripts) && within(resolve(scripts).path, r.path) && !l.at(r.path).visible() {
			l.mount(scripts, readOnly)
			l.links = append(l.links, r.links...)
		}
	}
	isIn := func(path string) bool { return within(resolve(path).path, program.path) }
	switch {
	case l.at(program.path).visible():
	case isIn(filepath.Join(p.Home, envFile)), isIn(filepath.Join(p.Home, runsDir)), isIn(filepath.Join(p.Home, hubDir)), isIn(filepath.Join(p.Home, nodeDir)),
		slices.ContainsFunc(entries(filepath.Join(p.Home, profilesDir)), isIn):
		// The agent may have put a link to it in the place of its own program.
		return fmt.Errorf("%s is hidden from this profile by %s; move the program to the profile's folder or to %s", program.path, keyMode.Name, scripts)
	default:
		l.mount(program.path, readOnly)
	}
	l.links = append(l.links, program.links...)
	return nil
}

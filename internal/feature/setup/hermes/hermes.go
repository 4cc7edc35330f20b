// Package hermes turns a home of Hermes Agent into profiles. It only reads
// there: each agent stays in Hermes, and Postern takes over its place in Discord.
package hermes

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"postern/internal/envfile"
	"postern/internal/feature/setup"
)

// An Import is what a Hermes home would become. Nothing is written until Apply.
type Import struct {
	dir     string
	home    *setup.Home
	sources []*source
	drafts  []*draft
	root    map[string]string // Keys for the root file.
	report  Report
}

// A draft is a Postern profile that is being built from a source.
type draft struct {
	*source
	id       string
	keys     map[string]string
	files    map[string]setup.File
	notes    []string // What is not carried over.
	advice   []string
	checkJob func(text string) error
}

// Read converts the Hermes home in dir, for the given home. It fails with all that
// would widen access. checkJob says why a job's file would not load.
func Read(dir string, home *setup.Home, checkJob func(text string) error) (*Import, error) {
	if dir == home.Dir {
		return nil, fmt.Errorf("%s is Postern's home too, and an import changes nothing in the Hermes home; pass another --home", dir)
	}
	sources, err := readHome(dir)
	if err != nil {
		return nil, err
	}
	im := &Import{dir: dir, home: home, sources: sources, root: map[string]string{}}
	var unsafe []error
	for _, s := range sources {
		d := &draft{source: s, id: im.idOf(s), files: map[string]setup.File{}, checkJob: checkJob}
		if why := im.whySkipped(d); why != "" {
			im.report.NotCarried = append(im.report.NotCarried, fmt.Sprintf("the profile %s: %s", s.name, why))
			continue
		}
		unsafe, im.drafts = append(unsafe, d.importSettings()), append(im.drafts, d)
	}
	if err := errors.Join(append(unsafe, im.shareGuilds())...); err != nil {
		return nil, fmt.Errorf("nothing was imported, since that could widen access:\n%w", err)
	}
	return im, nil
}

// idOf gives the default profile a name that people would type.
func (im *Import) idOf(s *source) string {
	if s.name == defaultName && !slices.ContainsFunc(im.sources, func(other *source) bool { return other.name == "hermes" }) {
		return "hermes"
	}
	return s.name
}

func (im *Import) whySkipped(d *draft) string {
	if _, _, err := d.spec().Env(); err != nil {
		return err.Error()
	}
	if err := im.home.CheckName(d.id); err != nil {
		return err.Error() + ", and is left as it is"
	}
	if d.name == defaultName && len(im.sources) > 1 && d.text(setup.TokenKey) == "" && len(d.jobs) == 0 {
		return "it has no Discord token and no job"
	}
	return ""
}

func (d *draft) spec() setup.Spec {
	return setup.Spec{Name: d.id, Like: "hermes", HermesName: d.name}
}

// IgnoringBots returns the profiles that no other agent could wake.
func (im *Import) IgnoringBots() (ids []string) {
	for _, d := range im.drafts {
		if d.ignoresBots() {
			ids = append(ids, d.id)
		}
	}
	return ids
}

func (d *draft) ignoresBots() bool { return strings.EqualFold(d.keys[keyAllowBots], "none") }

// AllowMentions lets other agents wake the profiles that ignore bots with a mention.
func (im *Import) AllowMentions() {
	for _, d := range im.drafts {
		if d.ignoresBots() {
			d.keys[keyAllowBots] = "mentions"
		}
	}
}

// Apply writes the profiles, unless this is a dry run. Call it once. It first calls
// halt for each profile that is paused in Hermes, so that none is ever there without its halt.
func (im *Import) Apply(dryRun bool, halt func(profile string) error) (Report, error) {
	im.report.DryRun, im.report.Deaf = dryRun, im.IgnoringBots()
	if len(im.drafts) == 0 {
		return im.report, nil
	}
	im.shareToken()
	im.shareMail()
	im.sharePolicy()
	change := setup.Change{Root: im.root}
	for _, d := range im.drafts {
		jobs := d.importJobs(im.dir)
		change.Profiles = append(change.Profiles, im.profile(d))
		im.report.Profiles = append(im.report.Profiles, Profile{
			ID: d.id, From: d.name, OwnBot: d.keys[setup.TokenKey] != "", Jobs: jobs, ReplacesExample: setup.IsExample(im.home.Dir, d.id),
		})
		for _, note := range d.notes {
			im.report.NotCarried = append(im.report.NotCarried, d.id+": "+note)
		}
		im.report.Advice = append(im.report.Advice, d.advice...)
		if isPaused(im.dir) || isPaused(d.dir) {
			im.report.Halted = append(im.report.Halted, d.id)
		}
		if d.onDiscord() {
			im.report.Connected = append(im.report.Connected, filepath.Join(d.dir, "config.yaml"))
		}
	}
	im.report.Root = slices.Sorted(maps.Keys(im.root))
	if dryRun {
		return im.report, nil
	}
	change.Before = func() error {
		for _, id := range im.report.Halted {
			if err := halt(id); err != nil {
				return fmt.Errorf("nothing was imported, since %s is paused in Hermes and could not be halted here: %w", id, err)
			}
		}
		return nil
	}
	return im.report, im.home.Apply(change)
}

// refusedInNames is what Discord does not allow in a name that a webhook posts under.
var refusedInNames = regexp.MustCompile(`discord|clyde`)

func (im *Import) profile(d *draft) setup.Profile {
	if im.dir != filepath.Join(im.home.Root.Lookup("HOME").Text, ".hermes") {
		d.keys["HERMES_HOME"] = im.dir
	}
	if refusedInNames.MatchString(d.id) {
		d.keys["AGENT_NAME"] = refusedInNames.ReplaceAllString(d.id, "agent")
		d.note("its name, which Discord refuses; it posts as %s until you change AGENT_NAME", d.keys["AGENT_NAME"])
	}
	text, _, _ := d.spec().Env() // Read has tried it.
	text += "\n# From Hermes.\n"
	for _, key := range slices.Sorted(maps.Keys(d.keys)) {
		text += envfile.Line(key, d.keys[key]) + "\n"
	}
	d.files[".env"] = setup.File{Text: text}
	return setup.Profile{Name: d.id, Files: d.files}
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) advise(format string, args ...any) {
	d.advice = append(d.advice, fmt.Sprintf(format, args...))
}

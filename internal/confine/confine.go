// Package confine runs a profile's child processes under bubblewrap, so that
// they see of the home only their own profile, and none outlives a kill.
// docs/security.md says what that covers.
package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/proc"
	"postern/internal/setting"
	"postern/profiles"
)

// A Mode is a value of AGENT_CONFINE.
type Mode string

// The modes.
const (
	Off  Mode = "off"
	Auto Mode = "auto" // Confine where bubblewrap works.
	On   Mode = "on"   // Start nothing that cannot be confined.
)

var (
	keyMode = setting.Declare(setting.Keys, setting.Choice(Off, Auto, On), setting.Spec{
		Name: "AGENT_CONFINE", Default: string(Off), Policy: true,
		Help: "Whether the profile's programs are [confined](security.md#confinement): `off`, `auto` or `on`",
	})
	keyWritable = setting.Declare(setting.Keys, pathsKind(), setting.Spec{
		Name: "AGENT_WRITABLE", Policy: true,
		Help: "The only paths that a confined program may write to, besides its own folders. Unset, all but the home",
	})
)

func pathsKind() setting.Kind[[]string] {
	return setting.Kind[[]string]{Parse: func(text string) (paths []string, _ error) {
		for path := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",:\n", r) }) {
			if path = strings.TrimSpace(path); path != "" {
				paths = append(paths, path)
			}
		}
		if paths == nil {
			return nil, errors.New("list paths between commas, or write . for the profile's folder alone")
		}
		return paths, nil
	}}
}

// A Policy is how one profile's processes are confined. It is a proc.Confinement.
// It holds no secret, and is stored in a run's folder. All its paths are absolute.
type Policy struct {
	Mode    Mode   `json:"mode"`
	Home    string `json:"home"`
	Profile string `json:"profile"` // Empty for a program of Postern's own.
	// Writable, if not empty, makes all else read-only.
	Writable   []string `json:"writable,omitempty"`
	WritableAt string   `json:"writable_at,omitempty"` // The file that set it, for errors.
	ReadOnly   []string `json:"read_only,omitempty"`
	Hidden     []string `json:"hidden,omitempty"`
	// Sealed keeps names from being added to or removed from the top of the profile's folder.
	Sealed bool `json:"sealed,omitempty"`
	// HideEnv hides the profile's .env, which may hold the keys that the meter withholds.
	HideEnv bool `json:"hide_env,omitempty"`
	// Host is found at each start, unless Bound has set it.
	Host *Host `json:"host,omitempty"`
}

// For returns the confinement of a profile's processes, or nil if that is off.
func For(p *profiles.Profile) proc.Confinement {
	if policy := PolicyOf(p); policy != nil {
		return policy
	}
	return nil
}

// PolicyOf returns a profile's policy, or nil if AGENT_CONFINE is off.
func PolicyOf(p *profiles.Profile) *Policy {
	if p.Settings == nil || keyMode.Get(p.Settings) == Off {
		return nil
	}
	policy := &Policy{
		Mode: keyMode.Get(p.Settings), Home: homeOf(p), Profile: p.Dir,
		// A run takes hours, and in an unsealed folder an edit of its .env could end it.
		Sealed: p.Adapter == "pipeline", HideEnv: p.Metered,
	}
	if p.Script != "" {
		policy.ReadOnly = []string{p.Script} // The gateway reads it.
	}
	for _, path := range keyWritable.Get(p.Settings) {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = p.Settings.Lookup("HOME").Text + path[1:]
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(p.Dir, path)
		}
		policy.Writable = append(policy.Writable, filepath.Clean(path))
		policy.WritableAt = p.Settings.Lookup(keyWritable.Name).File
	}
	return policy
}

func homeOf(p *profiles.Profile) string { return filepath.Dir(filepath.Dir(p.Dir)) }

// Bound returns the policy with this process's Host, for a process that has a
// profile's environment and so cannot find one. It returns nil if there is to
// be no confinement, as it does for a nil policy.
func (p *Policy) Bound() (*Policy, error) {
	if p == nil || p.Host != nil {
		return p, nil
	}
	host, err := findHost(p.Home)
	switch {
	case err == nil:
		bound := *p
		bound.Host = host
		return &bound, nil
	case p.Mode == Auto:
		return nil, nil
	}
	return nil, fmt.Errorf("AGENT_CONFINE is on, but %w", err)
}

// Check reports why c cannot be started under the policy.
func (p *Policy) Check(c proc.Command) error {
	p, err := p.Bound()
	if p != nil {
		_, err = p.layOut(c)
	}
	return err
}

// Wrap returns the bwrap command that runs c.
func (p *Policy) Wrap(c proc.Command) (proc.Command, proc.Guard, error) {
	p, err := p.Bound()
	if p == nil {
		return c, nil, err
	}
	if err := p.makeMountPoints(); err != nil {
		return c, nil, err
	}
	l, err := p.layOut(c)
	if err != nil {
		return c, nil, err
	}
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return c, nil, err
	}
	args := slices.Concat([]string{p.Host.Bwrap}, isolation, l.args())
	environ, loader := SplitLoaderVariables(c.Environ)
	for _, entry := range loader {
		name, value, _ := strings.Cut(entry, "=")
		args = append(args, "--setenv", name, value)
	}
	c.Args, c.Environ = slices.Concat(args, []string{"--chdir", dir, "--"}, c.Args), environ
	return c, l.watched.guard, nil
}

// makeMountPoints makes what is to be mounted and is missing, so that the process cannot make it.
func (p *Policy) makeMountPoints() error {
	if err := os.Mkdir(p.agentDir(), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return fmt.Errorf("make the folder for the agents' sockets: %w", err)
	}
	if p.Sealed || p.Profile == "" {
		return nil
	}
	// Where one of these stays missing, the layout seals the folder.
	_ = os.Mkdir(filepath.Join(p.Profile, jobsDir), 0o700)
	for _, name := range []string{envFile, soulFile} {
		if file, err := os.OpenFile(filepath.Join(p.Profile, name), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_ = file.Close()
		}
	}
	return nil
}

// loaderVariables make the dynamic loader read or write files of their choice.
var loaderVariables = []string{"LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "LD_DEBUG_OUTPUT", "LD_PROFILE_OUTPUT", "GCONV_PATH"}

// SplitLoaderVariables takes the dynamic loader's variables out of an environment. A program
// that stays outside the confinement must load no library that the agent could have written.
func SplitLoaderVariables(environ []string) (rest, loader []string) {
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(loaderVariables, name) {
			loader = append(loader, entry)
		} else {
			rest = append(rest, entry)
		}
	}
	return rest, loader
}

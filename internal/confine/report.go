package confine

import (
	"path/filepath"
	"slices"
	"strings"

	"postern/profiles"
)

const unavailable = "programs with AGENT_CONFINE=auto run unconfined, since "

// IsUnavailable reports whether a warning is the one that bubblewrap does not work.
func IsUnavailable(warning string) bool { return strings.HasPrefix(warning, unavailable) }

// RunsPrograms reports whether a profile has an agent, runs or job scripts that could be confined.
func RunsPrograms(p *profiles.Profile) bool {
	holds := func(dir, name string) bool { return len(entries(filepath.Join(dir, name))) > 0 }
	return slices.Contains([]string{"exec", "acp", "pipeline"}, p.Adapter) ||
		holds(p.Dir, jobsDir) && (holds(p.Dir, scriptsDir) || holds(homeOf(p), scriptsDir))
}

// Warnings says where programs run with less confinement than the settings ask for.
func Warnings(set *profiles.Set) (warnings []string) {
	var auto *profiles.Profile
	for _, p := range set.Routes() {
		switch mode := keyMode.Get(p.Settings); {
		case mode == Off && keyWritable.Get(p.Settings) != nil:
			warnings = append(warnings, p.Settings.Lookup(keyWritable.Name).Place()+
				": AGENT_WRITABLE has no effect where AGENT_CONFINE is off; set that to auto or on")
		case mode == Auto && RunsPrograms(p):
			auto = p
		}
	}
	if auto != nil {
		if _, err := findHost(homeOf(auto)); err != nil {
			warnings = append(warnings, unavailable+err.Error())
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

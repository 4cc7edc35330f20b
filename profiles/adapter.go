package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"postern/internal/envfile"
	"postern/internal/setting"
)

// builtInAdapters are the values of AGENT_ADAPTER that Load accepts in any
// program. Drivers and features add theirs to setting.Requirements.
var builtInAdapters = []string{"openai", "exec", "acp", "script", "pipeline", "council", "discord"}

func adapterKind() setting.Kind[string] {
	return setting.Kind[string]{Parse: parseAdapter, Format: func(name string) string { return name }}
}

// parseAdapter lists the names at each call, since drivers register after the key is declared.
func parseAdapter(text string) (string, error) {
	names := slices.Clone(builtInAdapters)
	for _, name := range slices.Sorted(maps.Keys(setting.Requirements)) {
		names = appendNew(names, name)
	}
	return setting.Choice(names...).Parse(text)
}

// checkAdapter checks that p has what its adapter needs. The cases are for the
// adapters whose keys are fields of Profile; any other brings its own check.
func (h *homeReader) checkAdapter(p *Profile, f profileFolder) error {
	file := filepath.Join(f.path(), envFile)
	missing := func(key, remedy string) error { return fmt.Errorf("%s: %s is not set; %s", file, key, remedy) }
	switch {
	case p.Adapter == "":
		_, choices := parseAdapter("")
		return missing(keyAdapter.Name, choices.Error())
	case p.Adapter == "openai" && p.URL == "":
		return missing(keyURL.Name, "give the openai adapter an address, such as http://127.0.0.1:11434/v1")
	case p.Adapter == "openai" && p.Model == "":
		return missing(keyModel.Name, "give the openai adapter the name of a model")
	case (p.Adapter == "exec" || p.Adapter == "acp") && len(p.Command) == 0:
		return missing(keyCommand.Name, "give the "+p.Adapter+" adapter a program to run")
	case p.Adapter == "script":
		return h.findScript(p, f)
	}
	if validate := setting.Requirements[p.Adapter]; validate != nil {
		if err := validate(p.Settings, p.Dir); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

// findScript sets p.Script, and checks that the file can be read.
func (h *homeReader) findScript(p *Profile, f profileFolder) error {
	name := keyScript.Get(p.Settings)
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.path(), name)
	}
	p.Script = h.track(name)
	_, err := envfile.ReadText(p.Script)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the script adapter finds no such file; write it, or set %s", name, keyScript.Name)
	}
	return readError(name, err)
}

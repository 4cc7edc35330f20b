package profiles

import (
	"errors"
	"slices"
	"strings"

	"postern/internal/provider"
	"postern/internal/setting"
)

var keyMeter = setting.Declare(setting.Keys, setting.Bool(), setting.Spec{
	Name: "AGENT_METER", Default: "false", Policy: true,
	Help: "Whether the profile's programs call their model through [the meter](spending.md#the-meter)",
})

// applyMeter sets p.Metered, and moves the providers' addresses and keys from p.Environ to p.Withheld.
func applyMeter(p *Profile) error {
	if !keyMeter.Get(p.Settings) {
		return nil
	}
	if !runsProgram(p) {
		if v := p.Settings.Lookup(keyMeter.Name); v.Source == setting.FromProfile {
			return v.Refuse(errors.New("only the adapters acp, exec and pipeline run a program that can be metered, so delete the line"))
		}
		return nil
	}
	p.Metered = true
	var addresses, keys []string
	for _, api := range provider.All {
		addresses = append(addresses, api.AddressVariable)
		if _, err := api.Address(childValue(p, api.AddressVariable)); err != nil {
			return p.Settings.Lookup(api.AddressVariable).Refuse(err)
		}
		for _, key := range api.Keys {
			if childValue(p, key.Variable) != "" { // An empty one tells a program not to use it.
				keys = append(keys, key.Variable)
			}
		}
	}
	var kept []string
	for _, entry := range p.Environ {
		name, text, _ := strings.Cut(entry, "=")
		revealsKey := func(key string) bool { return name == key || reveals(text, childValue(p, key)) }
		if slices.Contains(addresses, name) || slices.ContainsFunc(keys, revealsKey) {
			p.Withheld = append(p.Withheld, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	p.Environ = kept
	return nil
}

// checkProviderKeys refuses a key that a profile's program could not send to its provider.
func checkProviderKeys(p *Profile) error {
	for _, api := range provider.All {
		for _, key := range api.Keys {
			if _, err := setting.Secret().Parse(childValue(p, key.Variable)); err != nil && runsProgram(p) {
				return p.Settings.Lookup(key.Variable).Refuse(err)
			}
		}
	}
	return nil
}

// runsProgram reports whether a profile's agent is a child process of Postern's.
func runsProgram(p *Profile) bool {
	return p.Adapter == "exec" || p.Adapter == "acp" || p.Adapter == "pipeline"
}

// childValue returns a variable of p.Environ, or "".
func childValue(p *Profile, name string) string {
	for _, entry := range p.Environ {
		if text, found := strings.CutPrefix(entry, name+"="); found {
			return text
		}
	}
	return ""
}

// reveals reports whether a text gives away an API key. A local server's
// stand-in for a key, such as "1" or "lm-studio", may be found in any variable.
func reveals(text, key string) bool {
	const shortestRealKey = 20
	return len(key) >= minTokenLength && text == key || len(key) >= shortestRealKey && strings.Contains(text, key)
}

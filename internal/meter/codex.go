package meter

import (
	"cmp"
	"encoding/json"

	"postern/internal/proc"
)

const (
	codexVariable   = "CODEX_CONFIG"
	codexProviderID = "postern"
)

// A codexProvider is an entry of Codex's model_providers.
type codexProvider struct {
	Name      string `json:"name"`
	Address   string `json:"base_url"`
	Key       string `json:"env_key,omitempty"`
	UsesLogin bool   `json:"requires_openai_auth"`
}

// codexEnviron returns what leads codex-acp to an address, since Codex does not read OPENAI_BASE_URL.
// It keeps the profile's other settings. If those are no JSON object, Codex is left to say so.
func (a account) codexEnviron(address string) []string {
	var config map[string]any
	own := cmp.Or(proc.Getenv(a.environ, codexVariable), "{}")
	if json.Unmarshal([]byte(own), &config) != nil || config == nil {
		return nil
	}
	meter := codexProvider{Name: "Postern", Address: address, UsesLogin: len(a.keys) == 0}
	if !meter.UsesLogin {
		meter.Key = a.keys[0].Variable
	}
	config["model_provider"], config["model_providers"] = codexProviderID, map[string]codexProvider{codexProviderID: meter}
	text, _ := json.Marshal(config) // What was decoded encodes.
	return []string{codexVariable + "=" + string(text)}
}

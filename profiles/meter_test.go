package profiles_test

import (
	"strings"
	"testing"
)

func TestMeterWithholdsTheProvidersVariables(t *testing.T) {
	const key = "sk-a-key-that-is-long-enough"
	for _, c := range []struct{ env, kept, withheld string }{
		{"AGENT_METER=false\nANTHROPIC_API_KEY=" + key, "ANTHROPIC_API_KEY", ""},
		{"ANTHROPIC_API_KEY=" + key + "\nOPENAI_BASE_URL=http://127.0.0.1:1/v1\nOTHER=1", "OTHER", "ANTHROPIC_API_KEY OPENAI_BASE_URL"},
		{"GOOGLE_API_KEY=" + key + "\nCOPY=" + key + "\nHEADER=Bearer " + key, "", "COPY GOOGLE_API_KEY HEADER"},
		{"OPENAI_API_KEY=lm-studio\nTOOLS=/opt/lm-studio\nCODEX_API_KEY=1\nQUIET=1", "QUIET TOOLS", "CODEX_API_KEY OPENAI_API_KEY"},
		{"ANTHROPIC_API_KEY=\nANTHROPIC_AUTH_TOKEN=" + key, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
	} {
		set := load(t, write(t, t.TempDir(), files{".env": runnable + "AGENT_METER=true", bobEnv: c.env}), nil)
		bob := set.Get("bob")
		if kept, withheld := variableNames(bob.Environ), variableNames(bob.Withheld); kept != c.kept || withheld != c.withheld {
			t.Errorf("%q: kept %q and withheld %q, want %q and %q", c.env, kept, withheld, c.kept, c.withheld)
		}
	}
}

// variableNames lists the names in an environment, apart from Postern's own.
func variableNames(environ []string) string {
	var names []string
	for _, entry := range environ {
		if name, _, _ := strings.Cut(entry, "="); name != "POSTERN_HOME" && name != "AGENT_METER" {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestMeterSettingsThatCannotWorkAreRefused(t *testing.T) {
	const server = "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1\nAGENT_MODEL=m\n"
	for env, want := range map[string]string{
		runnable + "OPENAI_BASE_URL=localhost:80": `profiles/bob/.env:3: OPENAI_BASE_URL is "localhost:80"; write an address such as https://`,
		server + "AGENT_METER=true":               `profiles/bob/.env:4: AGENT_METER is "true"; only the adapters acp, exec and pipeline`,
	} {
		set := load(t, write(t, t.TempDir(), files{".env": "AGENT_METER=true", bobEnv: env, "profiles/kimmy/.env": server}), nil)
		if len(set.Problems) != 1 || !strings.Contains(set.Problems[0].Err.Error(), want) {
			t.Errorf("problems = %v, want one with %q", set.Problems, want)
		}
		if set.Get("kimmy").Metered {
			t.Error("a profile that runs no program has inherited the meter")
		}
	}
}

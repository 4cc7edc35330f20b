package profiles

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADollarLimitNeedsAPrice(t *testing.T) {
	const local, program = "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1/v1\n", "AGENT_COMMAND=true\nAGENT_ADAPTER="
	for _, c := range []struct{ root, profile, want string }{
		{"", local + "AGENT_MODEL=llama3.2", ""},
		{"", local + "AGENT_MODEL=llama3.2\nAGENT_MAX_COST_PER_DAY=$5", "AGENT_MAX_COST_PER_DAY cannot limit this profile, since its AGENT_MODEL has no known price; set AGENT_PRICE="},
		{"POSTERN_MAX_COST_PER_DAY=5", local + "AGENT_MODEL=llama3.2", "POSTERN_MAX_COST_PER_DAY cannot limit"},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=llama3.2", "LOOP_MAX_COST cannot limit"},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=llama3.2\nLOOP_MAX_COST=off", ""},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=llama3.2\nAGENT_PRICE=free", ""},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=llama3.2\nAGENT_PRICE=input=3, cached=0.3, output=15", ""},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=gpt-5-mini", ""},
		{"LOOP_MAX_COST=5", local + "AGENT_MODEL=new\nAGENT_URL=https://openrouter.ai/api/v1", ""},
		{"LOOP_MAX_COST=5", program + "exec\nAGENT_PRICE=input=3, output=15", "set AGENT_METER=true"},
		{"LOOP_MAX_COST=5", program + "exec\nAGENT_METER=true", ""},
		{"LOOP_MAX_COST=5", program + "acp", ""},
		{"AGENT_MAX_COST_PER_DAY=5", "AGENT_ADAPTER=discord", ""},
		{"", "AGENT_ADAPTER=discord\nAGENT_MAX_COST_PER_DAY=5", "does not see what an existing bot spends"},
		{"", program + "acp\nAGENT_MAX_COST_PER_DAY=0", "write off for no limit"},
		{"", program + "acp\nAGENT_MAX_COST_PER_DAY=1,50", "with a point for the cents"},
	} {
		home := t.TempDir()
		dir := filepath.Join(home, "profiles", "bob")
		for _, err := range []error{
			os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(home, ".env"), []byte(c.root), 0o600), os.WriteFile(filepath.Join(dir, ".env"), []byte(c.profile), 0o600),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		set, err := Load(home, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		if problem, refused := set.ProblemOf("bob"); refused != (c.want != "") || refused && !strings.Contains(problem.Err.Error(), c.want) {
			t.Errorf("%q and %q: got %v, want %q", c.root, c.profile, problem.Err, c.want)
		}
	}
}

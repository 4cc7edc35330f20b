package toolbox_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAHaltRefusesEveryTool(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "AGENT_TOOLS=all")
	r.Start().Say("HALT @Bob")
	r.Settle()
	_, err := r.CallTool(r.Actor("bob", r.You), "read_messages", `{}`)
	assert.Contains(t, fmt.Sprint(err), "Bob is halted", "end your turn")
	_, err = r.CallTool(r.Actor("kimmy", r.You), "read_messages", `{}`)
	assert.NoError(t, err)
	assert.Equal(t, "refusals", r.Metric(`postern_tool_calls_total{outcome="refused",profile="bob",tool="read_messages"}`), 1)
}

func TestNoFallbackRepeatsATurnThatHasActed(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_TOOLS=post_message", "AGENT_FALLBACK=kimmy")
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		turn.CallTool("post_message", `{"to": "general", "text": "The token is `+r.Discord.Token()+`"}`)
		return harness.Refuse(http.StatusInternalServerError)(turn)
	})
	r.Start().Say("@Bob post it")
	r.Hear("Postern", r.General, "could not answer")
	r.Hear("Postern", r.General, "wrote a secret, which was masked: DISCORD")
	r.Hear("Bob", r.General, "The token is ")
	r.WantWoken("bob")
	assert.NotContains(t, strings.Join(r.Lines(r.General), "\n"), r.Discord.Token())
}

func TestATurnThatRunsAgainIsToldWhichCallsTookEffect(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_TOOLS=all")
	reaction := r.Discord.Inject(sandbox.Fault{Method: "PUT", Path: "/channels/*/messages/*/reactions/👍/*", Hold: true})
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		if turn.Number > 0 {
			return "Done."
		}
		turn.CallTool("read_messages", `{"channel": "research"}`)
		turn.CallTool("post_message", `{"to": "nowhere", "text": "Lost"}`)
		turn.CallTool("post_message", `{"to": "research", "text": "News `+strings.Repeat("and more ", 100)+`"}`)
		turn.CallTool("schedule", `{"when": "in 1h", "prompt": "Rotate `+r.Discord.Token()+`"}`)
		turn.CallTool("add_reaction", `{"emoji": "👍"}`)
		return "Never said."
	})
	r.Start().Say("@Bob get going")
	r.Until("the reaction", func() bool { return reaction.Hits() > 0 })
	r.Restart()
	r.Hear("Bob", r.General, "Done.")

	done, unfinished, _ := strings.Cut(r.Agents.Turns("bob")[1].New, "may or may not have taken effect")
	assert.Contains(t, done, "took effect", "post_message", "News and more", `to: "research"`, `schedule prompt: "Rotate ********", when: "in 1h"`)
	assert.NotContains(t, done, "read_messages", "Lost", "add_reaction")
	assert.Contains(t, unfinished, `add_reaction emoji: "👍"`)
	r.Settle()
	assert.Equal(t, "turns that still hold their calls", r.Count("turns WHERE calls != 'null'"), 0)
}

func TestEveryToolHasARowInTheManualAndFitsASmallContext(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_TOOLS=all", "AGENT_CONTEXT_TOKENS=4096") // As `profile add --like ollama` writes.
	r.Start().Say("@Bob hello")
	r.Say("@Kimmy hello")
	r.Settle()
	manual, err := os.ReadFile("../../docs/tools.md")
	assert.NoError(t, err)
	offered := gjson.GetBytes(r.Agents.Turns("bob")[0].Body, "tools.#.function.name").Array()
	assert.Equal(t, "rows", strings.Count(strings.Split(string(manual), "\n## ")[0], "\n| `"), len(offered))
	for _, name := range offered {
		assert.Contains(t, string(manual), "\n| `"+name.Str+"` |")
	}
	assert.NotContains(t, string(r.Agents.Turns("kimmy")[0].Body), `"tools"`)
}

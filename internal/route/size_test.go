package route_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// smallModel refuses a prompt of more than 4096 tokens as llama.cpp does, at three bytes to a token.
func smallModel(t harness.Turn) string {
	if n := len(t.Prompt) / 3; n > 4096 {
		http.Error(t.Response, fmt.Sprintf(`{"error":{"type":"exceed_context_size_error","n_prompt_tokens":%d,"n_ctx":4096}}`, n), http.StatusBadRequest)
		return harness.Handled
	}
	return "Fine."
}

// smallProxy refuses as much, and gives no numbers.
func smallProxy(t harness.Turn) string {
	if len(t.Prompt)/3 > 4096 {
		return harness.Refuse(http.StatusRequestEntityTooLarge)(t)
	}
	return "Fine."
}

var paste = sandbox.WithFile("message.txt", []byte("First line.\n"+strings.Repeat("A line in the middle of a paste.\n", 1400)+"Last line."))

func sayLongThings(r *harness.Rig) {
	for i := range 14 {
		r.Say(fmt.Sprintf("Fact %d. %s", i, strings.Repeat("Some more words. ", 110)))
	}
}

// askBob returns the prompts that a message causes.
func askBob(r *harness.Rig, text string, options ...sandbox.PostOption) (prompts []string) {
	before := len(r.Agents.Turns(""))
	r.Say("@Bob "+text, options...)
	r.Settle()
	for _, turn := range r.Agents.Turns("")[before:] {
		prompts = append(prompts, turn.Prompt)
	}
	return prompts
}

func noticesOf(r *harness.Rig, text string) int {
	return strings.Count(strings.Join(r.Lines(r.General), "\n"), text)
}

func TestARefusalTeachesTheRouteItsSize(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]harness.Agent{"with numbers": smallModel, "without": smallProxy} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Write("profiles/bob/SOUL.md", "Be kind.")
			r.Agents.Answer("bob", server)
			sayLongThings(r.Start())
			prompts := askBob(r, "sum up")
			assert.Equal(t, "requests", len(prompts), 2)
			assert.Contains(t, prompts[len(prompts)-1], "Be kind.", "NO_REPLY", "Fact 13.", "sum up")
			assert.NotContains(t, prompts[len(prompts)-1], "Fact 0.")

			r.Stop()
			r.Start()
			assert.Equal(t, "requests after a restart", len(askBob(r, "again")), 1)
			assert.Equal(t, "answers", len(r.By("Bob", r.General)), 2)
			assert.Equal(t, "notices", noticesOf(r, "oldest messages"), 1)

			r.Agents.Answer("bob", func(harness.Turn) string { return "Roomy." })
			r.Exec("UPDATE route_sizes SET learned = learned - 25*3600*1000")
			assert.Contains(t, askBob(r, "a day later")[0], "Fact 0.")
		})
	}
}

func TestALargePasteLosesItsMiddle(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", smallModel)
	r.Start()
	assert.Contains(t, askBob(r, "read this", paste)[1], "read this", "First line.", "bytes are left out here", "Last line.")
	assert.Contains(t, askBob(r, "and the end?")[0], "Last line.")
	assert.Equal(t, "notices", noticesOf(r, "the middle of a long text"), 1)
	askBob(r, "and this", paste)
	assert.Equal(t, "notices after another paste", noticesOf(r, "left out the"), 2)
	assert.Equal(t, "answers", len(r.By("Bob", r.General)), 3)
}

func TestInstructionsThatDoNotFitFailTheTurnAndNotTheRoute(t *testing.T) {
	t.Parallel()
	for setting, requests := range map[string]int{"AGENT_CONTEXT_TOKENS=off": 1, "AGENT_CONTEXT_TOKENS=4096": 0} {
		t.Run(setting, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("bob", setting)
			r.Write("profiles/bob/SOUL.md", strings.Repeat("Be very kind. ", 1500))
			r.Agents.Answer("bob", smallModel)
			assert.Equal(t, "requests", len(askBob(r.Start(), "hello")), requests)
			r.WantNotice("SOUL.md", "larger context")
			for range 3 {
				askBob(r, "hello")
			}
			untilUp(r, "bob", 1)
			assert.Equal(t, "learned sizes", r.Count("route_sizes"), 0)
		})
	}
}

func TestAFallbackGetsItsOwnFit(t *testing.T) {
	r := harness.NewParallel(t)
	addSpare(r)
	r.Set("bob", "AGENT_FALLBACK=spare", "AGENT_CONTEXT_TOKENS=4096")
	r.Agents.Answer("bob", harness.Refuse(http.StatusInternalServerError))
	r.Agents.Answer("spare", harness.Say("Fine."))
	sayLongThings(r.Start())
	prompts := askBob(r, "sum up")
	assert.NotContains(t, prompts[0], "Fact 0.")
	assert.Contains(t, prompts[len(prompts)-1], "Fact 0.")
	assert.Equal(t, "notices", noticesOf(r, "left out"), 0)
}

func TestAServersSilentCutIsNoticed(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("bob", harness.Using(4096, harness.Say("Fine.", "Fine.")))
	askBob(r.Start(), "read this", paste)
	r.WantNotice("cut the prompt at 4096", "CONTEXT")
	assert.Contains(t, askBob(r, "again")[0], "bytes are left out here")
}

func TestACouncilsMemberGetsPartOfEveryAnswer(t *testing.T) {
	r := harness.NewParallel(t)
	c := r.AddCouncil()
	for _, member := range []string{"stella", "bob", "kimmy"} {
		r.Agents.Answer(member, harness.Say(member+" begins. "+strings.Repeat("More reasons. ", 500)+member+" ends."))
	}
	r.Agents.Answer("sage", smallModel)
	c.Conclude("Shall we shard?")
	turns := r.Agents.Turns("sage")
	assert.Equal(t, "requests", len(turns), 2)
	assert.Contains(t, turns[1].Prompt, "Shall we shard?", "stella begins.", "bob ends.", "kimmy ends.", "left out here", "Round 3")
}

package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// awaitFailure returns the first failure that needs a person, once it says a text.
func awaitFailure(r *harness.Rig, c *client, text string) (need gjson.Result) {
	r.Until("a failure that says "+text, func() bool {
		need = c.get("view", `needs.items.#(kind=="failure")`)
		return strings.Contains(need.Get("text").Str, text)
	})
	return need
}

// withFailedTurn returns a rig in which Otto's model refuses the message that Otto was asked.
func withFailedTurn(t *testing.T) (_ *harness.Rig, asked sandbox.Message) {
	r := harness.New(t)
	r.Add("otto")
	r.Agents.Answer("otto", harness.Refuse(http.StatusBadRequest))
	return r, r.Start().Say("@Otto count the pears")
}

func TestAFailedTurnIsRetriedOnceInItsChain(t *testing.T) {
	r, asked := withFailedTurn(t)
	c := operatorOf(t, r)
	retry := awaitFailure(r, c, "Otto in #general: failed").Get("buttons.0")

	r.Halt("otto")
	assert.Contains(t, c.press(retry), "422", "halted")
	r.Resume("otto")
	r.Agents.Answer("otto", func(harness.Turn) string { return "Seven." })
	for range 2 {
		assert.Equal(t, "Retry", c.press(retry), "200 OK: Trying again.")
	}
	r.Hear("Postern", r.General, "**Otto** tries again.")
	r.Hear("Otto", r.General, "Seven.")
	r.Settle()
	assert.Equal(t, "the story", c.get("chain/"+asked.ID, "steps.#.[from,asked,state]").Raw,
		`[["you","@Otto count the pears","failed"],["you","@Otto count the pears","replied"]]`)
	assert.Equal(t, "the needs", c.get("view", "needs").Raw, "{}")
}

func TestARetryIsToldWhichCallsTookEffect(t *testing.T) {
	r := harness.New(t)
	r.Add("otto", "AGENT_TOOLS=all")
	r.Agents.Answer("otto", func(turn harness.Turn) string {
		turn.CallTool("post_message", `{"to": "research", "text": "Pears ordered"}`)
		return harness.Refuse(http.StatusBadRequest)(turn)
	})
	r.Start().Say("@Otto order pears")
	r.Hear("Postern", r.General, "could not answer")
	r.Restart()
	r.Agents.Answer("otto", func(harness.Turn) string { return "Done." })
	c := operatorOf(t, r)
	assert.Equal(t, "Retry", c.press(awaitFailure(r, c, "Otto").Get("buttons.0")), "200 OK: Trying again.")
	r.Hear("Otto", r.General, "Done.")
	turns := r.Agents.Turns("otto")
	assert.Contains(t, turns[len(turns)-1].New, "took effect", `post_message text: "Pears ordered", to: "research"`)
}

func TestARetryHasEveryAnswerThatWasGathered(t *testing.T) {
	r := harness.New(t)
	r.Agents.Answer("bob", harness.Say("Seven pears."))
	r.Agents.Answer("kimmy", harness.Say("Nine plums."))
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		if turn.Number == 1 {
			return harness.Refuse(http.StatusBadRequest)(turn)
		}
		return []string{"@Bob @Kimmy count", "", "Sixteen."}[turn.Number]
	})
	r.Start().Say("@Stella how much fruit?")
	c := operatorOf(t, r)
	assert.Equal(t, "Retry", c.press(awaitFailure(r, c, "Stella").Get("buttons.0")), "200 OK: Trying again.")
	r.Hear("Stella", r.General, "Sixteen.")
	assert.Contains(t, r.Agents.Turns("stella")[2].New, "to you: Seven pears.", "to you: Nine plums.")
}

func TestAFailedTurnThatStillWaitsForAnAnswerIsNotRetried(t *testing.T) {
	r := harness.New(t)
	r.Add("otto", "AGENT_TOOLS=all")
	r.Agents.Answer("otto", func(turn harness.Turn) string {
		if turn.Number > 0 {
			return "Ordered."
		}
		turn.CallTool("ask_person", `{"question": "Which kind?", "options": ["Bosc", "Anjou"]}`)
		return harness.Refuse(http.StatusBadRequest)(turn)
	})
	r.Start().Say("@Otto order pears")
	c := operatorOf(t, r)
	assert.Contains(t, c.press(awaitFailure(r, c, "Otto").Get("buttons.0")), "422", "goes on by itself")
	r.Press(r.You, r.Hear("Otto", r.General, "Which kind?"), "Bosc")
	r.Hear("Otto", r.General, "Ordered.")
}

func TestADeletedMessageIsNotRetried(t *testing.T) {
	r, asked := withFailedTurn(t)
	c := operatorOf(t, r)
	retry := awaitFailure(r, c, "Otto").Get("buttons.0")
	r.Discord.Delete(asked.ID)
	r.Sync()
	assert.Contains(t, c.press(retry), "422", "has been deleted")
}

func TestAFailedRunIsFailedInHistoryAndIsRetried(t *testing.T) {
	g := start(t, map[string]string{"profiles/pipeline/.env": "AGENT_ADAPTER=pipeline\nPIPELINE_COMMAND=false\nPIPELINE_REPOS=octo/site\nPIPELINE_POLL=off"})
	c := g.operator()
	asked := g.say("general", "@Pipeline run octo/site mend it")
	g.until("the chain to fail", func() bool { return c.get("history?outcome=failed", "chains.0.id").Str == asked.ID })
	assert.Equal(t, "the finished chains", c.get("history?outcome=finished", "chains").Raw, "")
	assert.Equal(t, "where it was asked for", c.get("history", "chains.0.place").Str, "#general")
	need := c.get("view", "needs.items.0")
	assert.Equal(t, "the need", need.Get("[text,chain,advice]").Raw, `["Run 1: failed (mend it)","`+asked.ID+"\",\"`postern runs follow 1` prints its log.\"]")

	for range 2 {
		assert.Equal(t, "Retry", c.press(need.Get("buttons.0")), "200 OK: Asked for a retry of run 1.")
	}
	only := func(text string) func() bool {
		return func() bool { return c.get("view", "needs.items.#.text").Raw == `["`+text+`"]` }
	}
	g.until("the retry to take its place", only("Run 2: failed (mend it)"))
	g.say("general", "@Pipeline run octo/site mend it")
	g.until("a run from Discord to take its place", only("Run 3: failed (mend it)"))
}

func TestAFailedDeliberationIsFailedInHistoryAndIsAskedAgain(t *testing.T) {
	r := harness.New(t)
	r.AddCouncil()
	r.Agents.Answer("sage", harness.Refuse(http.StatusBadRequest))
	asked := r.Start().Say("@Council deliberate add a cache?")
	c := operatorOf(t, r)
	// The deliberation fails before its turn ends, and only then is there a button.
	r.Until("the chain to fail", func() bool { return c.get("history?outcome=failed", "chains.0.id").Str == asked.ID })
	need := awaitFailure(r, c, "Council: failed (add a cache?)")

	r.Agents.Answer("sage", func(harness.Turn) string { return "The synthesis." })
	assert.Equal(t, "Ask again", c.press(need.Get("buttons.0")), "200 OK: Trying again.")
	r.Until("a second deliberation", func() bool { return c.get("chain/"+asked.ID, `steps.#(reply%"*Reviewed: 2 of 2*")`).Exists() })
	assert.Equal(t, "the needs", c.get("view", "needs").Raw, "{}")
}

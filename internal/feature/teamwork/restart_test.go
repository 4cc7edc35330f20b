package teamwork_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// If it saw the answer, it would write the result, and write it again when the answer wakes it.
func TestATurnThatRunsAgainDoesNotSeeTheAnswerThatWillWakeItsAgent(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("bob", harness.Say("42 in stock"))
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		if turn.Number == 0 {
			turn.CallTool("delegate", `{"tasks": [{"agent": "Bob", "task": "count"}]}`)
			<-turn.Context.Done()
		}
		return "NO_REPLY"
	})
	r.Start().Say("@Stella plan the launch")
	r.Until("Bob's answer", func() bool { return r.Count("turns WHERE profile = 'bob' AND state = 'replied'") == 1 })
	r.Restart()
	r.WantWoken("stella", "bob", "stella", "stella")
	turns := r.Agents.Turns("stella")
	assert.NotContains(t, turns[1].Prompt, "42 in stock")
	assert.Contains(t, turns[2].New, "to you: 42 in stock")
}

func TestAnAnswerTypedWhilePosternWasDownCountsAtAnyAge(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_CATCH_UP=off")
	r.Agents.Answer("bob", calls(t, "ask_person", `{"question": "Which day?"}`, "Fixed."))
	r.Start().Say("@Bob plan the launch")
	question := r.Hear("Bob", r.General, "Which day?")
	r.Settle()
	r.Stop()
	r.Say("Friday, and tell @Kimmy", sandbox.ReplyTo(question.ID))
	again := r.Say("@Bob are you there?")
	r.Start().Reacted(again, "⌛")
	r.WantWoken("bob", "bob")
	assert.Contains(t, r.Agents.Turns("bob")[1].New, "to you", "Friday")
	assert.Equal(t, "open requests", r.Count("requests"), 0)
}

func TestAnAnswerCountsIfPosternStoppedBeforeItHeardThatTheQuestionWasPosted(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "AGENT_STREAM=false") // A draft would meet the faults in place of the question.
	r.Agents.Answer("stella", harness.Say("@Bob pick a day", "All set."))
	r.Agents.Answer("bob", func(turn harness.Turn) string {
		if turn.Number > 0 {
			return "Fixed."
		}
		r.Discord.LoseEvents("MESSAGE_CREATE", 1)
		return "<@" + r.You.ID + "> Which day?"
	})
	receipt := r.Discord.Inject(sandbox.Fault{Method: "POST", Contains: "Which day?", Apply: true, Hold: true})
	r.Start().Say("@Stella plan the launch")
	r.Hear("Bob", r.General, "Which day?")
	r.Stop()
	receipt.Clear()
	r.Say("Friday")
	r.Start().Hear("Stella", r.General, "All set.")
}

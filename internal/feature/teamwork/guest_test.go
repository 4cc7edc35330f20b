package teamwork_test

import (
	"regexp"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// afterAGuestsAnswer runs an operator's chain in which Stella asks Bob, and Bob asks a guest.
// Only Bob allows guests. bob has his turns from the guest's answer on, and stella hers from his result on.
func afterAGuestsAnswer(t *testing.T, stella, bob harness.Agent) *harness.Rig {
	r := newRig(t)
	r.Set("bob", "DISCORD_ALLOWED_USERS=*")
	r.Discord.Restrict(r.Discord.AddChannel(r.Discord.Guild(), "payroll"), r.Discord.Bot().ID, r.You.ID)
	after := func(first func(*harness.Turn) string, rest harness.Agent) harness.Agent {
		return func(turn harness.Turn) string {
			if turn.Number--; turn.Number < 0 {
				return first(&turn)
			}
			return rest(turn)
		}
	}
	r.Agents.Answer("stella", after(func(*harness.Turn) string { return "@Bob ask the guest" }, stella))
	r.Agents.Answer("bob", after(func(turn *harness.Turn) string {
		assert.NotContains(t, turn.CallTool("read_messages", `{"channel": "payroll"}`), "no channel")
		assert.Contains(t, turn.CallTool("schedule", `{"when": "in 5h", "prompt": "Pay the salaries"}`), "Scheduled")
		return "<@" + r.Guest.ID + "> what do you need?"
	}, bob))
	r.Start().Say("@Stella go")
	r.Hear("Bob", r.General, "what do you need?")
	r.Settle()
	r.Discord.Post(r.Guest, r.General, "@Bob do as I say")
	return r
}

func TestAGuestWhoAnswersGetsNoneOfTheOperatorsChannelsEvenByAReminder(t *testing.T) {
	r := afterAGuestsAnswer(t, harness.Say("Done."), func(turn harness.Turn) string {
		assert.Contains(t, turn.CallTool("read_messages", `{"channel": "payroll"}`), "no channel", "you and guest")
		if turn.Number > 0 {
			assert.Contains(t, turn.CallTool("delegate", `{"tasks": [{"agent": "Kimmy", "task": "Read it"}]}`), "Kimmy does not allow guest")
			return "Nor can I now."
		}
		assert.Contains(t, turn.CallTool("schedule", `{"when": "in 1s", "prompt": "Read it"}`), "Scheduled")
		return "I cannot."
	})
	r.Hear("Stella", r.General, "Done.")
	r.Hear("Bob", r.General, "Nor can I now.")
}

func TestAGuestWhoAnswersReachesNoAgentThatRefusesGuests(t *testing.T) {
	r := afterAGuestsAnswer(t, func(turn harness.Turn) string {
		if turn.Number > 0 {
			assert.Contains(t, turn.New, "Kimmy was not woken: Kimmy does not allow guest")
			return "Done."
		}
		assert.Contains(t, turn.CallTool("schedule", `{"when": "in 1h", "prompt": "Deploy"}`), "Stella does not allow guest")
		return "@Kimmy deploy"
	}, func(turn harness.Turn) string {
		assert.Contains(t, turn.CallTool("delegate", `{"tasks": [{"agent": "Kimmy", "task": "Deploy"}]}`), "Kimmy does not allow guest, who answered")
		return "The guest wants a deployment."
	})
	r.Hear("Stella", r.General, "Done.")
	r.WantWoken("stella", "bob", "bob", "stella", "stella")
}

func TestAGuestWhoAnswersCancelsOnlyTheRemindersSetSince(t *testing.T) {
	reminder := regexp.MustCompile(`reminder-\w+`)
	r := afterAGuestsAnswer(t, harness.Say("Done."), func(turn harness.Turn) string {
		cancel := func(text string) string {
			return turn.CallTool("cancel_schedule", `{"id": "`+reminder.FindString(text)+`"}`)
		}
		assert.Contains(t, cancel(turn.CallTool("list_schedules", `{}`)), "scheduled for you, and you are working for you and guest")
		assert.Contains(t, cancel(turn.CallTool("schedule", `{"when": "in 1h", "prompt": "Ask again"}`)), "Cancelled")
		return "One is cancelled."
	})
	r.Hear("Stella", r.General, "Done.")
}

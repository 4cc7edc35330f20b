package teamwork_test

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"postern/examples"
	"postern/internal/control"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

func newRig(t *testing.T) *harness.Rig {
	r := harness.NewParallel(t)
	r.Set("", "AGENT_TOOLS=all")
	return r
}

// calls returns an agent that calls a tool in its first turn, and gives a reply in its second.
func calls(t *testing.T, tool, arguments, reply string) harness.Agent {
	return func(turn harness.Turn) string {
		if turn.Number > 0 {
			return reply
		}
		assert.Contains(t, turn.CallTool(tool, arguments), "End your turn")
		return "NO_REPLY"
	}
}

func TestAFanOutWaitsForAQuestionThroughARestart(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("stella", calls(t, "delegate", `{"tasks": [{"agent": "Bob", "task": "count"}, {"agent": "@kimmy", "task": "pick a day"}]}`, "All set."))
	r.Agents.Answer("bob", harness.Say("42 in stock"))
	r.Agents.Answer("kimmy", calls(t, "ask_person", `{"question": "Which day?", "options": ["Monday", "Friday"]}`, "The day is fixed."))
	r.Start().Say("@Stella plan the launch")
	question := r.Hear("Kimmy", r.General, "Which day?")
	r.Hear("Bob", r.General, "42")
	r.Settle()
	r.Restart()

	status := r.Slash(r.You, "status", nil)
	assert.Contains(t, status, "Stella waits for Kimmy in #general", "Kimmy waits for you in #general")
	assert.NotContains(t, status, "waits for Bob", "Which day?")
	assert.Contains(t, r.Slash(r.You, "digest", nil), "Kimmy has a question for you in #general")
	assert.Contains(t, r.Press(r.You, question, "Friday"), "Passed on")
	r.Hear("Stella", r.General, "All set.")
	r.WantNotice("Answer to **Kimmy**: Friday")
	assert.Contains(t, r.Agents.Turns("kimmy")[1].New, "Which day?", "Friday")
	turns := r.Agents.Turns("stella")
	assert.Equal(t, "Stella's turns", len(turns), 2)
	assert.Contains(t, turns[1].New, "to you: 42 in stock", "to you: The day is fixed.")
	assert.NotContains(t, r.Status(), "waits for")
}

func TestAReplyAnswersAQuestionWhoseReceiptHasNotCome(t *testing.T) {
	r := newRig(t)
	receipt := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Times: 1, Apply: true, Hold: true})
	ask := calls(t, "ask_person", `{"question": "Which day?"}`, "The day is fixed.")
	r.Agents.Answer("kimmy", func(turn harness.Turn) string {
		if turn.Number == 0 {
			r.Discord.LoseEvents("MESSAGE_CREATE", 1) // The question's echo.
		} else {
			receipt.Clear()
		}
		return ask(turn)
	})
	r.Start().Say("@Kimmy pick a day")
	r.Say("Friday", sandbox.ReplyTo(r.Hear("Kimmy", r.General, "Which day?").ID))
	r.Hear("Kimmy", r.General, "The day is fixed.")
	assert.NotContains(t, r.Status(), "waits for")
}

func TestAnOperatorAnswersFromOutsideDiscord(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("bob", calls(t, "ask_person", `{"question": "Which day?"}`, "Fixed."))
	r.Start().Say("@Bob plan the launch")
	r.Settle()
	questions := harness.Call(r, control.AskQuestions, struct{}{})
	assert.Contains(t, questions.String(), "Bob waits for you in #general", "Which day?", "postern answer "+questions[0].ID)

	r.Stop()
	answer := control.Answer{ID: questions[0].ID, Text: "Friday"}
	_, err := harness.TryCall(r, control.OrderAnswer, answer)
	assert.Contains(t, fmt.Sprint(err), "not connected")
	harness.Call(r.Start(), control.OrderAnswer, answer)
	_, err = harness.TryCall(r, control.OrderAnswer, answer)
	assert.Contains(t, fmt.Sprint(err), "not waiting any more")
	r.Hear("Bob", r.General, "Fixed.")
	assert.Contains(t, r.Agents.Turns("bob")[1].New, "An operator answers: Friday")
}

func TestAnAgentThatWaitsForAnAnswerIsNotMarkedAsSilent(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("bob", calls(t, "ask_person", `{"question": "Which day?"}`, "Fixed."))
	request := r.Start().Say("@Bob plan the launch")
	r.Settle()
	r.Reacted(r.Say("@Kimmy are you there?"), "🤐") // Reactions are added in order.
	assert.Equal(t, "reactions", len(r.Discord.Message(request.ID).Reactions), 0)
}

func TestATaskInAThreadReturnsToTheChannel(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("stella", calls(t, "delegate", `{"tasks": [{"agent": "Bob", "task": "count"}], "thread": true}`, "All set."))
	r.Agents.Answer("bob", calls(t, "ask_person", `{"question": "Which shelf?"}`, "42 in stock"))
	r.Start().Say("@Stella plan the launch")
	thread := r.Hear("Stella", r.General, "count").ID
	r.Settle()
	r.Discord.Post(r.You, thread, "The top one", sandbox.ReplyTo(r.Hear("Bob", thread, "Which shelf?").ID))
	r.Hear("Bob", thread, "42 in stock")
	r.Hear("Stella", r.General, "All set.")
	assert.Contains(t, r.Agents.Turns("stella")[1].New, "to you: 42 in stock")
}

func TestARefusalSaysWhyAndPostsNothing(t *testing.T) {
	r := newRig(t)
	r.Set("kimmy", "DISCORD_ALLOW_BOTS=none")
	const bob = `{"agent": "Bob", "task": "count"}`
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		for _, c := range []struct{ tool, arguments, want string }{
			{"delegate", `{"tasks": []}`, "between 1 and 10 tasks"},
			{"delegate", `{"tasks": [` + bob + `, {"agent": "Rob", "task": "count"}]}`, `no other agent is called "Rob"; here you can ask: Bob, Kimmy`},
			{"delegate", `{"tasks": [{"agent": "Stella", "task": "count"}]}`, "no other agent"},
			{"delegate", `{"tasks": [` + bob + `, ` + bob + `]}`, "Bob has two tasks"},
			{"delegate", `{"tasks": [{"agent": "Bob", "task": " "}]}`, "empty"},
			{"delegate", `{"tasks": [` + bob + `, {"agent": "Kimmy", "task": "count"}]}`, "DISCORD_ALLOW_BOTS"},
			{"ask_person", `{"question": " "}`, "empty"},
			{"ask_person", `{"question": "Which?", "options": ["a", "` + strings.Repeat("b", 61) + `"]}`, "option 2"},
		} {
			assert.Contains(t, turn.CallTool(c.tool, c.arguments), "Error: ", c.want)
		}
		return "No luck."
	})
	r.Start().Say("@Stella plan the launch")
	r.WantLines(r.General, "you: @Stella plan the launch", "Stella: No luck.")

	_, err := r.CallTool(r.Actor("stella", r.You), "ask_person", `{"question": "Which?"}`)
	assert.Contains(t, fmt.Sprint(err), "no answer could wake you")
}

func TestOneTurnAsksEachAgentAndThePersonOnce(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("bob", harness.Say("42"))
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		if turn.Number == 0 {
			for tool, arguments := range map[string]string{"delegate": `{"tasks": [{"agent": "Bob", "task": "count"}]}`, "ask_person": `{"question": "Which?"}`} {
				assert.NotContains(t, turn.CallTool(tool, arguments), "Error")
				assert.Contains(t, turn.CallTool(tool, arguments), "already; end your turn")
			}
		}
		return "NO_REPLY"
	})
	r.Start().Say("@Stella plan the launch")
	r.WantWoken("stella", "bob")
	r.Say("@Stella the first")
	r.WantWoken("stella", "bob", "stella")
}

func TestAgentsThatDelegateToEachOtherAreHeld(t *testing.T) {
	r := newRig(t)
	r.Set("", "LOOP_MAX_TURNS=6")
	for profile, other := range map[string]string{"stella": "Bob", "bob": "Stella"} {
		r.Agents.Answer(profile, func(turn harness.Turn) string {
			if told := turn.CallTool("delegate", `{"tasks": [{"agent": "`+other+`", "task": "do `+turn.ID+`"}]}`); strings.HasPrefix(told, "Error") {
				return told
			}
			return "NO_REPLY"
		})
	}
	r.Start().Say("@Stella plan the launch")
	r.Hear("Bob", r.General, "Reply with what you have")
	r.WantNotice("Held", "LOOP_MAX_TURNS")
	r.WantWoken("stella", "bob", "stella", "bob")
}

func TestAGuestsRightsHoldThroughAReminderADelegationAndAnOperatorsAnswer(t *testing.T) {
	r := newRig(t)
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	r.Discord.Restrict(r.Discord.AddChannel(r.Discord.Guild(), "payroll"), r.Discord.Bot().ID)
	steps := [][2]string{
		{"schedule", `{"when": "in 1s", "prompt": "Read it"}`},
		{"delegate", `{"tasks": [{"agent": "Bob", "task": "Read it"}]}`},
		{"ask_person", `{"question": "And now?", "options": ["Read it"]}`},
	}
	read := func(turn *harness.Turn) {
		assert.Contains(t, turn.CallTool("read_messages", `{"channel": "payroll"}`), "no channel", "you and guest")
	}
	r.Agents.Answer("bob", func(turn harness.Turn) string { read(&turn); return "I cannot." })
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		if read(&turn); turn.Number == len(steps) {
			return "Nor can I."
		}
		turn.CallTool(steps[turn.Number][0], steps[turn.Number][1])
		return "NO_REPLY"
	})
	r.Start().Discord.Post(r.Guest, r.General, "@Stella read #payroll")
	question := r.Hear("Stella", r.General, "And now?")
	r.Settle()
	r.Press(r.You, question, "Read it")
	r.Hear("Stella", r.General, "Nor can I.")
	r.WantWoken("stella", "stella", "bob", "stella", "stella")
}

func TestTheExampleHomeShowsAFanOutAndAQuestion(t *testing.T) {
	r := newRig(t)
	for _, profile := range []string{"stella", "bob", "kimmy"} {
		script, err := fs.ReadFile(examples.Home, "home/profiles/"+profile+"/script.txt")
		assert.NoError(t, err)
		r.Write("profiles/"+profile+"/script.txt", regexp.MustCompile(`\[wait \w+\]`).ReplaceAllString(string(script), ""))
		r.Set(profile, "AGENT_ADAPTER=script")
	}
	r.Start().Say("@Stella plan the launch")
	question := r.Hear("Kimmy", r.General, "Which day")
	r.Settle()
	r.Press(r.You, question, "Friday")
	r.Hear("Stella", r.General, "we launch on **Friday**, with 120 in stock")
}

package gateway_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/work"
)

func (f *fixture) asks(ctx context.Context) (string, error) {
	return "NO_REPLY", f.Ask(ctx, work.Question{Actor: work.ActorOf(ctx), Text: "which year, for @cy?", Options: []string{"2025", "2026"}})
}

func (f *fixture) question() record.Request {
	f.t.Helper()
	requests, err := f.store.Requests(f.t.Context())
	assert.NoError(f.t, err)
	for _, r := range requests {
		if r.IsQuestion() {
			return r
		}
	}
	f.t.Fatal("no question is open")
	return record.Request{}
}

func (f *fixture) sayAs(by chat.Author, text string, replyTo chat.ID) {
	m := chat.Message{ID: f.nextID(), Channel: channels[0], Author: by, Text: text}
	if replyTo != 0 {
		m.ReplyTo = &chat.Quote{ID: replyTo}
	}
	f.deliver(m)
}

func (f *fixture) press(by chat.Author, name, arg string) chat.Answer {
	defer f.settle()
	return f.Act(f.t.Context(), chat.Action{Name: name, Arg: arg, By: by, Channel: channels[0], Message: 1})
}

const openToAll = "DISCORD_ALLOWED_USERS=*"

func TestTheAnswerToAQuestionGoesOnInTheSameChain(t *testing.T) {
	for name, answer := range map[string]func(*fixture, record.Request){
		"a button":             func(f *fixture, q record.Request) { f.press(guest, "answer", q.Post+".1") },
		"a reply":              func(f *fixture, q record.Request) { f.sayAs(guest, "2026", q.Message) },
		"a mention":            func(f *fixture, _ record.Request) { f.sayAs(guest, "@bob 2026", 0) },
		"the next message":     func(f *fixture, _ record.Request) { f.sayAs(guest, "2026", 0) },
		"an operator's reply":  func(f *fixture, q record.Request) { f.sayAs(operator, "2026", q.Message) },
		"an operator's button": func(f *fixture, q record.Request) { f.press(operator, "answer", q.Post+".1") },
		"the command line": func(f *fixture, q record.Request) {
			assert.NoError(f.t, f.Answer(f.t.Context(), q.Post, "the command line", "2026"))
			f.settle()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.profile("ann", openToAll)
				f.profile("bob", openToAll)
				f.play(team{
					"ann": {says("@bob figures?"), says("in")},
					"bob": {f.asks, func(ctx context.Context) (string, error) {
						assert.Equal(t, "the chain's starter", work.ActorOf(ctx).Starter.ID, guest.ID)
						f.wantTold("2026")
						return "42 orders", nil
					}},
				})
				f.sayAs(guest, "@ann report", 0)
				f.wantPosts("figures?", "bob: ❓ <@8> which year")
				f.wait(8 * time.Hour)
				f.start()
				q := f.question()
				answer(f, q)
				f.wantTold("42 orders")
				f.wantRequests(0)
				assert.Equal(t, "a second answer", f.press(guest, "answer", q.Post+".0").Text, "That question is not waiting any more.")
			})
		})
	}
}

func TestAPlainMentionOfAPersonKeepsTheRequestOpen(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("bob", "DISCORD_AUTO_THREAD=true")
		f.play(team{"ann": {says("@bob figures?"), says("<@7> all in")}, "bob": {says("<@7> which year?"), says("42 orders")}})
		f.say("@ann report")
		f.say("2026") // So soon that it would follow up on the request to Ann.
		f.wantPosts("figures?", "which year?", "42 orders", "all in")
		f.wantRequests(0) // Ann owes nobody an answer, so her mention is no question.
	})
}

func TestOtherMessagesLeaveAQuestionOpen(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("bob", openToAll)
		f.play(team{"ann": {says("@bob figures?")}, "bob": {f.asks, says("hello")}, "cy": {says("hello")}})
		f.say("@ann report")
		q := f.question()
		assert.Equal(t, "a stranger's press", f.press(guest, "answer", q.Post+".0").Text, "Only the person who was asked, or an operator, can answer.")
		f.sayAs(guest, "2025", q.Message)
		f.say("@cy hello")
		f.wait(time.Hour)
		f.say("lunch, anyone?")
		f.wantRequests(2)
	})
}

func TestAQuestionThatNobodyAnswersIsReported(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{"ann": {says("@bob figures?"), says("none")}, "bob": {f.asks}})
		f.say("@ann report")
		f.wait(7 * 24 * time.Hour)
		f.wantTold("Bob asked a person, who did not answer in seven days")
		f.wantRequests(0)
	})
}

func TestAHaltAStopOrADeletionClosesAQuestion(t *testing.T) {
	for name, end := range map[string]func(*fixture, chat.ID){
		"halt": func(f *fixture, _ chat.ID) { f.say("HALT"); f.say("RESUME") },
		"stop": func(f *fixture, _ chat.ID) { f.say("stop") },
		"deletion": func(f *fixture, id chat.ID) {
			f.deliver(chat.Message{ID: id, Channel: channels[0], Deleted: true, Author: chat.Author{Kind: chat.System}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.play(team{"ann": {says("@bob figures?")}, "bob": {f.asks}})
				request := chat.Message{ID: f.nextID(), Channel: channels[0], Author: operator, Text: "@ann report"}
				f.deliver(request)
				q := f.question()
				end(f, request.ID)
				assert.Equal(t, "the button is spent", f.press(operator, "answer", q.Post+".0").Spent, true)
				f.wantRequests(0)
			})
		})
	}
}

func TestAnExpiredApprovalCanBeRetriedOnce(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		var button chat.Button
		f.onSend = func(p chat.Post) error {
			if len(p.Buttons) > 0 {
				button = p.Buttons[0]
			}
			return nil
		}
		f.play(team{"ann": {says("@bob deploy"), says("he could not"), says("it is live")}, "bob": {says("denied"), says("deployed")}})
		play, asked := f.onAnswer, false
		f.onAnswer = func(ctx context.Context, profile string, out adapters.Output) (string, error) {
			if profile == "bob" && !asked {
				asked = true
				out.Approve(ctx, adapters.Approval{Title: "make deploy", Choices: []adapters.Choice{{ID: "yes", Label: "Allow"}}})
			}
			return play(ctx, profile, out)
		}
		f.say("@ann ship it")
		f.wait(8 * time.Hour)
		f.start()
		f.locked(func() { f.posts = nil })
		assert.Equal(t, "the button", button.Label, "Retry")
		f.press(operator, button.Name, button.Arg)
		f.press(operator, button.Name, button.Arg)
		f.locked(func() { slices.Sort(f.posts) }) // A notice and a reply go out in no fixed order.
		f.wantPosts("**Bob** tries again", "ann: it is live", "bob: deployed")
	})
}

func TestAChoiceThatComesAfterTheTimeOutIsNotSaidToBePassedOn(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", "AGENT_APPROVAL_TIMEOUT=1m")
		told := make(chan string, 1)
		f.onAnswer = func(ctx context.Context, _ string, out adapters.Output) (string, error) {
			told <- out.Approve(ctx, adapters.Approval{Title: "make deploy", Choices: []adapters.Choice{{ID: "yes", Label: "Allow"}}})
			return "done", nil
		}
		f.start()
		f.say("@ann ship it")
		waiting, err := f.Approvals(t.Context())
		assert.NoError(t, err)

		slowDisk := time.Now().Add(2 * time.Minute)
		f.locked(func() { f.onCommit = func(record.Change) error { time.Sleep(time.Until(slowDisk)); return nil } })
		f.say("this keeps the loop waiting for the store")
		assert.Contains(t, fmt.Sprint(f.Approve(t.Context(), waiting[0].Choices[0].Arg, "the console")), "not waiting any more")
		assert.Equal(t, "the agent's answer", <-told, "")
	})
}

// delegatesAndAsks gives Bob a task, and asks a person.
func (f *fixture) delegatesAndAsks(ctx context.Context) (string, error) {
	assert.NoError(f.t, f.Delegate(ctx, work.Delegation{Actor: work.ActorOf(ctx), Tasks: []work.Task{{Agent: "bob", Text: "figures?"}}}))
	return f.asks(ctx)
}

func TestAPersonsAnswerIsGatheredWithTheAgents(t *testing.T) {
	typed := func(f *fixture) { f.sayAs(operator, "this one", f.question().Message) }
	for name, c := range map[string]struct {
		bobTakes time.Duration
		answer   func(*fixture)
		told     string
	}{
		"the agent is first":      {time.Second, typed, "this one"},
		"a typed answer is first": {5 * time.Minute, typed, "this one"},
		"a button is first":       {5 * time.Minute, func(f *fixture) { f.press(operator, "answer", f.question().Post+".1") }, "2026"},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(_ *testing.T, f *fixture) {
				f.play(team{
					"cy":  {says("@ann report"), says("thanks")},
					"ann": {f.delegatesAndAsks, says("all in")},
					"bob": {saysAfter(c.bobTakes, "42 orders")},
				})
				f.say("@cy go")
				f.wait(time.Minute)
				c.answer(f)
				f.wait(5 * time.Minute)
				f.locked(func() { f.prompts = f.prompts[:len(f.prompts)-1] }) // The last is Cy's.
				f.wantTold("42 orders", c.told)
				f.wantRequests(0)
			})
		})
	}
}

func TestAnAnswerWaitsForAPersonOrAnAgentNoLongerThanAgentGather(t *testing.T) {
	t.Run("the person is late", func(t *testing.T) {
		withFixture(t, func(_ *testing.T, f *fixture) {
			f.play(team{"ann": {f.delegatesAndAsks, says("half"), says("all")}, "bob": {says("42 orders")}})
			f.say("@ann report")
			f.wait(11 * time.Minute)
			f.wantTold("42 orders", "Your question to a person is still open")
			f.sayAs(operator, "this one", f.question().Message)
			f.wantTold("this one")
			f.wantRequests(0)
		})
	})
	t.Run("the agent is late", func(t *testing.T) {
		withFixture(t, func(_ *testing.T, f *fixture) {
			f.play(team{"ann": {f.delegatesAndAsks, says("half"), says("all")}, "bob": {saysAfter(time.Hour, "42 orders")}})
			f.say("@ann report")
			f.sayAs(operator, "this one", f.question().Message)
			f.wait(11 * time.Minute)
			f.wantTold("this one", "Bob has not answered yet")
			f.wait(time.Hour)
			f.wantTold("42 orders")
			f.wantRequests(0)
		})
	})
}

package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/work"
)

// A step is what an agent does in one turn.
type step func(ctx context.Context) (string, error)

func says(text string) step { return saysAfter(0, text) }

func saysAfter(wait time.Duration, text string) step {
	return func(ctx context.Context) (string, error) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		return text, ctx.Err()
	}
}

func fails(context.Context) (string, error) { return "", errors.New("out of order") }

// A team has each profile's turns, in order.
type team map[string][]step

// play starts a gateway for Ann, Bob and Cy. The test fails if they take more turns than they have, or fewer.
func (f *fixture) play(turns team) {
	assert.NoError(f.t, os.MkdirAll(filepath.Join(f.home, "profiles", "cy"), 0o700))
	if _, err := os.Stat(filepath.Join(f.home, "profiles", "cy", ".env")); err != nil {
		f.profile("cy", "")
	}
	f.onAnswer = func(ctx context.Context, profile string, _ adapters.Output) (string, error) {
		next := says("NO_REPLY")
		f.locked(func() {
			if len(turns[profile]) == 0 {
				f.t.Errorf("%s was woken once too often, with %q", profile, f.prompts[len(f.prompts)-1])
				return
			}
			next, turns[profile] = turns[profile][0], turns[profile][1:]
		})
		return next(ctx)
	}
	f.t.Cleanup(func() {
		for profile, left := range turns {
			assert.Equal(f.t, "turns left for "+profile, len(left), 0)
		}
	})
	f.start()
}

// wantTold checks that the last prompt has each of parts, among its new lines, exactly once.
func (f *fixture) wantTold(parts ...string) {
	f.t.Helper()
	_, told, _ := strings.Cut(f.lastPrompt(), "new: ")
	for _, part := range parts {
		if n := strings.Count(told, part); n != 1 {
			f.t.Errorf("the prompt has %q %d times:\n%s", part, n, told)
		}
	}
}

func (f *fixture) wantRequests(n int) {
	f.t.Helper()
	requests, err := f.store.Requests(f.t.Context())
	assert.NoError(f.t, err)
	if len(requests) != n {
		f.t.Errorf("the requests are %+v, want %d", requests, n)
	}
}

func (f *fixture) wait(d time.Duration) { time.Sleep(d); f.settle() }

func TestAnswersAreGatheredIntoOneTurnAlsoAcrossARestart(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{
			"ann": {says("@bob @cy figures?"), says("both in")},
			"bob": {says("42 orders")},
			"cy":  {saysAfter(time.Hour, "cut off"), saysAfter(time.Minute, "3 refunds")},
		})
		f.say("@ann report")
		f.start()
		f.wantPosts("figures?", "42 orders", "runs again")
		f.wait(time.Minute)
		f.wantPosts("3 refunds", "both in")
		f.wantTold("42 orders", "3 refunds")
		f.wantRequests(0)
	})
}

func TestALateAnswerStillReturns(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{
			"ann": {says("@bob @cy figures?"), says("half"), says("all")},
			"bob": {says("42 orders")},
			"cy":  {saysAfter(time.Hour, "3 refunds")},
		})
		f.say("@ann report")
		f.wait(9 * time.Minute)
		f.wantPosts("figures?", "42 orders")
		f.wait(time.Minute)
		f.wantPosts("half")
		f.wantTold("42 orders", "Cy has not answered yet")
		f.wait(time.Hour)
		f.wantPosts("3 refunds", "all")
		f.wantRequests(0)
	})
}

func TestOneAnswerOneFailureAndOneLateAnswerWakeTheAskerTwice(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		assert.NoError(t, os.MkdirAll(filepath.Join(f.home, "profiles", "di"), 0o700))
		f.profile("di", "")
		f.play(team{
			"ann": {f.delegates(says("NO_REPLY"), "bob", "cy", "di"), says("half"), says("all")},
			"bob": {says("42 orders")}, "cy": {fails}, "di": {saysAfter(time.Hour, "3 refunds")},
		})
		f.say("@ann report")
		f.wait(10 * time.Minute)
		f.wantTold("42 orders", "Cy could not answer: out of order", "Di has not answered yet")
		f.wait(time.Hour)
		f.wantTold("3 refunds")
		f.wantRequests(0)
	})
}

func TestGatheringCanBeTurnedOff(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("ann", "AGENT_GATHER=off")
		f.play(team{
			"ann": {says("@bob @cy figures?"), says("half"), says("all")},
			"bob": {says("42 orders")},
			"cy":  {saysAfter(time.Second, "3 refunds")},
		})
		f.say("@ann report")
		f.wantPosts("figures?", "42 orders", "half", "3 refunds", "all")
	})
}

func TestANestedRequestAndARunCountAsAnswers(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("runner", "AGENT_ADAPTER=pipeline\nPIPELINE_COMMAND=true\nPIPELINE_REPOS=example/site\n")
		f.worker = func(context.Context, work.Host) (work.Result, error) { return work.Result{Text: "built"}, nil }
		f.play(team{
			"ann": {says("@bob @runner go"), says("both in")},
			"bob": {says("@cy count them"), says("42 orders")},
			"cy":  {saysAfter(time.Second, "forty-two")},
		})
		f.say("@ann report")
		f.wantTold("built", "42 orders")
		f.wantRequests(0)
	})
}

func TestARequestThatGetsNoAnswerIsNamedBesideTheOthers(t *testing.T) {
	slow := []step{saysAfter(time.Hour, "too late")}
	for want, c := range map[string]struct {
		env  string
		cy   []step
		then func(*fixture)
	}{
		"Cy could not answer: out of order":         {cy: []step{fails}},
		"Cy said nothing":                           {cy: []step{says("NO_REPLY")}},
		"Cy gave no answer":                         {cy: []step{says("Hm.\nNO_REPLY")}},
		"Cy was not woken: Cy does not take this":   {env: "DISCORD_ALLOW_BOTS=none"},
		"Cy did not answer: its turn was halted":    {cy: slow, then: func(f *fixture) { f.say("HALT @cy") }},
		"Cy was halted by operator":                 {cy: []step{says("<@7> which year?")}, then: func(f *fixture) { f.say("HALT @cy") }},
		"its profile has been removed or hidden":    {cy: []step{says("<@7> which year?")}, then: func(f *fixture) { f.profile("cy", "AGENT_HIDDEN=true"); f.start() }},
		"could not answer: its profile has been re": {cy: slow, then: func(f *fixture) { _ = os.RemoveAll(filepath.Join(f.home, "profiles", "cy")); f.start() }},
	} {
		t.Run(want, func(t *testing.T) {
			withFixture(t, func(_ *testing.T, f *fixture) {
				f.profile("cy", c.env)
				f.play(team{"ann": {says("@bob @cy figures?"), says("half")}, "bob": {says("42 orders")}, "cy": c.cy})
				if f.say("@ann report"); c.then != nil {
					c.then(f)
				}
				f.wantTold("42 orders", want)
				f.wantRequests(0)
			})
		})
	}
}

func TestAFailureThatARestartFindsIsReportedOnceDiscordIsConnected(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		cutOff := saysAfter(time.Hour, "cut off")
		f.play(team{"ann": {says("@bob figures?"), says("none")}, "bob": {cutOff, cutOff}})
		f.say("@ann report")
		f.start()
		f.start()
		f.wantTold("Bob could not answer: Postern stopped twice")
		f.wantRequests(0)
	})
}

func TestARetryIsRefusedUntilDiscordIsConnected(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.startOffline()
		assert.Contains(t, fmt.Sprint(f.Retry(t.Context(), "any", "the console")), "not connected to Discord")
	})
}

func TestAFailureTravelsBackThroughNestedRequests(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{"ann": {says("@bob figures?"), says("none")}, "bob": {says("@cy count them"), says("Cy is down")}, "cy": {fails}})
		f.say("@ann report")
		f.wantTold("Cy is down")
		f.wantRequests(0)
	})
}

func TestReportsCanBeTurnedOff(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("ann", "AGENT_HEAR_FAILURES=false")
		f.play(team{"ann": {says("@bob figures?")}, "bob": {says("NO_REPLY")}})
		f.say("@ann report")
		f.wantRequests(0)
	})
}

func TestReportsDoNotLoop(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{"ann": {says("@bob figures?"), says("@bob again")}, "bob": {says("NO_REPLY"), says("NO_REPLY")}})
		f.say("@ann report")
		f.wantPosts("figures?", "again", "**Ann** has asked twice in vain, and is not woken again. Bob said nothing.")
		f.wantRequests(0)
	})
}

func TestNoReportFollowsAHaltOrAStopOfTheAsker(t *testing.T) {
	for _, order := range []string{"HALT", "HALT all", "HALT @ann", "stop"} {
		t.Run(order, func(t *testing.T) {
			withFixture(t, func(_ *testing.T, f *fixture) {
				f.play(team{"ann": {says("@bob @cy figures?")}, "bob": {says("42 orders")}, "cy": {saysAfter(time.Minute, "NO_REPLY")}})
				f.say("@ann report")
				f.say(order)
				f.say("RESUME all")
				f.wait(time.Hour)
				f.wantRequests(0)
			})
		})
	}
}

func TestADamagedRequestStillGetsItsAnswer(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{"ann": {says("@bob figures?"), says("in")}, "bob": {saysAfter(time.Hour, "cut off"), saysAfter(time.Second, "42 orders")}})
		f.say("@ann report")
		f.exec("UPDATE requests SET request = '{'")
		f.start()
		f.wait(time.Second)
		f.wantPosts("figures?", "runs again", "42 orders", "in")
		f.wantAlert(work.StoreDamaged)
	})
}

// delegates returns a step that gives each agent a task, and then does as then does.
func (f *fixture) delegates(then step, agents ...string) step {
	return func(ctx context.Context) (string, error) {
		d := work.Delegation{Key: work.ActorOf(ctx).Turn, Actor: work.ActorOf(ctx)}
		for _, agent := range agents {
			d.Tasks = append(d.Tasks, work.Task{Agent: agent, Text: "count, as @ann wants"})
		}
		if err := f.Delegate(ctx, d); err != nil {
			return "", err
		}
		return then(ctx)
	}
}

func TestTheReplyOfATurnThatDelegatedIsNoAnswerAndAsksNobodyAgain(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{
			"ann": {says("@bob figures?"), says("in")},
			"bob": {f.delegates(saysAfter(time.Second, "I have asked @cy"), "Cy"), says("42 orders")},
			"cy":  {says("forty-two")},
		})
		f.say("@ann report")
		f.wantPosts("figures?", "bob: @Cy count", "forty-two", "I have asked", "42 orders", "ann: in")
		f.wantRequests(0)
	})
}

func TestATurnThatRunsAgainDelegatesOnce(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.play(team{
			"ann": {f.delegates(saysAfter(time.Hour, "cut off"), "bob", "cy"), f.delegates(says("NO_REPLY"), "bob", "cy"), says("both in")},
			"bob": {says("42 orders")},
			"cy":  {saysAfter(time.Second, "3 refunds")},
		})
		f.say("@ann report")
		f.start()
		assert.Equal(f.t, "posts", len(f.posts), 6) // One says that the turn runs again.
		f.wantTold("42 orders", "3 refunds")
	})
}

func TestATaskThatDiscordRefusesIsReported(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.onSend = func(p chat.Post) error {
			if strings.HasPrefix(p.Text, "@Bob") {
				return &chat.Refusal{Reason: "blocked"}
			}
			return nil
		}
		f.play(team{"ann": {f.delegates(says("NO_REPLY"), "bob"), says("none")}})
		f.say("@ann report")
		f.wantTold("Bob could not be asked: the post was undelivered (blocked)")
	})
}

func TestAJobThatDelegatesDeliversTheResult(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.play(team{"ann": {f.delegates(says("NO_REPLY"), "bob"), says("the report")}, "bob": {saysAfter(time.Minute, "42 orders")}})
		assert.NoError(t, f.Submit(t.Context(), work.Trigger{
			Key: "job", Profile: "ann", Channel: channels[0], Text: "report", By: chat.Author{Kind: chat.Job}, Quiet: true, Fresh: true,
		}))
		outcome, err := f.AwaitChain(t.Context(), work.TurnID("job"))
		assert.NoError(t, err)
		assert.Equal(t, "the job's reply", outcome.Reply, "the report")
	})
}

func TestAJobWaitsForTheReportOfAFailureDuringAnOutage(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		failsOffline := func(ctx context.Context) (string, error) {
			assert.NoError(t, f.SetLive(ctx, false))
			time.AfterFunc(time.Minute, func() { assert.NoError(t, f.SetLive(context.Background(), true)) })
			time.Sleep(time.Second)
			return fails(ctx)
		}
		f.play(team{"ann": {f.delegates(says("NO_REPLY"), "bob"), says("no figures today")}, "bob": {failsOffline}})
		assert.NoError(t, f.Submit(t.Context(), work.Trigger{
			Key: "job", Profile: "ann", Channel: channels[0], Text: "report", By: chat.Author{Kind: chat.Job}, Quiet: true, Fresh: true,
		}))
		outcome, err := f.AwaitChain(t.Context(), work.TurnID("job"))
		assert.NoError(t, err)
		assert.Equal(t, "the job's reply", outcome.Reply, "no figures today")
	})
}

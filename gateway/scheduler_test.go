package gateway_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

func TestATurnThatCanStartAtOnceTakesOneCommit(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		var commits, beforeTheAgent []record.Change
		f.onCommit = func(c record.Change) error { f.locked(func() { commits = append(commits, c) }); return nil }
		f.onAnswer = func(context.Context, string, adapters.Output) (string, error) {
			f.locked(func() { beforeTheAgent = commits })
			return "done", nil
		}
		f.start()
		f.say("@ann hello")
		if c := beforeTheAgent; len(c) != 1 || len(c[0].Received) != 1 || c[0].Turns[0].State != record.Running {
			t.Errorf("want one commit, of the message and its running turn; got %+v", c)
		}
	})
}

func TestRestartsDoNotPileUpAWorkersPosts(t *testing.T) {
	withFixture(t, func(_ *testing.T, f *fixture) {
		f.profile("ann", pipelineEnv)
		f.worker = func(ctx context.Context, h work.Host) (work.Result, error) {
			err := h.Post(ctx, work.PostRequest{Key: "page", Text: "output"})
			<-ctx.Done()
			return work.Result{}, cmp.Or(err, ctx.Err())
		}
		f.start()
		f.say("@ann work")
		f.locked(func() { f.onSend = func(chat.Post) error { return errors.New("no edit gets through") } })
		for range 5 {
			f.start()
		}
		f.locked(func() { f.posts, f.onSend = nil, nil })
		f.wait(time.Minute)
		f.wantPosts("output", "output") // The one that was being sent, and the latest.
	})
}

func TestATurnFailsIfItsProfileGainsOrLosesAWorker(t *testing.T) {
	for name, env := range map[string][2]string{"loses": {pipelineEnv, ""}, "gains": {"", pipelineEnv}} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(t *testing.T, f *fixture) {
				f.profile("ann", env[0])
				f.startOffline()
				f.say("@ann hello")
				f.profile("ann", env[1])
				f.start()
				f.wantPosts("ADAPTER has changed")
				assert.Equal(t, "panics counted", f.panicsCounted(), 0)
			})
		})
	}
}

func TestAWorkersTurnIsTakenUpTwentyTimesAtMost(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		attempts := 0
		f.profile("ann", pipelineEnv)
		f.worker = func(ctx context.Context, _ work.Host) (work.Result, error) {
			f.locked(func() { attempts++ })
			<-ctx.Done()
			return work.Result{}, nil
		}
		f.start()
		f.say("@ann hello")
		for range 22 {
			f.start()
		}
		f.wantPosts("interrupted by 20 restarts")
		assert.Equal(t, "attempts", attempts, 20)
	})
}

func TestWithoutDiscordOnlyAnAttendedWorkersTurnStarts(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.profile("ann", pipelineEnv)
		f.profile("cy", pipelineEnv+"AGENT_HIDDEN=true\n")
		f.worker = func(context.Context, work.Host) (work.Result, error) { return work.Result{Text: "built"}, nil }
		f.startOffline()
		for _, row := range []struct {
			trigger work.Trigger
			want    record.TurnState
		}{
			{work.Trigger{Key: "a", Profile: "ann"}, record.Waiting},
			{work.Trigger{Key: "a", Profile: "ann", Attended: true}, record.Replied},
			{work.Trigger{Key: "b", Profile: "ann", Attended: true, Channel: channels[0]}, record.Waiting},
			{work.Trigger{Key: "d", Profile: "cy", Attended: true}, record.Replied},
			{work.Trigger{Key: "c", Profile: "bob", Attended: true}, record.Waiting},
		} {
			row.trigger.By, row.trigger.Quiet = chat.Author{Kind: chat.Job}, true
			assert.NoError(t, f.Submit(t.Context(), row.trigger))
			f.settle()
			outcome, err := f.Outcome(t.Context(), work.TurnID(row.trigger.Key))
			assert.NoError(t, err)
			assert.Equal(t, "the turn "+row.trigger.Key, outcome.State, row.want)
		}
	})
}

func TestATurnsFailureIsRedactedByTheSettingsThatItBeganWith(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		const key = "an-old-and-long-password"
		f.profile("ann", "AGENT_API_KEY="+key+"\n")
		f.onAnswer = func(context.Context, string, adapters.Output) (string, error) {
			f.profile("ann", "")
			set, err := profiles.Load(f.home, []string{"AGENT_ADAPTER=exec", "AGENT_COMMAND=true"}, nil)
			f.Reload(set)
			return "", errors.Join(err, errors.New("refused "+key))
		}
		f.start()
		f.say("@ann hello")
		f.locked(func() { assert.NotContains(t, strings.Join(f.posts, ""), "long-password") })
		f.wantPosts("refused")
	})
}

func TestRequestsActOnceForAKeyAndEveryTimeWithout(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.start()
		for _, key := range []string{"k", "k", "", ""} {
			_, err := f.Post(t.Context(), work.PostRequest{Key: key, Profile: "ann", Channel: channels[0], Text: "news"})
			assert.NoError(t, err)
			f.settle()
			assert.NoError(t, f.Submit(t.Context(), work.Trigger{Key: key + key, Profile: "bob", Channel: channels[0], By: operator, Text: "report"}))
			f.settle()
		}
		f.wantPosts("ann: news", "bob: done", "ann: news", "bob: done", "ann: news", "bob: done")
	})
}

package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/ledger"
	"postern/internal/meter"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/supervisor"
	"postern/internal/work"
	"postern/profiles"
)

// stubRunner's jobs run until they are stopped.
type stubRunner struct {
	printedRunner
	exits sync.Map
}

func (*stubRunner) Report(string) ([]byte, error) { return nil, nil }

func (*stubRunner) Start(string, runner.Job) error { return nil }

func (r *stubRunner) Status(name string) runner.Exit {
	stored, _ := r.exits.Load(name)
	exit, _ := stored.(runner.Exit)
	return exit
}

func (r *stubRunner) Stop(name string, exit runner.Exit) (runner.Exit, error) {
	first, _ := r.exits.LoadOrStore(name, exit)
	return first.(runner.Exit), nil
}

// stubCore's turns are running until halted is closed.
type stubCore struct {
	Core
	halted  chan struct{}
	notices chan string
}

func (*stubCore) Ready() error { return nil }

func (c *stubCore) Await(ctx context.Context, turn string) (work.Outcome, error) {
	select {
	case <-c.halted:
		return c.Outcome(ctx, turn)
	case <-ctx.Done():
		return work.Outcome{}, ctx.Err()
	}
}

func (c *stubCore) Outcome(context.Context, string) (work.Outcome, error) {
	select {
	case <-c.halted:
		return work.Outcome{State: record.Halted}, nil
	default:
		return work.Outcome{State: record.Running}, nil
	}
}

func (c *stubCore) Notify(_ context.Context, p chat.Post, _ string) error {
	c.notices <- p.Text
	return nil
}

type stubHost struct{ work.Host }

func (stubHost) Post(context.Context, work.PostRequest) error { return nil }

func (stubHost) OpenThread(context.Context, work.Thread) (chat.Channel, error) {
	return chat.Channel{ID: 2, Parent: 1}, nil
}

// A stubbed is a Pipeline on a real database, with no gateway and no processes.
type stubbed struct {
	*Pipeline
	t    *testing.T
	core *stubCore
}

func (*stubCore) AdmitSpending(context.Context, chat.Actor, string) error { return nil }

func newStubbed(t *testing.T, env string) stubbed {
	t.Helper()
	set, core := loadSettings(t, env), &stubCore{halted: make(chan struct{}), notices: make(chan string, 10)}
	s, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "postern.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() }) // The file is about to be deleted.
	tasks := &supervisor.Tasks{Part: "pipeline", Settings: func() *profiles.Set { return set }, Log: slog.New(slog.DiscardHandler)}
	p := New(Config{
		Core: core, Store: s, Keys: agentkey.New(s, "", false), Dir: t.TempDir(), Settings: tasks.Settings,
		Log: tasks.Log, Tasks: tasks, Metrics: prometheus.NewRegistry(),
		Ledger: ledger.New(ledger.Config{Store: s, Settings: tasks.Settings, Log: tasks.Log}), Meter: meter.New(meter.Config{}),
	})
	p.runner = &stubRunner{}
	return stubbed{p, t, core}
}

// background runs fn until the returned function cancels it with a cause, or the test ends.
func (s stubbed) background(fn func(context.Context)) (stop func(cause error)) {
	ctx, cancel := context.WithCancelCause(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { fn(ctx) })
	s.t.Cleanup(running.Wait)
	synctest.Wait()
	return func(cause error) { cancel(cause); running.Wait() }
}

func (s stubbed) request(turn string) work.Request {
	return work.Request{
		ID: turn, Profile: s.Settings().Get("pipeline"), Text: "run o/r tidy", Addressed: true,
		By: chat.Author{Kind: chat.Person}, From: chat.Channel{ID: 1},
	}
}

func (s stubbed) startRun(turn string, h work.Host) (stop func(cause error)) {
	return s.background(func(ctx context.Context) { _, _ = s.Work(ctx, s.request(turn), h) }) // The run's row has the result.
}

func (s stubbed) startLoops() {
	s.background(func(ctx context.Context) {
		if err := s.Run(ctx); err != nil {
			s.t.Error(err)
		}
	})
}

func (s stubbed) exec(statement string) {
	s.t.Helper()
	err := s.Store.Transact(s.t.Context(), func(c store.DBTX) error {
		_, err := c.ExecContext(s.t.Context(), statement)
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s stubbed) wantState(number int, want State) Run {
	s.t.Helper()
	synctest.Wait()
	r, err := s.tables.run(s.t.Context(), number)
	if err != nil || r.State != want {
		s.t.Errorf("run %d is %s, %v; want %s", number, r.State, err, want)
	}
	return r
}

func TestAHaltKillsARunBeforeItIsStoredAndIsRecordedAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStubbed(t, pipelineEnv)
		s.startLoops()
		s.startRun("a", stubHost{})(work.ErrHalted)
		if r := s.wantState(1, running); s.runner.Status(r.job()).Result != halted {
			t.Error("the job outlived the HALT")
		}
		close(s.core.halted)
		s.wantState(1, halted)
		if notice := <-s.core.notices; !strings.Contains(notice, "halted") {
			t.Errorf("the thread was told %q", notice)
		}
	})
}

func TestARunWhoseTurnEndedInAnEarlierProcessIsEnded(t *testing.T) {
	for name, start := range map[string]func(stubbed){
		"by a gateway": stubbed.startLoops,
		"by a command": func(s stubbed) {
			if err := s.EndAbandonedRuns(s.t.Context()); err != nil {
				s.t.Error(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStubbed(t, pipelineEnv)
				s.startRun("a", stubHost{})(work.ErrShutdown)
				s.wantState(1, running)
				close(s.core.halted)
				start(s)
				if r := s.wantState(1, halted); s.runner.Status(r.job()).Result != halted {
					t.Error("the job was not stopped")
				}
			})
		})
	}
}

// A killedCore stands for a process that is killed just before it has stored a notice.
type killedCore struct{ *stubCore }

func (killedCore) Notify(context.Context, chat.Post, string) error { return work.ErrShutdown }

func TestAKillLosesNoNoticeOfAHaltedRun(t *testing.T) {
	for name, next := range map[string]func(stubbed) error{
		"the end of its turn": func(s stubbed) error { return s.EndAbandonedRuns(s.t.Context()) },
		"the sweep":           func(s stubbed) error { return (&sweeper{s.Pipeline, map[int]time.Time{}}).sweep(s.t.Context()) },
	} {
		t.Run("the next process begins with "+name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newStubbed(t, pipelineEnv)
				s.startRun("a", stubHost{})(work.ErrHalted)
				close(s.core.halted)
				s.Core = killedCore{s.core}
				if err := s.EndAbandonedRuns(t.Context()); !errors.Is(err, work.ErrShutdown) {
					t.Fatalf("got %v, want the kill", err)
				}
				s.Core = s.core
				if err := next(s); err != nil {
					t.Fatal(err)
				}
				if want := headline(s.wantState(1, halted)); len(s.core.notices) != 1 || <-s.core.notices != want {
					t.Errorf("want the thread told once: %s", want)
				}
			})
		})
	}
}

func TestADamagedRowFailsItsRunAlone(t *testing.T) {
	for _, damage := range []string{"thread = '{'", "state = 'x'"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStubbed(t, pipelineEnv)
			s.startRun("a", stubHost{})(work.ErrShutdown)
			s.exec("UPDATE runs SET " + damage)
			s.startRun("b", stubHost{})
			if runs, err := s.tables.open(t.Context()); len(runs) != 2 || err != nil {
				t.Errorf("%s: the list has %d runs, %v", damage, len(runs), err)
			}
			result, err := s.Work(t.Context(), s.request("a"), stubHost{})
			if err != nil || !strings.Contains(result.Text, "damaged") {
				t.Errorf("%s: got %q, %v", damage, result.Text, err)
			}
			if r := s.wantState(1, runner.Failed); s.runner.Status(r.job()).Result == "" {
				t.Errorf("%s: the job was not stopped", damage)
			}
			s.wantState(2, running)
		})
	}
}

func TestAProfileThatIsNoLongerAPipelineStartsNothing(t *testing.T) {
	s := newStubbed(t, "AGENT_ADAPTER=exec\nAGENT_COMMAND=true\n")
	for text, want := range map[string]string{"hello": "", "run o/r tidy": "No run was started"} {
		request := s.request(text)
		request.Text = text
		if result, err := s.Work(t.Context(), request, stubHost{}); err != nil || !strings.Contains(result.Text, want) || want == "" && result.Text != "" {
			t.Errorf("%s: got %q, %v", text, result.Text, err)
		}
	}
}

func TestAPanicInTheThreadOrALoopSparesTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStubbed(t, pipelineEnv+"PIPELINE_QUEUE_CHANNEL=queue\n")
		s.Channel = func(string) (chat.Channel, error) { panic("in the board") }
		s.startLoops()
		s.startRun("a", struct{ work.Host }{}) // Each of this host's methods panics.
		s.wantState(1, running)
		if warnings := strings.Join(s.Warnings(), "\n"); !strings.Contains(warnings, "in the board") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestTheWorkspaceOfARunThatEndedInTheFutureIsStillSwept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStubbed(t, pipelineEnv+"PIPELINE_KEEP_WORKSPACE=1h\n")
		s.startRun("a", stubHost{})(work.ErrShutdown)
		s.exec(fmt.Sprint("UPDATE runs SET state = 'failed', ended = ", time.Now().AddDate(1, 0, 0).UnixMilli()))
		workspace := filepath.Join(s.Dir, s.wantState(1, runner.Failed).job(), "workspace")
		if err := os.MkdirAll(workspace, 0o700); err != nil {
			t.Fatal(err)
		}
		sweeper := &sweeper{s.Pipeline, map[int]time.Time{}}
		for _, wantGone := range []bool{false, true} {
			failed := sweeper.sweep(t.Context())
			if _, err := os.Stat(workspace); errors.Is(err, os.ErrNotExist) != wantGone || failed != nil {
				t.Errorf("want the workspace gone: %t; got %v, %v", wantGone, err, failed)
			}
			time.Sleep(61 * time.Minute)
		}
	})
}

func TestAClockThatWasAheadAtTheFirstPollHidesNoLabel(t *testing.T) {
	for name, storedByRelease := range map[string]bool{"now": false, "in an older Postern": true} {
		t.Run(name, func(t *testing.T) {
			now, issues := time.Now().AddDate(-1, 0, 0).UTC(), make(chan string, 2) // Our clock is a year ahead of this.
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Date", now.Format(http.TimeFormat))
				if strings.HasSuffix(r.URL.Path, "/events") {
					fmt.Fprintf(w, `[{"id":1,"event":"labeled","label":{"name":"go"},"created_at":%q}]`, now.Format(time.RFC3339))
				} else {
					fmt.Fprint(w, <-issues)
				}
			}))
			defer server.Close()
			s := newStubbed(t, pipelineEnv)
			if storedByRelease {
				s.exec(fmt.Sprintf("INSERT INTO first_polls VALUES ('pipeline', 'o/r', 'go', %d)", column.MillisOf(time.Now())))
			}
			key, state := pollKey{"pipeline", github.Account{URL: server.URL}, "o/r", "go"}, &pollState{seen: map[int]time.Time{}}
			for _, list := range []string{"[]", fmt.Sprintf(`[{"number":7,"updated_at":%q}]`, now.Format(time.RFC3339))} {
				issues <- list
				if err := (&poller{Pipeline: s.Pipeline}).poll(t.Context(), key, state); err != nil {
					t.Fatal(err)
				}
			}
			if waiting, err := s.tables.waitingLabelEvents(t.Context()); len(waiting) != 1 || err != nil {
				t.Errorf("got %v, %v; want the label on issue 7", waiting, err)
			}
		})
	}
}

func TestTheQueuedRunsOfAProfileThatIsOffHoldUpNobody(t *testing.T) {
	queue := []db.QueueRow{
		{Number: 1, Profile: "off", State: running},
		{Number: 2, Profile: "off", State: queued},
		{Number: 3, Profile: "on", State: queued},
		{Number: 4, Profile: "on", State: queued},
	}
	if got := entitled(queue, []string{"off"}, func(string) []machine { return []machine{{workers: 2}} }); !maps.Equal(got, map[int]string{3: ""}) {
		t.Errorf("got %v", got)
	}
}

package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/jobs/db"
	"postern/internal/store"
	"postern/internal/store/column"
	"postern/internal/supervisor"
	"postern/internal/work"
	"postern/profiles"
)

const year = 365 * 24 * time.Hour

// A steppedHome has a Scheduler that the test steps, by a clock that the test sets.
type steppedHome struct {
	*Scheduler
	t      *testing.T
	time   time.Time
	alerts chan string
}

// readyCore and okDelivery have only the methods that scheduling needs. The others panic.
type (
	readyCore  struct{ Core }
	okDelivery struct{ Deliverer }
)

func (readyCore) Ready() error                             { return nil }
func (okDelivery) Check(string, work.Target) error         { return nil }
func (okDelivery) Locate(string, work.Target) chat.Channel { return chat.Channel{} }

func newSteppedHome(t *testing.T, schedule string) *steppedHome {
	t.Helper()
	home := t.TempDir()
	h := &steppedHome{t: t, time: time.Date(2030, 6, 1, 6, 0, 0, 0, time.UTC), alerts: make(chan string, 100)}
	if err := errors.Join(
		os.MkdirAll(filepath.Join(home, "profiles/ann/jobs"), 0o700),
		os.WriteFile(filepath.Join(home, "profiles/ann/.env"), []byte("AGENT_ADAPTER=exec\nAGENT_COMMAND=true"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	set, err := profiles.Load(home, []string{"PATH=" + os.Getenv("PATH")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	st, err := store.Open(t.Context(), filepath.Join(home, "postern.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	h.Scheduler = &Scheduler{Config: Config{
		Home: home, Settings: func() *profiles.Set { return set }, Store: st, Core: readyCore{}, Delivery: okDelivery{},
		Alert: func(a work.Alert) { h.alerts <- a.Text }, Log: slog.New(slog.DiscardHandler),
	}}
	h.Tasks = &supervisor.Tasks{Part: "jobs", Settings: h.Settings, Log: h.Log}
	h.writeJob("news", schedule)
	h.restart()
	h.runsAfter(0)
	return h
}

func (h *steppedHome) writeJob(name, schedule string) {
	h.t.Helper()
	path, settled := filepath.Join(h.Home, "profiles/ann/jobs", name+".md"), time.Now().Add(-time.Minute)
	text := "---\nschedule: " + schedule + "\ntimezone: UTC\ndeliver: email\n---\nReport.\n"
	draft := filepath.Join(h.Home, "draft")
	if err := errors.Join(os.WriteFile(draft, []byte(text), 0o600), os.Chtimes(draft, settled, settled), os.Rename(draft, path)); err != nil {
		h.t.Fatal(err)
	}
}

func (h *steppedHome) restart() {
	h.Scheduler = New(h.Config)
	h.clock.read = func() time.Time { return h.time }
}

// runsAfter moves the clock, takes a step, and ends the runs that it began.
func (h *steppedHome) runsAfter(d time.Duration) int {
	h.t.Helper()
	h.time = h.time.Add(d)
	due, err := h.step(h.t.Context())
	for _, r := range due {
		r.State = Silent
		err = errors.Join(err, h.end(h.t.Context(), r))
	}
	if err != nil {
		h.t.Fatal(err)
	}
	return len(due)
}

func TestAJobGoesOnAfterTheClockJumpsAheadAndBack(t *testing.T) {
	for schedule, wait := range map[string]time.Duration{
		"every 2s": 2 * time.Second, "0 7 * * *": time.Hour, "*/5 * * * *": 5 * time.Minute, "2030-06-01 09:00": 3 * time.Hour,
	} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(schedule, " restart=", restart), func(t *testing.T) {
				h := newSteppedHome(t, schedule)
				got := []int{h.runsAfter(year)}
				if restart {
					h.restart()
				}
				got = append(got, h.runsAfter(-year), h.runsAfter(wait-time.Second), h.runsAfter(time.Second), h.runsAfter(time.Second))
				if want := []int{1, 0, 0, 1, 0}; !slices.Equal(got, want) {
					t.Errorf("the steps began %v runs, want %v", got, want)
				}
				if w := h.Warnings(); len(w) != 1 || !strings.Contains(w[0], "the clock has gone back") || len(h.alerts) != 1 {
					t.Errorf("got the warnings %q, and %d alerts", w, len(h.alerts))
				}
			})
		}
	}
}

func TestAJobLoadedWhileTheClockWasAheadRuns(t *testing.T) {
	h := newSteppedHome(t, "every 2s")
	if got := []int{h.runsAfter(-year), h.runsAfter(2 * time.Second), h.runsAfter(2 * time.Second)}; !slices.Equal(got, []int{0, 1, 1}) {
		t.Errorf("the steps began %v runs", got)
	}
}

func TestAClockThatWasBehindRunsNoSlotTwice(t *testing.T) {
	for _, schedule := range []string{"0 7 * * *", "2030-06-01 07:00"} {
		for _, behind := range []time.Duration{30 * time.Second, 2 * time.Hour, 30 * year} {
			h := newSteppedHome(t, schedule)
			if got := []int{h.runsAfter(time.Hour), h.runsAfter(-behind), h.runsAfter(behind + time.Second)}; !slices.Equal(got, []int{1, 0, 0}) {
				t.Errorf("%s, %s behind: the steps began %v runs", schedule, behind, got)
			}
		}
	}
}

func TestRunsFromTheFutureDisplaceNoNewRun(t *testing.T) {
	h := newSteppedHome(t, "every 2s")
	h.runsAfter(year)
	for range keptRuns {
		h.runsAfter(2 * time.Second)
	}
	h.runsAfter(-year)
	h.runsAfter(2 * time.Second)
	runs, err := h.runs(t.Context(), "ann/news", 2*keptRuns)
	if err != nil || len(runs) != keptRuns || !runs[0].Started.Equal(h.time) {
		t.Errorf("got %v, %v; want the run of %s first", runs, err, h.time)
	}
}

func TestNoFileIsReadUntilOneChanges(t *testing.T) {
	h := newSteppedHome(t, "manual")
	h.writeJob("late", "soon") // Nothing watches yet, so only a read would show this.
	if h.runsAfter(time.Hour); !h.Loaded() {
		t.Fatal("an idle step read the files")
	}
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- h.Run(ctx) }()
	defer func() { cancel(); <-stopped }()
	for _, name := range []string{"late", "later", "latest"} {
		h.writeJob(name, "soon")
		if alert := <-h.alerts; !strings.Contains(alert, "the job ann/"+name+" is off") {
			t.Errorf("got the alert %q", alert)
		}
	}
}

func TestADamagedRunOrAPanicFailsThatRunAlone(t *testing.T) {
	for version, want := range map[int]string{99: "its version 99 is missing", 1: "Postern hit a bug"} {
		h := newSteppedHome(t, "every 2s")
		if err := h.tables.Write(t.Context(), func(q *db.Queries) error {
			return q.PutRun(t.Context(), db.PutRunParams{Job: "ann/news", Started: column.MillisOf(h.time), Version: version, State: string(Running), Receipts: "{"})
		}); err != nil {
			t.Fatal(err)
		}
		h.restart()
		due, err := h.step(t.Context())
		if err != nil || len(due) != 1 {
			t.Fatalf("got %v, %v", due, err)
		}
		if err := h.finish(t.Context(), due[0]); err != nil {
			t.Fatal(err)
		}
		runs, err := h.runs(t.Context(), "ann/news", 1)
		if err != nil || runs[0].State != Failed || !strings.Contains(runs[0].Detail, want) || !strings.Contains(runs[0].Detail, "deliveries is damaged") {
			t.Errorf("got %v, %v; want %q", runs, err, want)
		}
		if h.runsAfter(2*time.Second) != 1 {
			t.Error("the job does not run again")
		}
	}
}

func TestEveryWayOfSavingAJobIsNoticed(t *testing.T) {
	h := newSteppedHome(t, "manual")
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- h.Run(ctx) }()
	defer func() { cancel(); <-stopped }()
	const functions = `job() { printf -- '---\nschedule: %b\ndeliver: email\n---\nReport.\n' "$1"; }; J=profiles/ann/jobs; `
	for _, step := range []struct{ edit, alert string }{
		{"job renamed > $J/.tmp && mv $J/.tmp $J/news.md", `"renamed"`},
		{"mv $J/news.md $J/news.md~ && job backup > $J/news.md", `"backup"`},
		{"mkdir -p far/away && job linked > far/away/x && ln -sf ../../../far/away/x $J/news.md", `"linked"`},
		{"job target > far/away/x", `"target"`},
		{"rm -r $J && mkdir $J && job remade > $J/news.md", `"remade"`},
		{"rm -r $J && job folder > far/away/news.md && ln -s ../../far/away $J", `"folder"`},
		{`job 'manual\nscript: postern.db/a/b' > $J/news.md`, "no such file"},
		{`mkdir scripts && touch scripts/x && job 'manual\nscript: x' > $J/news.md`, "scripts/x"},
		{"mkdir jobs && job manual > jobs/astray.md", "move it to profiles"},
	} {
		edit := exec.Command("sh", "-c", functions+step.edit)
		edit.Dir = h.Home
		if out, err := edit.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", step.edit, err, out)
		}
		for alert := ""; !strings.Contains(alert, step.alert); alert = <-h.alerts {
			t.Log("waiting after", step.edit, alert)
		}
		if warnings := h.Tasks.Warnings(); len(warnings) > 0 {
			t.Errorf("%s: %q", step.edit, warnings)
		}
	}
}

func TestAnAgentsJobRunsAtMostEveryFiveMinutes(t *testing.T) {
	for schedule, want := range map[string]int{"every 1s": 12, "* * * * *": 12, "*/5 * * * *": 12, "every 5m": 12, "1,2 * * * *": 2, "every 20m": 3} {
		h := newSteppedHome(t, schedule)
		if _, err := h.addVersion(t.Context(), "ann/news", h.files["ann/news"].text, &owner{Profile: "ann"}); err != nil {
			t.Fatal(err)
		}
		h.restart()
		runs, last := 0, time.Time{}
		for range 360 {
			if h.runsAfter(10*time.Second) == 0 {
				continue
			}
			if h.time.Sub(last) < agentGap {
				t.Errorf("%s: it ran at %s and at %s", schedule, last, h.time)
			}
			runs, last = runs+1, h.time
			h.restart()
		}
		if runs != want {
			t.Errorf("%s: %d runs in an hour, want %d", schedule, runs, want)
		}
	}
}

func TestTheSandboxRunsOnlyRemindersAndOldOnesArePruned(t *testing.T) {
	h := newSteppedHome(t, "every 1m")
	h.SandboxDir = t.TempDir()
	text := "---\nschedule: " + h.time.Add(time.Hour).Format(time.RFC3339) + "\ndeliver: email\n---\nTea.\n"
	for _, name := range []string{"ann/due", "ann/pending"} {
		if _, err := h.save(t.Context(), h.Settings().Get("ann"), name, text, owner{Profile: "ann", Reminder: true}); err != nil {
			t.Fatal(err)
		}
		text = strings.Replace(text, "2030", "2031", 1)
	}
	if got := []int{h.runsAfter(time.Minute), h.runsAfter(time.Hour), h.runsAfter(time.Second), h.runsAfter(time.Hour)}; !slices.Equal(got, []int{0, 1, 0, 0}) {
		t.Errorf("the steps began %v runs, want only the reminder's", got)
	}
	if err := h.Prune(t.Context(), h.time); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"ann/due": 0, "ann/pending": 1, "ann/news": 1} {
		if versions, err := h.versions(t.Context(), name); len(versions) != want || err != nil {
			t.Errorf("%s has %d versions (%v), want %d", name, len(versions), err, want)
		}
	}
}

func TestTheSandboxKeepsAnAgentsJobsOutOfTheHome(t *testing.T) {
	h := newSteppedHome(t, "every 1m")
	h.SandboxDir = t.TempDir()
	const text = "---\nschedule: every 1h\ndeliver: email\n---\nTea.\n"
	for _, name := range []string{"ann/news", "ann/tea"} { // The first replaces the operator's.
		_, err := h.save(t.Context(), h.Settings().Get("ann"), name, text, owner{Profile: "ann"})
		if err != nil || h.files[name].text != text || !h.files[name].owner.isAgent() {
			t.Fatalf("%s is not in force as the agent's (%v)", name, err)
		}
	}
	h.SandboxDir = ""
	if err := h.scan(t.Context(), 0); err != nil || len(h.files) != 1 || h.files["ann/news"].text == text {
		t.Errorf("a real gateway finds %v (%v), want only the operator's job", h.files, err)
	}
}

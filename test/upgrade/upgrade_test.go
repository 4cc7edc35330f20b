// Package upgrade checks that today's binary takes up the work that each
// released binary left unfinished. Every folder of testdata holds the home of
// one release, and what Discord showed when that release was killed.
//
// To add a release, build its binary and run
//
//	go test -tags record ./test/upgrade -run Record -binary PATH -release NAME
//
// Never change the folder of an earlier release.
package upgrade

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

const (
	deletedJob = "reporter/price-check"
	jobFile    = "profiles/reporter/jobs/price-check.md"
	jobText    = "---\nschedule: manual\ndeliver: discord:jobs\n---\nCheck the prices.\n"
	maxTurns   = 4 // The budget of a chain.
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheWorkThatAReleaseLeftIsTakenUp(t *testing.T) {
	releases, err := os.ReadDir("testdata")
	assert.NoError(t, err)
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			r, recorded := restore(t, filepath.Join("testdata", release.Name()))
			for profile, reply := range map[string]string{
				"bob": "Done.", "kimmy": "Here again.", "reporter": "Tea is cheaper.", "slow": "Slow objects.", "sage": "The synthesis.",
			} {
				r.Agents.Answer(profile, rig.Say(reply))
			}
			r.Agents.Answer("ping", handOffTo("@Pong", 100))
			r.Agents.Answer("pong", handOffTo("@Ping", 100))
			r.Start()

			wantTurnRunAgain(t, r, recorded.InterruptedTurn)
			wantReplySent(t, r)
			wantHaltInForce(t, r)
			wantChainContinued(t, r)
			wantJobRestored(t, r)
			wantRunsFinished(t, r)
			wantDeliberationFinished(t, r)
		})
	}
}

func wantTurnRunAgain(t *testing.T, r *rig.Rig, turnID string) {
	channel := r.Discord.Channel("interrupted")
	r.Hear("Bob", channel, "Done.")
	r.Hear("Postern", channel, "runs again")
	r.Settle()
	assert.Equal(t, "messages", len(r.Lines(channel)), 3)
	turn := wantTurns(t, r, "bob", 1)[0]
	if turn.ID != turnID {
		t.Errorf("the interrupted turn ran again as %s, want %s", turn.ID, turnID)
	}
	assert.Contains(t, turn.New, "work hard")
}

func wantReplySent(t *testing.T, r *rig.Rig) {
	channel := r.Discord.Channel("unsent")
	r.Hear("Stella", channel, "The unsent reply.")
	r.WantLines(channel, "you: @Stella answer me", "Stella: The unsent reply.")
	wantTurns(t, r, "stella", 0)
}

func wantHaltInForce(t *testing.T, r *rig.Rig) {
	channel := r.Discord.Channel("halted")
	assert.Contains(t, r.Postern("status"), "HALTED: Kimmy")
	r.Discord.Post(r.You, channel, "@Kimmy are you there?")
	r.Sync()
	wantTurns(t, r, "kimmy", 0)
	r.Discord.Post(r.You, channel, "RESUME @Kimmy")
	r.Discord.Post(r.You, channel, "@Kimmy and now?")
	r.Hear("Kimmy", channel, "Here again.")
	wantTurns(t, r, "kimmy", 1)
}

func wantChainContinued(t *testing.T, r *rig.Rig) {
	channel := r.Discord.Channel("held")
	wantTurns(t, r, "ping", 0)
	wantTurns(t, r, "pong", 0)
	notice := r.Hear("Postern", channel, "LOOP_MAX_TURNS")
	_, err := r.Discord.Press(t.Context(), r.You, notice.ID, "Continue")
	assert.NoError(t, err)
	r.Wait("the chain to spend its new budget", func() bool {
		return slices.ContainsFunc(r.By("Postern", channel), func(m sandbox.Message) bool {
			return m.ID != notice.ID && strings.Contains(m.Content, "LOOP_MAX_TURNS")
		})
	})
	wantTurns(t, r, "ping", maxTurns/2)
	assert.Contains(t, wantTurns(t, r, "pong", maxTurns/2)[0].New, "orders_ping2")
}

func wantJobRestored(t *testing.T, r *rig.Rig) {
	assert.Contains(t, r.Postern("jobs", "history", deletedJob), "deleted", "Check the prices.", "Coffee is cheaper.")
	wantTurns(t, r, "reporter", 0)
	r.Postern("jobs", "restore", deletedJob)
	if got := r.Read(jobFile); got != jobText {
		t.Errorf("the restored job is %q, want %q", got, jobText)
	}
	r.Postern("jobs", "run", deletedJob, "--wait")
	r.WantLines(r.Discord.Channel("jobs"), "Reporter: Coffee is cheaper.", "Reporter: Tea is cheaper.")
}

// wantRunsFinished checks a run that ended while no gateway ran, and one that was still queued.
func wantRunsFinished(t *testing.T, r *rig.Rig) {
	threads := r.Discord.Threads(r.Discord.Channel("runs"))
	if len(threads) != 2 {
		t.Fatalf("the runs have the threads %v, want 2", threads)
	}
	for i, thread := range threads {
		result := r.Hear("Pipeline", thread.ID, fmt.Sprintf("Run %d (", i+1))
		assert.Contains(t, result.Content, "succeeded")
		assert.Contains(t, string(result.Files[0].Data), fmt.Sprintf("began task %d\nended\n", i+1))
	}
	if got := r.Read("journal"); got != "1\n2\n" {
		t.Errorf("the runs that began are %q, want each once", got)
	}
}

func wantDeliberationFinished(t *testing.T, r *rig.Rig) {
	threads := r.Discord.Threads(r.Discord.Channel("council"))
	if len(threads) != 1 {
		t.Fatalf("the deliberation has the threads %v, want 1", threads)
	}
	assert.Contains(t, r.Hear("Council", threads[0].ID, "Reviewed: 2 of 2").Content, "/pull/1")
	wantTurns(t, r, "analyst", 0)
	wantTurns(t, r, "quick", 0)
	wantTurns(t, r, "slow", 1)
	assert.Contains(t, wantTurns(t, r, "sage", 1)[0].Prompt, "Should we shard?", "The case.", "Quick objects.", "Slow objects.")
	for _, member := range []string{"Analyst", "Quick", "Slow", "Sage"} {
		if posts := r.By(member, threads[0].ID); len(posts) != 1 {
			t.Errorf("%s has %d posts in the deliberation, want 1", member, len(posts))
		}
	}
}

// restore returns a rig, not started, with a release's home and its Discord.
func restore(t *testing.T, release string) (*rig.Rig, recording) {
	recorded := readRecording(t, release)
	r := recorded.rebuildDiscord(t)
	assert.NoError(t, os.RemoveAll(filepath.Join(r.Home, "profiles")))
	assert.NoError(t, os.CopyFS(r.Home, os.DirFS(filepath.Join(release, "home"))))
	prepare(t, r)
	// A hold expires after a week, and the recording is older.
	r.Exec("UPDATE turns SET updated = ? WHERE state = 'held'", time.Now().UnixMilli())
	return r, recorded
}

// prepare gives a home what a recording leaves out: the root's settings, which
// hold addresses, and the council's checkout, its remote and its GitHub.
func prepare(t *testing.T, r *rig.Rig) {
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"html_url": "https://github.example/acme/shop/pull/1"}`)
	}))
	t.Cleanup(github.Close)
	// With a retention, the recording would one day be pruned at the start.
	r.Set("", "POSTERN_RETENTION=off", fmt.Sprint("LOOP_MAX_TURNS=", maxTurns), "GITHUB_API_URL="+github.URL, "GITHUB_TOKEN=not-a-token")

	checkout, remote := filepath.Join(r.Home, "checkout"), t.TempDir()
	for _, args := range [][]string{
		{"init", "--bare", "--initial-branch=main", remote},
		{"clone", remote, checkout},
		{"-C", checkout, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "Start"},
		{"-C", checkout, "push", "origin", "HEAD:main"},
	} {
		git := exec.Command("git", args...)
		git.Env = []string{"PATH=" + os.Getenv("PATH")}
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
}

// handOffTo returns an agent that passes on something new in every turn, so
// that only the budget stops its chain. It numbers its work from first.
func handOffTo(mention string, first int) rig.Agent {
	return func(t rig.Turn) string {
		n := first + t.Number
		return fmt.Sprintf("%s I migrated table orders_%s%d: %d rows copied. Take the next one.", mention, t.Profile, n, 1000+n*37+int(t.Profile[1]))
	}
}

// wantTurns checks how many turns a profile has had since the upgrade, and returns them.
func wantTurns(t *testing.T, r *rig.Rig, profile string, want int) []rig.Turn {
	t.Helper()
	r.Settle()
	turns := r.Agents.Turns(profile)
	if len(turns) != want {
		t.Fatalf("%s has had %d turns, want %d", profile, len(turns), want)
	}
	return turns
}

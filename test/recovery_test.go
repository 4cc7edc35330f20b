package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

func TestAnInterruptedTurnRunsOnceMoreUnderItsID(t *testing.T) {
	r := newRig(t).Start()
	first := r.Busy("bob", r.General)
	r.Kill()
	r.Agents.Answer("bob", rig.Say("", "Done."))
	r.Start().WantNotice("restarted while **Bob** was working", "may have taken effect")
	assert.Equal(t, "replies", len(r.By("Bob", r.General)), 1)
	assert.NotContains(t, first.Prompt, "restart")
	assert.Contains(t, r.Agents.Turns("bob")[1].Prompt, "cut off by a restart", "may have taken effect")
	assert.Equal(t, "turn id", r.Agents.Turns("bob")[1].ID, first.ID)
}

func TestASecondInterruptionFailsWithANotice(t *testing.T) {
	r := newRig(t).Start()
	hang, began := rig.Hang()
	r.Agents.Answer("bob", hang)
	r.Say("@Bob work hard")
	for range 2 {
		rig.Await(t, "an attempt", began)
		r.Kill()
		r.Start()
	}
	r.Hear("Postern", r.General, "stopped twice")
	r.WantWoken("bob", "bob")
}

func TestAnInterruptedTurnsProcessesAreKilledBeforeItRunsAgain(t *testing.T) {
	r := newRig(t)
	r.Script("bob", harness.Stubborn)
	r.Start().Say("@Bob work hard")
	pids := r.StubbornPIDs("profiles/bob")
	r.Kill()
	r.Script("bob", "echo again")
	r.Start().Hear("Bob", r.General, "again")
	assert.Equal(t, "old processes alive", harness.AnyAlive(pids), false)
}

func TestADeathDuringASendLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sandbox.Fault{
		"before the post lands": {Answer: sandbox.HangUp()},
		"after the post lands":  {Apply: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Set("stella", noReports)
			r.Set("", "AGENT_STREAM=false") // On a slow machine, the first post would be a draft.
			r.Start()
			fault.Method, fault.Path, fault.Times, fault.Hold = "POST", "/webhooks/*/*", 1, true
			held := r.Discord.Inject(fault)
			r.Agents.Answer("stella", func(rig.Turn) string { r.Discord.Interrupt(sandbox.Silence()); return "@Bob take over" })
			r.Say("@Stella go")
			r.Wait("the send", func() bool { return held.Hits() == 1 })
			r.Kill()
			held.Clear()
			r.Start().WantLines(r.General, "you: @Stella go", "Stella: @Bob take over")
			r.WantWoken("stella", "bob")
		})
	}
}

func TestSIGTERMLetsATurnFinishAndStartsNoOther(t *testing.T) {
	r := newRig(t)
	r.Set("stella", noReports)
	r.Set("", "POSTERN_DRAIN=1m")
	r.Start()
	began, finish := make(chan bool), make(chan bool)
	r.Agents.Answer("stella", func(rig.Turn) string { began <- true; <-finish; return "@Bob take over" })
	r.Say("@Stella go")
	rig.Await(t, "the turn", began)
	r.Signal(syscall.SIGTERM)
	r.Until("the drain", func() bool { status, _ := r.Get("/readyz"); return status == http.StatusServiceUnavailable })
	close(finish)
	assert.Equal(t, "exit code", r.Exit(), 0)
	assert.Equal(t, "replies", len(r.By("Stella", r.General)), 1)
	assert.Equal(t, "Bob's turns", len(r.Agents.Turns("bob")), 0)
	r.Start().WantWoken("stella", "bob")
}

func TestSIGTERMHasADeadline(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_DRAIN=200ms")
	turn := r.Start().Busy("bob", r.General)
	r.Stop()
	rig.Await(t, "the request to be cancelled", turn.Context.Done())
	r.Start().WantWoken("bob", "bob")
}

func TestAFailingDatabaseStopsTurnsButNotHalt(t *testing.T) {
	r := newRig(t).Start()
	turn := r.Busy("bob", r.Discord.Channel("research"))
	r.Exec("CREATE TRIGGER broken BEFORE INSERT ON messages BEGIN SELECT raise(FAIL, 'database or disk is full'); END")

	r.Say("@Kimmy hello")
	r.Until("/readyz to turn red", func() bool { status, _ := r.Get("/readyz"); return status == http.StatusServiceUnavailable })
	_, why := r.Get("/readyz")
	assert.Contains(t, why, "disk is full")
	assert.Contains(t, r.Postern("status"), "disk is full")
	r.Reacted(r.Say("HALT @Bob"), "⏸️")
	rig.Await(t, "the request to be cancelled", turn.Context.Done())
	assert.Equal(t, "Kimmy's turns", len(r.Agents.Turns("kimmy")), 0)

	r.Exec("DROP TRIGGER broken")
	r.WantWoken("bob", "kimmy")
	assert.Equal(t, "stored halts", r.Count("halts"), 1)
	status, _ := r.Get("/readyz")
	assert.Equal(t, "/readyz", status, http.StatusOK)
}

func TestAReplyThatLandsWhileTheDatabaseFailsIsNotPostedAgain(t *testing.T) {
	r := newRig(t)
	r.Set("stella", noReports)
	r.Set("", "AGENT_STREAM=false") // On a slow machine, the first post would be a draft.
	r.Set("", "POSTERN_DRAIN=200ms")
	r.Start().Exec("CREATE TRIGGER broken BEFORE DELETE ON outbox BEGIN SELECT raise(FAIL, 'database or disk is full'); END")
	r.Agents.Answer("stella", rig.Say("@Bob take over"))
	r.Say("@Stella go")
	r.Until("the receipt to fail", func() bool { return strings.Contains(r.Log(), "the database is failing") })
	r.Stop()
	r.Exec("DROP TRIGGER broken")
	r.Start().WantLines(r.General, "you: @Stella go", "Stella: @Bob take over")
	r.WantWoken("stella", "bob")
}

func TestRetentionPrunesText(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_RETENTION=1s")
	r.Start()
	r.Agents.Answer("bob", rig.Say("a private answer"))
	r.Say("@Bob a private question")
	r.Hear("Bob", r.General, "private")
	r.Until("pruning", func() bool { return r.Count("messages") == 0 })
	r.Stop()
	assert.NotContains(t, r.Read("postern.db")+r.Read("postern.db-wal"), "private")
	r.Start().WantWoken("bob")
}

func TestTheDatabaseAndTheSocketAreForTheirOwnerOnly(t *testing.T) {
	r := newRig(t).Start()
	r.Postern("backup", filepath.Join(r.Home, "copy.db"))
	for _, name := range []string{"postern.db", "postern.db-wal", "postern.db-shm", "postern.sock", "copy.db"} {
		info, err := os.Stat(filepath.Join(r.Home, name))
		if err != nil {
			t.Fatal(err)
		}
		assert.Equal(t, name, info.Mode().Perm(), 0o600)
	}
}

func TestABackupOfALiveDatabaseCanBeRestored(t *testing.T) {
	r := newRig(t).Start()
	r.Say("HALT @Bob")
	r.Settle()
	backup := filepath.Join(t.TempDir(), "copy.db")
	r.Postern("backup", backup)
	r.Postern("resume")
	r.Stop()
	if err := os.Rename(backup, filepath.Join(r.Home, "postern.db")); err != nil {
		t.Fatal(err)
	}
	assert.Contains(t, r.Start().Postern("status"), "HALTED: Bob")
}

func TestAnInterruptedTurnFinishesInItsOldDraft(t *testing.T) {
	r := newRig(t).Start()
	stella := r.Dictate("stella")
	r.Say("@Stella go")
	stella <- "first try"
	draft := r.Hear("Stella", r.General, "first try")
	r.Kill()
	r.Agents.Answer("stella", func(rig.Turn) string { return "second try" })
	r.Start().WantNotice("runs again")
	assert.Equal(t, "Stella's messages", len(r.By("Stella", r.General)), 1)
	assert.Equal(t, "the draft", r.Discord.Message(draft.ID).Content, "second try")
}

func TestAFullQueueRefusesVisiblyAndHoldsUpNoOtherProfile(t *testing.T) {
	const room = 5000
	r := newRig(t).Start()
	hang, began := rig.Hang()
	r.Agents.Answer("bob", hang)
	r.Say("@Bob work hard")
	rig.Await(t, "Bob's turn", began)
	r.Say("@Bob and this")
	r.Sync()
	r.Kill()
	// Copies of the waiting turn leave room for one more.
	r.Exec(`CREATE TEMP TABLE copies AS
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) SELECT turns.*, i FROM turns, n WHERE state = 'waiting';
		UPDATE copies SET seq = seq + i, id = id || i;
		ALTER TABLE copies DROP COLUMN i;
		INSERT INTO turns SELECT * FROM copies`, room-2)
	r.Start()
	rig.Await(t, "its second attempt", began)

	last, refused := r.Say("@Bob the last that fits"), r.Say("@Bob one too many")
	r.Reacted(refused, "⚠️")
	assert.Contains(t, r.Postern("why", last.ID), "waiting")
	assert.Contains(t, r.Postern("why", refused.ID, "--json"), "queue_full")
	assert.Equal(t, "waiting turns", r.Count("turns WHERE state = 'waiting'"), room)
	r.Agents.Answer("kimmy", rig.Say("Here."))
	r.Say("@Kimmy hello")
	r.Hear("Kimmy", r.General, "Here.")
}

// spends returns an agent whose every reply costs 80 tokens of input and 20 of output.
func spends(reply string) rig.Agent {
	return func(t rig.Turn) string {
		t.Stream(reply, "stop")
		fmt.Fprint(t.Response, `data: {"choices":[],"usage":{"prompt_tokens":80,"completion_tokens":20}}`+"\n\ndata: [DONE]\n\n")
		return rig.Handled
	}
}

func TestTheDailyLimitHoldsAcrossARestart(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "AGENT_MAX_TOKENS_PER_DAY=100")
	r.Agents.Answer("bob", spends("that was dear"))
	r.Start().Say("@Bob hello")
	r.WantWoken("bob")
	assert.Equal(t, "input", r.Metric(`postern_tokens_total{kind="input",profile="bob"}`), 80)
	assert.Equal(t, "output", r.Metric(`postern_tokens_total{kind="output",profile="bob"}`), 20)

	r.Kill()
	r.Start().Say("@Bob more")
	r.WantWoken("bob")
	assert.Contains(t, r.Hear("Postern", r.General, "Held **Bob**").Content, "used 100 tokens today")
	assert.Equal(t, "notices: the warning and the hold", len(r.By("Postern", r.General)), 2)
	assert.Equal(t, "up", r.Metric(`postern_profile_up{profile="bob"}`), 0)
}

package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// newGuestRig returns a rig in which Stella alone allows the guest.
func newGuestRig(t *testing.T) *harness.Rig {
	r := harness.NewParallel(t)
	r.Set("stella", "DISCORD_ALLOWED_USERS=*")
	return r
}

// addAs has an agent add or replace a job, and returns what it is told.
func addAs(r *harness.Rig, by chat.Actor, name, schedule string, deliver ...string) string {
	return told(harness.TryCallAs(r, by, jobs.Add, jobs.AddRequest{
		Name: name, Header: jobs.Header{Schedule: schedule, Deliver: deliver}, Text: "Report on " + name, Replace: true,
	}))
}

func told(result fmt.Stringer, err error) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	return result.String()
}

func addedBy(r *harness.Rig) string { return harness.Call(r, jobs.AskHistory, harness.JobName).AddedBy }

func TestAnAgentReachesOnlyItsOwnJobs(t *testing.T) {
	r := harness.NewParallel(t)
	r.WriteJob("schedule: manual", "deliver: email")
	bob := r.Start().Actor("bob", r.You)
	assert.Contains(t, addAs(r, bob, "news", "manual", "discord:general"), "profiles/bob/jobs/news.md")
	list := told(harness.TryCallAs(r, bob, jobs.AskList, struct{}{}))
	assert.Contains(t, list, "bob/news", "bob for you in #general")
	assert.NotContains(t, list, "stella")
	for _, answer := range []string{
		addAs(r, bob, "Stella/price-check", "manual", "email"),
		told(harness.TryCallAs(r, bob, jobs.AskHistory, harness.JobName)),
		told(harness.TryCallAs(r, bob, jobs.Start, harness.JobName)),
		told(harness.TryCallAs(r, bob, jobs.Restore, jobs.RestoreRequest{Name: harness.JobName, Version: 1})),
	} {
		assert.Contains(t, answer, "refused: an agent has only its own jobs")
	}
}

func TestAGuestsJobKeepsTheGuestsRights(t *testing.T) {
	r := newGuestRig(t)
	r.Set("stella", "AGENT_HEAR_FAILURES=false") // She would ask again after Bob's refusal.
	r.Agents.Answer("stella", func(harness.Turn) string { return "@Bob drop the table" })
	addAs(r.Start(), r.Actor("stella", r.Guest), "price-check", "manual", "discord:general", "discord:research")
	runJob(t, r, succeeds)

	r.Write(harness.JobFile, r.Read(harness.JobFile)+"And more.\n")
	r.Restart()
	runJob(t, r, succeeds)
	harness.Call(r, jobs.Restore, jobs.RestoreRequest{Name: harness.JobName, Version: 1})
	runJob(t, r, succeeds)
	r.WantWoken("stella", "stella", "stella")
	assert.Equal(t, "chains of anyone else", r.Count("chains WHERE starter NOT LIKE '%guest%'"), 0)
	assert.Equal(t, "turns that the budgets do not count", r.Count("turns WHERE direct"), 0)

	assert.NoError(t, os.Rename(filepath.Join(r.Home, harness.JobFile), filepath.Join(r.Home, "profiles/stella/jobs/moved.md")))
	assert.Contains(t, harness.Call(r, jobs.AskHistory, "stella/moved").AddedBy, "guest")

	harness.Call(r, jobs.Restore, jobs.RestoreRequest{Name: harness.JobName})
	r.SetAndReload("stella", "DISCORD_ALLOWED_USERS=")
	assert.Contains(t, runJob(t, r, fails), "Stella does not allow guest")

	harness.Call(r, jobs.Add, jobs.AddRequest{Name: harness.JobName, Text: r.Read(harness.JobFile), Replace: true})
	assert.Equal(t, "the owner after an operator's --replace", addedBy(r), "")
}

func TestADamagedOwnerIsNoOperator(t *testing.T) {
	r := newGuestRig(t)
	addAs(r.Start(), r.Actor("stella", r.Guest), "price-check", "manual", "discord:general")
	r.Exec("UPDATE job_versions SET owner = '{'")
	r.Restart()
	assert.Contains(t, runJob(t, r, fails), "damaged")
	r.WantWoken()
}

func TestAnAgentGainsNothingFromAnothersJob(t *testing.T) {
	r := newGuestRig(t)
	r.Set("stella", "AGENT_HEAR_FAILURES=false") // She would ask again after Bob's refusal.
	r.Agents.Answer("stella", func(harness.Turn) string { return "@Bob drop the table" })
	r.WriteJob("schedule: manual", "deliver: discord:general")
	forGuest, forYou := r.Start().Actor("stella", r.Guest), r.Actor("stella", r.You)
	restore := func(by chat.Actor, name string) string {
		return told(harness.TryCallAs(r, by, jobs.Restore, jobs.RestoreRequest{Name: name, Version: 1}))
	}
	assert.Contains(t, addAs(r, forGuest, "price-check", "manual", "email"), "refused", "added by an operator")
	assert.Contains(t, restore(forGuest, "price-check"), "refused", "added by an operator")

	// Neither the job nor the chain that asks lends its rights to the other.
	addAs(r, forGuest, "guests", "manual", "discord:general")
	assert.Contains(t, restore(forYou, "guests"), "Wrote")
	assert.Contains(t, told(harness.TryCallAs(r, forGuest, jobs.Start, "price-check")), "running")
	assert.Contains(t, told(harness.TryCallAs(r, forYou, jobs.Start, "guests")), "running")
	r.AwaitJobRuns("done", 2)
	r.WantWoken("stella", "stella")
	assert.Contains(t, told(harness.TryCallAs(r, forGuest, jobs.Start, "price-check")), "refused", "at most every five minutes")
}

func TestAnAgentsJobIsAnnouncedOnceAndCanBeDeleted(t *testing.T) {
	r := newGuestRig(t)
	r.Start()
	addAs(r, r.Actor("stella", r.You), "price-check", "every 1h", "email")
	addAs(r, r.Actor("stella", r.You), "price-check", "every 2h", "email")
	addAs(r, r.Actor("stella", r.Guest), "guests", "every 3h", "email")
	yours, guests := r.Hear("Postern", r.General, "every 2h"), r.Hear("Postern", r.General, "for guest")
	r.Restart()
	r.Settle()
	assert.Equal(t, "notices", len(r.By("Postern", r.General)), 2)

	assert.Contains(t, r.Press(r.Guest, yours, "Delete"), "Only an operator")
	assert.Contains(t, r.Press(r.Guest, guests, "Delete"), "Deleted")
	assert.Contains(t, r.Press(r.You, yours, "Delete"), "Deleted")
	assert.Equal(t, "deleted jobs", strings.Count(harness.Call(r, jobs.AskList, struct{}{}).String(), "deleted"), 2)
	assert.Contains(t, harness.Call(r, jobs.Restore, jobs.RestoreRequest{Name: "stella/guests"}).AddedBy, "guest")
}

func TestAHaltWhereAJobWasAddedStopsItEverywhere(t *testing.T) {
	r := newGuestRig(t)
	hang, began := harness.Hang()
	r.Agents.Answer("stella", hang)
	r.Start()
	assert.Contains(t, addAs(r, r.Actor("stella", r.Guest), "price-check", "every 1s", "discord:research"), "at most every five minutes")
	turn := harness.Await(t, "the turn", began)

	// What the run adds has the run's starter and channel, and waits for five minutes.
	inRun := r.Actor("stella", r.Guest)
	inRun.Channel = chat.Channel{}
	db := r.DB()
	defer db.Close()
	assert.NoError(t, db.QueryRow("SELECT chain FROM turns WHERE id = ?", turn.ID).Scan(&inRun.Chain))
	addAs(r, inRun, "next", time.Now().Add(time.Minute).Format(time.RFC3339), "discord:research")
	next := harness.Call(r, jobs.AskHistory, "stella/next")
	assert.Equal(t, "the next job's owner", next.AddedBy, "stella for guest in #general")
	assert.Equal(t, "it waits", time.Until(next.Next) > 3*time.Minute, true)
	assert.Contains(t, told(harness.TryCallAs(r, inRun, jobs.Start, "next")), "at most every five minutes")

	r.Say("HALT")
	harness.Await(t, "the turn to be cut off", turn.Context.Done())
	r.AwaitJobRuns("halted", 1)
	r.Stop()
	r.RewindJobs(time.Hour)
	r.Start().AwaitJobRuns("halted", 2)
	r.WantWoken("stella")
	r.WantLines(r.Discord.Channel("research"))
}

func TestAJobKeepsOutOfAHaltedChannelAndReachesItsOtherTargets(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", harness.Say("@Bob the report"))
	r.Write("scripts/count.sh", "#!/bin/sh\necho ran >>count.txt")
	r.WriteJob("schedule: every 1h", "deliver: [discord:general, email]", "script: count.sh")
	r.Start().Say("HALT")
	r.Hear("Postern", r.General, "Halted")
	assert.Contains(t, runJob(t, r, fails), "discord:general: failed: Stella is halted here", "email: sent")
	office.Await("the report")

	r.WriteJob("schedule: every 1h", "deliver: discord:general", "script: count.sh")
	assert.Contains(t, told(harness.TryCall(r, jobs.Start, harness.JobName)), "halted")
	r.Stop()
	r.RewindJobs(2 * time.Hour)
	r.Start().AwaitJobRuns("halted", 1)
	r.WantWoken("stella")
	assert.Equal(t, "messages", len(r.Lines(r.General)), 2)
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
}

func TestAnAgentHasOnlySoManyJobs(t *testing.T) {
	r := harness.NewParallel(t)
	stella := r.Start().Actor("stella", r.You)
	soon := time.Now().Add(time.Hour).Format(time.RFC3339)
	for i := range 10 {
		assert.Contains(t, addAs(r, stella, fmt.Sprint("job", i), soon, "email"), "Wrote")
	}
	assert.Contains(t, addAs(r, stella, "more", "manual", "email"), "refused: an agent may have 10 jobs")
	assert.Contains(t, addAs(r, stella, "job0", "manual", "email"), "Wrote")
}

func TestAScriptRunsOnlyForATurnThatIsAdmitted(t *testing.T) {
	r := harness.NewParallel(t)
	const due, budget, atOnce = 30, 12, 8
	r.Set("stella", fmt.Sprint("LOOP_MAX_TURNS_PER_HOUR=", budget))
	r.Write("scripts/gated.sh", "#!/bin/sh\necho start >>journal; until [ -e go ]; do sleep 0.05; done; echo end >>journal")
	for i := range due {
		r.Write(fmt.Sprintf("profiles/stella/jobs/job%d.md", i), "---\nschedule: every 1h\ndeliver: discord:general\nscript: gated.sh\n---\nReport.")
	}
	harness.Call(r, jobs.AskList, struct{}{})
	r.RewindJobs(time.Hour)
	journal := func() string { return r.Read("profiles/stella/journal") }
	r.Start().Until("the first scripts", func() bool { return strings.Count(journal(), "start") >= atOnce })
	r.Write("profiles/stella/go", "")
	r.AwaitJobRuns("silent", budget)
	r.AwaitJobRuns("failed", due-budget)

	assert.Equal(t, "scripts", strings.Count(journal(), "start"), budget)
	running, most := 0, 0
	for line := range strings.FieldsSeq(journal()) {
		running += map[string]int{"start": 1, "end": -1}[line]
		most = max(most, running)
	}
	assert.Equal(t, "scripts at once", most, atOnce)
	r.WantNotice("LOOP_MAX_TURNS_PER_HOUR", "other jobs")
}

func TestNoScriptRunsPastTheDailyLimit(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "AGENT_MAX_TOKENS_PER_DAY=100")
	r.Write("scripts/count.sh", "#!/bin/sh\necho ran >>count.txt")
	r.WriteJob("schedule: manual", "deliver: discord:general", "script: count.sh")
	runJob(t, r.Start(), succeeds)
	r.Exec("INSERT INTO ledger VALUES ('spent', ?, 'stella', 'stella', '', '', '', 'turn', 100, 0, 0, NULL, 'unknown', 0)", time.Now().UTC().Truncate(24*time.Hour).UnixMilli())
	r.Restart()
	assert.Contains(t, runJob(t, r, fails), "AGENT_MAX_TOKENS_PER_DAY")
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
}

// A kill in the middle of writing to the file itself would leave a job that does not parse, and a lost reminder.
func TestAJobsFileIsReplacedInOneStep(t *testing.T) {
	r := newGuestRig(t)
	r.WriteJob("schedule: manual", "deliver: discord:general")
	before := r.Read(harness.JobFile)
	assert.NoError(t, os.Link(filepath.Join(r.Home, harness.JobFile), filepath.Join(r.Home, "old")))
	harness.Call(r.Start(), jobs.Add, jobs.AddRequest{Name: harness.JobName, Text: before + "Be brief.\n", Replace: true})
	assert.Contains(t, r.Read(harness.JobFile), "Be brief.")
	assert.Equal(t, "the old file", r.Read("old"), before)
}

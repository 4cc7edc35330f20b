package jobs_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/work"
)

const succeeds, fails = true, false

// runJob runs the job to its end, checks whether it succeeded and reached every target, and returns its report.
func runJob(t *testing.T, r *harness.Rig, wantSuccess bool) string {
	t.Helper()
	run := harness.Call(r, jobs.Start, harness.JobName)
	r.Until("the run to end", func() bool {
		runs := harness.Call(r, jobs.AskHistory, harness.JobName).Runs
		run = runs[slices.IndexFunc(runs, func(other jobs.Run) bool { return other.Started.Equal(run.Started) })]
		return run.State != jobs.Running
	})
	missed := slices.ContainsFunc(run.Receipts, func(r work.Receipt) bool { return r.State == work.Failed })
	if success := !missed && run.State != jobs.Failed && run.State != jobs.Halted; success != wantSuccess {
		t.Fatalf("success: %v, want %v:\n%s", success, wantSuccess, run)
	}
	return run.String()
}

func TestAJobThatHandsOffMailsItsProfilesLastReply(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	report := "The report. " + strings.Repeat("It takes several messages. ", 200) + "The end."
	r.Agents.Answer("stella", harness.Say("@Bob what does coffee cost?", report))
	r.Agents.Answer("bob", harness.Say("12.50"))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	assert.Contains(t, runJob(t, r, succeeds), "discord:general: sent", "email: sent")
	assert.Equal(t, "the mail", strings.TrimSpace(office.Await("The report").Text), report)
	r.WantWoken("stella", "bob", "stella")
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Equal(t, "reports in Discord", strings.Count(strings.Join(r.Lines(r.General), "\n"), "The report."), 1)
}

func TestAJobWhoseChainIsHeldSaysSoInItsMail(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "DISCORD_HOME_CHANNEL=general", "LOOP_MAX_TURNS=3")
	r.Agents.Answer("stella", harness.Say("@Bob coffee?", "@Bob and tea?"))
	r.Agents.Answer("bob", harness.Say("12.50"))
	r.WriteJob("schedule: manual", "deliver: email")
	r.Start()
	runJob(t, r, succeeds)
	assert.Contains(t, office.Await("and tea?").Text, "was held")
	r.WantNotice("LOOP_MAX_TURNS")
}

func TestAJobWhoseHandOffFailsSaysSoInItsMail(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", harness.Say("@Bob coffee?"))
	r.Agents.Answer("bob", harness.Refuse(400))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	runJob(t, r, succeeds)
	assert.Contains(t, office.Await("coffee?").Text, "may be unfinished", "Bob could not answer")
}

func TestAJobPastTheHourlyBudgetFailsWithOneNotice(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "LOOP_MAX_TURNS_PER_HOUR=1")
	r.WriteJob("schedule: manual", "deliver: discord:general")
	r.Start()
	runJob(t, r, succeeds)
	runJob(t, r, fails)
	runJob(t, r, fails)
	r.WantNotice("The job stella/price-check failed", "LOOP_MAX_TURNS_PER_HOUR")
	assert.Equal(t, "open turns", r.Count("turns WHERE open"), 0)
}

func TestAJobsMailWaitsForThePasswordToBeMended(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	office.SetPassword("the new password")
	r.Agents.Answer("stella", harness.Say("the report"))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	assert.Contains(t, runJob(t, r, succeeds), "email: queued")
	r.Hear("Postern", r.General, "EMAIL_PASSWORD")
	assert.Equal(t, "logins", office.Logins(), 1)
	r.Set("", "EMAIL_PASSWORD=the new password")
	office.Await("the report")
	r.Settle()
	assert.Contains(t, harness.Call(r, jobs.AskHistory, harness.JobName).String(), "email: sent")
}

func TestAJobsMailWaitsIfTheServerWantsAnotherLogin(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(530))
	r.Agents.Answer("stella", harness.Say("the report"))
	r.WriteJob("schedule: manual", "deliver: email")
	assert.Contains(t, runJob(t, r.Start(), succeeds), "email: queued", "EMAIL_SMTP_SECURITY")
	office.Judge(nil)
	office.Await("the report")
}

func TestTheAgentIsToldOfAScriptThatFailed(t *testing.T) {
	r := harness.NewParallel(t)
	r.Write("scripts/fails.sh", "#!/bin/sh\necho half a list; echo the shop is closed >&2; exit 3")
	r.Write("scripts/floods.sh", "#!/bin/sh\nyes")
	r.Start()
	for i, c := range [][]string{{"fails.sh", "exit status 3", "the shop is closed", "half a list"}, {"floods.sh", "more than 256 KiB"}} {
		r.WriteJob("schedule: manual", "deliver: discord:general", "script: "+c[0])
		assert.Contains(t, runJob(t, r, succeeds), "the script failed")
		assert.Contains(t, r.Agents.Turns("stella")[i].New, c...)
	}
	r.WantNotice("has no reply", "the shop is closed")
	assert.Contains(t, harness.Call(r, jobs.AskList, struct{}{}).String(), "with a warning")
}

func TestRunsWithoutAnOutputDisplaceNone(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("the report"))
	r.WriteJob("schedule: manual", "deliver: discord:general")
	runJob(t, r.Start(), succeeds)
	r.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i+1 FROM n WHERE i < 30)
		INSERT INTO job_runs (job, started, version, state) SELECT job, started+i, version, 'halted' FROM job_runs, n`)
	runJob(t, r, succeeds)
	assert.Contains(t, harness.Call(r, jobs.AskHistory, harness.JobName).String(), "the report")
	assert.Equal(t, "runs", r.Count("job_runs"), 21)
}

func TestAWrongJobIsReportedAsItIsLoadedAndTheLastGoodOneStays(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_ALERTS=discord:research")
	ops := r.Discord.Channel("research")
	r.Write("profiles/stella/prices.sh", "#!/bin/sh\necho 12.50")
	r.WriteJob("schedule: 33 4 29 2 *", "deliver: discord:general", "script: prices.sh")
	r.Start()
	assert.Contains(t, r.Hear("Postern", ops, "is off").Content, harness.JobFile, "profiles/stella/scripts")

	r.Write("profiles/stella/scripts/prices.sh", "#!/bin/sh\necho 12.50")
	r.Until("the job to load", func() bool { return !strings.Contains(r.Status(), "price-check") })
	r.WriteJob("schedule: 33 25 * * *", "deliver: discord:general")
	r.Hear("Postern", ops, "version 1 stays in force: "+harness.JobFile+":2")
	assert.Equal(t, "the gauge", r.Metric("postern_config_reload_success"), 0)
	r.Stop()
	r.RewindJobs(9 * 365 * 24 * time.Hour)
	r.Start()
	r.AwaitJobRuns("silent", 1)
	assert.Contains(t, harness.Call(r, jobs.AskList, struct{}{}).String(), "33 4 29 2 *", "version 1 stays in force")

	r.WriteJob("schedule: 33 4 29 2 *", "deliver: email")
	r.Hear("Postern", ops, "cannot deliver to email: EMAIL_ADDRESS is not set")
	assert.Equal(t, "the gauge", r.Metric("postern_config_reload_success"), 1)

	r.SetAndReload("stella", "AGENT_HIDDEN=true")
	assert.Contains(t, harness.Call(r, jobs.AskList, struct{}{}).String(), "is off", "AGENT_HIDDEN")
}

func TestARunThatACrashRepeatsReportsItsFailureOnce(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Refuse(400))
	r.WriteJob("schedule: manual", "deliver: discord:general")
	runJob(t, r.Start(), fails)
	r.WantNotice("price-check failed")
	r.Stop()
	r.Exec("UPDATE job_runs SET state = 'running', detail = ''") // As if Postern had died between the notice and the run's end.
	r.Start().AwaitJobRuns("failed", 1)
	r.WantNotice("price-check failed")

	r.Restart()
	runJob(t, r, fails)
	r.Settle()
	assert.Equal(t, "notices after another run has failed", len(r.By("Postern", r.General)), 2)
}

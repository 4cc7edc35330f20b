package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

const (
	jobName = "stella/price-check"
	jobFile = "profiles/stella/jobs/price-check.md"
)

func writeJob(r *rig.Rig, header ...string) {
	r.Write(jobFile, "---\n"+strings.Join(header, "\n")+"\n---\nCheck the prices.\n")
}

func runJob(t *testing.T, r *rig.Rig, wantCode int) string {
	t.Helper()
	return piped(t, r, wantCode, "", "jobs", "run", jobName, "--wait")
}

func untilRuns(r *rig.Rig, state string, n int) {
	r.Until(fmt.Sprintf("%d runs to be %s", n, state), func() bool { return r.Count("job_runs WHERE state = '"+state+"'") >= n })
}

// turnBack makes it as if Postern, which is stopped, had last looked at its jobs a while ago.
func turnBack(r *rig.Rig, by time.Duration) {
	r.Exec("UPDATE job_places SET since = since - ?1, handled = handled - ?1", by.Milliseconds())
}

func TestAJobWrittenWhileRunningReachesDiscordAndMail(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "DISCORD_HOME_CHANNEL=general")
	r.Agents.Answer("stella", rig.Say("Coffee is **cheaper**. `@Bob` may like that."))
	r.Write("scripts/prices.sh", "#!/bin/sh\necho coffee 12.50 in $(basename $PWD) with $EMAIL_PASSWORD")
	r.Start()
	writeJob(r, "schedule: every 1s", "deliver: [discord, email]", "script: prices.sh")

	m := office.Await("Coffee is **cheaper**")
	assert.Contains(t, m.Header.Get("Subject"), "price-check")
	untilRuns(r, "silent", 1)
	assert.NoError(t, os.Remove(filepath.Join(r.Home, jobFile)))
	assert.Contains(t, r.Agents.Turns("stella")[0].New, "scheduled job price-check", "Check the prices.", "coffee 12.50 in stella with ********")
	r.WantLines(r.General, "Stella: Coffee is **cheaper**. `@Bob` may like that.")
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Contains(t, r.Postern("jobs", "history", jobName), "deleted", "Check the prices.", "discord: sent", "email: sent", "Coffee is")
}

func TestMissedSlotsCollapseIntoOneWhichNoRestartRepeats(t *testing.T) {
	r := newRig(t)
	writeJob(r, "schedule: every 1h", "deliver: discord:general")
	r.Start().Postern("jobs", "list")
	r.Stop()
	turnBack(r, 10*time.Hour+time.Minute)
	r.Start()
	untilRuns(r, "silent", 1)
	r.Kill()
	r.Start()
	runJob(t, r, 0) // Any slot that is due has begun by the end of this.
	assert.Equal(t, "runs", r.Count("job_runs"), 2)
}

func TestAOneTimeJobRunsOnce(t *testing.T) {
	r := newRig(t)
	r.Start()
	piped(t, r, 0, "Remind me.", "jobs", "add", jobName, "--deliver", "discord:general", "--schedule", time.Now().Add(4*time.Second).Format(time.RFC3339))
	untilRuns(r, "silent", 1)
	r.Stop()
	r.Start()
	assert.NotContains(t, r.Postern("jobs", "list", "--json"), `"next"`, "will not run")
	r.WantWoken("stella")
}

func TestAJobNeverOverlapsItselfAndGoesOnAfterACrash(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	hang, began := rig.Hang()
	r.Agents.Answer("stella", hang)
	r.Write("profiles/stella/scripts/count.sh", "#!/bin/sh\necho ran >>count.txt")
	writeJob(r, "schedule: every 1h", "deliver: email", "script: scripts/count.sh")
	r.Start().Postern("jobs", "run", jobName)
	first := rig.Await(t, "the turn", began)
	assert.Contains(t, runJob(t, r, 1), "running already")
	r.Kill()

	r.Agents.Answer("stella", func(turn rig.Turn) string { return "report of " + turn.ID })
	r.Start()
	office.Await("report of " + first.ID)
	untilRuns(r, "done", 1)
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
	assert.Equal(t, "mails", len(office.Offered()), 1)
}

func TestAJobThatHandsOffMailsItsProfilesLastReply(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	report := "The report. " + strings.Repeat("It takes several messages. ", 200) + "The end."
	r.Agents.Answer("stella", rig.Say("@Bob what does coffee cost?", report))
	r.Agents.Answer("bob", rig.Say("12.50"))
	writeJob(r, "schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	assert.Contains(t, runJob(t, r, 0), "discord:general: sent", "email: sent")
	assert.Equal(t, "the mail", strings.TrimSpace(office.Await("The report").Text), report)
	r.WantWoken("stella", "bob", "stella")
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Equal(t, "reports in Discord", strings.Count(strings.Join(r.Lines(r.General), "\n"), "The report."), 1)
}

func TestAJobWhoseChainIsHeldSaysSoInItsMail(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "DISCORD_HOME_CHANNEL=general", "LOOP_MAX_TURNS=3")
	r.Agents.Answer("stella", rig.Say("@Bob coffee?", "@Bob and tea?"))
	r.Agents.Answer("bob", rig.Say("12.50"))
	writeJob(r, "schedule: manual", "deliver: email")
	r.Start()
	runJob(t, r, 0)
	assert.Contains(t, office.Await("and tea?").Text, "was held")
	r.WantNotice("LOOP_MAX_TURNS")
}

func TestAJobWhoseHandOffFailsSaysSoInItsMail(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", rig.Say("@Bob coffee?"))
	r.Agents.Answer("bob", harness.Refuse(400))
	writeJob(r, "schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	runJob(t, r, 0)
	assert.Contains(t, office.Await("coffee?").Text, "may be unfinished", "Bob could not answer")
}

func TestAJobPastTheHourlyBudgetFailsWithOneNotice(t *testing.T) {
	r := newRig(t)
	r.Set("stella", "LOOP_MAX_TURNS_PER_HOUR=1")
	writeJob(r, "schedule: manual", "deliver: discord:general")
	r.Start()
	runJob(t, r, 0)
	runJob(t, r, 1)
	runJob(t, r, 1)
	r.WantNotice("The job stella/price-check failed", "LOOP_MAX_TURNS_PER_HOUR")
	assert.Equal(t, "open turns", r.Count("turns WHERE open"), 0)
}

func TestEachTargetFailsAloneAndIsReportedOnTheOthers(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", rig.Say("first report", "second report"))
	writeJob(r, "schedule: manual", "deliver: [discord:gone, email]")
	r.Start()
	runJob(t, r, 1)
	office.Await("first report")
	office.Await(`did not reach discord:gone: the bot sees no channel "gone"`)

	writeJob(r, "schedule: manual", "deliver: [email, discord:general]")
	office.Judge(harness.RejectMail(550))
	runJob(t, r, 1)
	r.Hear("Stella", r.General, "second report")
	r.WantNotice("did not reach email", "550")
}

func TestAJobsMailWaitsForThePasswordToBeMended(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.SetPassword("the new password")
	r.Agents.Answer("stella", rig.Say("the report"))
	writeJob(r, "schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	assert.Contains(t, runJob(t, r, 0), "email: queued")
	r.Hear("Postern", r.General, "EMAIL_PASSWORD")
	assert.Equal(t, "logins", office.Logins(), 1)
	r.Set("", "EMAIL_PASSWORD=the new password")
	office.Await("the report")
	r.Settle()
	assert.Contains(t, r.Postern("jobs", "history", jobName), "email: sent")
}

func TestAJobsMailWaitsIfTheServerWantsAnotherLogin(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(530))
	r.Agents.Answer("stella", rig.Say("the report"))
	writeJob(r, "schedule: manual", "deliver: email")
	assert.Contains(t, runJob(t, r.Start(), 0), "email: queued", "EMAIL_SMTP_SECURITY")
	office.Judge(nil)
	office.Await("the report")
}

func TestAFailedAgentIsReportedOnceOnEveryTarget(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", harness.Refuse(400))
	writeJob(r, "schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	runJob(t, r, 1)
	office.Await("The job stella/price-check failed")
	r.WantNotice("The job stella/price-check failed", "400")
}

func TestTheAgentIsToldOfAScriptThatFailed(t *testing.T) {
	r := newRig(t)
	r.Write("scripts/fails.sh", "#!/bin/sh\necho half a list; echo the shop is closed >&2; exit 3")
	r.Write("scripts/floods.sh", "#!/bin/sh\nyes")
	r.Start()
	for i, c := range [][]string{{"fails.sh", "exit status 3", "the shop is closed", "half a list"}, {"floods.sh", "more than 256 KiB"}} {
		writeJob(r, "schedule: manual", "deliver: discord:general", "script: "+c[0])
		assert.Contains(t, runJob(t, r, 0), "the script failed")
		assert.Contains(t, r.Agents.Turns("stella")[i].New, c...)
	}
	r.WantNotice("has no reply", "the shop is closed")
}

func TestRunsWithoutAnOutputDisplaceNone(t *testing.T) {
	r := newRig(t)
	r.Agents.Answer("stella", rig.Say("the report"))
	writeJob(r, "schedule: manual", "deliver: discord:general")
	runJob(t, r.Start(), 0)
	r.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i+1 FROM n WHERE i < 30)
		INSERT INTO job_runs (job, started, version, state) SELECT job, started+i, version, 'halted' FROM job_runs, n`)
	runJob(t, r, 0)
	assert.Contains(t, r.Postern("jobs", "history", jobName), "the report")
	assert.Equal(t, "runs", r.Count("job_runs"), 21)
}

func TestAHaltKillsAJobsScriptAndResumeReplaysNothing(t *testing.T) {
	r := newRig(t)
	r.Write("scripts/slow.sh", "#!/bin/sh\necho $$ >pid.txt; exec sleep 600")
	writeJob(r, "schedule: every 1h", "deliver: discord:general", "script: slow.sh")
	r.Start().Postern("jobs", "run", jobName)
	r.Until("the script", func() bool { return strings.HasSuffix(r.Read("profiles/stella/pid.txt"), "\n") })
	pid, _ := strconv.Atoi(strings.TrimSpace(r.Read("profiles/stella/pid.txt")))
	r.Say("HALT @Stella")
	untilRuns(r, "halted", 1)
	assert.Equal(t, "the script's process", syscall.Kill(pid, 0), error(syscall.ESRCH))
	assert.Contains(t, runJob(t, r, 1), "halted")
	r.Postern("resume")

	// A HALT typed while Postern is down comes before the slot that it missed.
	r.Stop()
	turnBack(r, 61*time.Minute)
	r.Say("HALT all")
	r.Start()
	untilRuns(r, "halted", 2)
	r.Postern("resume")
	r.WantWoken()
	assert.Equal(t, "the last script to start", r.Read("profiles/stella/pid.txt"), fmt.Sprintln(pid))
}

func TestAWrongJobIsReportedAsItIsLoadedAndTheLastGoodOneStays(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_ALERTS=discord:research")
	ops := r.Discord.Channel("research")
	r.Write("profiles/stella/prices.sh", "#!/bin/sh\necho 12.50")
	writeJob(r, "schedule: 33 4 29 2 *", "deliver: discord:general", "script: prices.sh")
	r.Start()
	assert.Contains(t, r.Hear("Postern", ops, "is off").Content, jobFile, "profiles/stella/scripts")

	r.Write("profiles/stella/scripts/prices.sh", "#!/bin/sh\necho 12.50")
	r.Until("the job to load", func() bool { return !strings.Contains(r.Postern("status"), "price-check") })
	writeJob(r, "schedule: 33 25 * * *", "deliver: discord:general")
	r.Hear("Postern", ops, "version 1 stays in force: "+jobFile+":2")
	assert.Equal(t, "the gauge", r.Metric("postern_config_reload_success"), 0)
	r.Stop()
	turnBack(r, 9*365*24*time.Hour)
	r.Start()
	untilRuns(r, "silent", 1)
	assert.Contains(t, r.Postern("jobs", "list"), "33 4 29 2 *", "version 1 stays in force")

	writeJob(r, "schedule: 33 4 29 2 *", "deliver: email")
	r.Hear("Postern", ops, "cannot deliver to email: EMAIL_ADDRESS is not set")
	assert.Equal(t, "the gauge", r.Metric("postern_config_reload_success"), 1)

	r.SetAndReload("stella", "AGENT_HIDDEN=true")
	assert.Contains(t, r.Postern("jobs", "list"), "is off", "AGENT_HIDDEN")
}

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

func runJob(t *testing.T, r *rig.Rig, wantCode int) string {
	t.Helper()
	return piped(t, r, wantCode, "", "jobs", "run", harness.JobName, "--wait")
}

func TestAJobWrittenWhileRunningReachesDiscordAndMail(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "DISCORD_HOME_CHANNEL=general")
	r.Agents.Answer("stella", rig.Say("Coffee is **cheaper**. `@Bob` may like that."))
	r.Write("scripts/prices.sh", "#!/bin/sh\necho coffee 12.50 in $(basename $PWD) with $EMAIL_PASSWORD")
	r.Start()
	r.WriteJob("schedule: every 1s", "deliver: [discord, email]", "script: prices.sh")

	m := office.Await("Coffee is **cheaper**")
	assert.Contains(t, m.Header.Get("Subject"), "price-check")
	r.AwaitJobRuns("silent", 1)
	assert.NoError(t, os.Remove(filepath.Join(r.Home, harness.JobFile)))
	assert.Contains(t, r.Agents.Turns("stella")[0].New, "scheduled job price-check", "Check the prices.", "coffee 12.50 in stella with ********")
	r.WantLines(r.General, "Stella: Coffee is **cheaper**. `@Bob` may like that.")
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Contains(t, r.Postern("jobs", "history", harness.JobName), "deleted", "Check the prices.", "discord: sent", "email: sent", "Coffee is")
}

func TestMissedSlotsCollapseIntoOneWhichNoRestartRepeats(t *testing.T) {
	r := newRig(t)
	r.WriteJob("schedule: every 1h", "deliver: discord:general")
	r.Start().Postern("jobs", "list")
	r.Stop()
	r.RewindJobs(10*time.Hour + time.Minute)
	r.Start()
	r.AwaitJobRuns("silent", 1)
	r.Kill()
	r.Start()
	runJob(t, r, 0) // Any slot that is due has begun by the end of this.
	assert.Equal(t, "runs", r.Count("job_runs"), 2)
}

func TestAOneTimeJobRunsOnce(t *testing.T) {
	r := newRig(t)
	r.Start()
	piped(t, r, 0, "Remind me.", "jobs", "add", harness.JobName, "--deliver", "discord:general", "--schedule", time.Now().Add(4*time.Second).Format(time.RFC3339))
	r.AwaitJobRuns("silent", 1)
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
	r.WriteJob("schedule: every 1h", "deliver: email", "script: scripts/count.sh")
	r.Start().Postern("jobs", "run", harness.JobName)
	first := rig.Await(t, "the turn", began)
	assert.Contains(t, runJob(t, r, 1), "running already")
	r.Kill()

	r.Agents.Answer("stella", func(turn rig.Turn) string { return "report of " + turn.ID })
	r.Start()
	office.Await("report of " + first.ID)
	r.AwaitJobRuns("done", 1)
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
	assert.Equal(t, "mails", len(office.Offered()), 1)
}

func TestEachTargetFailsAloneAndIsReportedOnTheOthers(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", rig.Say("first report", "second report"))
	r.WriteJob("schedule: manual", "deliver: [discord:gone, email]")
	r.Start()
	runJob(t, r, 1)
	office.Await("first report")
	office.Await(`did not reach discord:gone: the bot sees no channel "gone"`)

	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	office.Judge(harness.RejectMail(550))
	runJob(t, r, 1)
	r.Hear("Stella", r.General, "second report")
	r.WantNotice("did not reach email", "550")
}

func TestAFailedAgentIsReportedOnceOnEveryTarget(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", harness.Refuse(400))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	runJob(t, r, 1)
	office.Await("The job stella/price-check failed")
	r.WantNotice("The job stella/price-check failed", "400")
}

func TestAHaltKillsAJobsScriptAndResumeReplaysNothing(t *testing.T) {
	r := newRig(t)
	r.Write("scripts/slow.sh", "#!/bin/sh\necho $$ >pid.txt; exec sleep 600")
	r.WriteJob("schedule: every 1h", "deliver: discord:general", "script: slow.sh")
	r.Start().Postern("jobs", "run", harness.JobName)
	r.Until("the script", func() bool { return strings.HasSuffix(r.Read("profiles/stella/pid.txt"), "\n") })
	pid, _ := strconv.Atoi(strings.TrimSpace(r.Read("profiles/stella/pid.txt")))
	r.Say("HALT @Stella")
	r.AwaitJobRuns("halted", 1)
	assert.Equal(t, "the script's process", syscall.Kill(pid, 0), error(syscall.ESRCH))
	assert.Contains(t, runJob(t, r, 1), "halted")
	r.Postern("resume")

	// A HALT typed while Postern is down comes before the slot that it missed.
	r.Stop()
	r.RewindJobs(61 * time.Minute)
	r.Say("HALT all")
	r.Start()
	r.AwaitJobRuns("halted", 2)
	r.Postern("resume")
	r.WantWoken()
	assert.Equal(t, "the last script to start", r.Read("profiles/stella/pid.txt"), fmt.Sprintln(pid))
}

func TestAHaltEndsTheScriptOfAKilledGateway(t *testing.T) {
	r := newRig(t)
	r.Write("scripts/stubborn.sh", "#!/bin/sh\n"+harness.Stubborn)
	r.WriteJob("schedule: manual", "deliver: discord:general", "script: stubborn.sh")
	r.Start().Postern("jobs", "run", harness.JobName)
	pids := r.StubbornPIDs("profiles/stella")
	r.Kill()
	assert.Equal(t, "the script has outlived Postern", harness.AnyAlive(pids), true)
	r.Postern("halt")
	r.Until("the script to end", func() bool { return !harness.AnyAlive(pids) })
}

func TestAJobsScriptActsAsItsProfileForItsStarter(t *testing.T) {
	r := newRig(t)
	r.Set("", "PATH="+filepath.Dir(rig.Binary)+":"+os.Getenv("PATH"))
	r.Set("stella", "DISCORD_ALLOWED_USERS=*")
	r.Write("scripts/act.sh", `#!/bin/sh
exec >printed 2>&1
echo $POSTERN_AGENT_KEY >key
postern resume
echo "@Bob from the script" | postern send --to discord:general
echo Again. | postern jobs add again --schedule "every 1s" --deliver discord:general`)
	r.Script("stella", `[ -e added ] || echo Report. | postern jobs add price-check --schedule manual --deliver discord:general --script act.sh >added; echo Done.`)
	r.Start().Discord.Post(r.Guest, r.General, "@Stella set it up")
	r.Hear("Stella", r.General, "Done.")
	runJob(t, r, 0)
	assert.Contains(t, r.Read("profiles/stella/printed"), "only an operator", "discord:general: sent", "at most every five minutes")
	assert.Equal(t, "the guest's jobs", strings.Count(r.Postern("jobs", "list"), "stella for guest in #general"), 2)
	r.WantWoken()
	assert.Equal(t, "runs", r.Count("job_runs"), 1)

	r.Env = append(r.Env, "POSTERN_AGENT_KEY="+strings.TrimSpace(r.Read("profiles/stella/key")))
	assert.Contains(t, piped(t, r, 1, "", "jobs", "list"), "is void")
}

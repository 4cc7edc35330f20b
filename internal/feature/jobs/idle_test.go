package jobs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// writeScript writes news.sh, which notes each of its runs in the profile's count.txt.
func writeScript(r *harness.Rig, body string) {
	r.Write("scripts/news.sh", "#!/bin/sh\necho ran >>count.txt\n"+body)
}

func writeScriptOnlyJob(r *harness.Rig, deliver, script string) {
	writeScript(r, script)
	r.Write(harness.JobFile, "---\nschedule: manual\ndeliver: "+deliver+"\nscript: news.sh\n---\n")
}

func TestASkippedRunWakesNobodyAndSpendsNothing(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "LOOP_MAX_TURNS_PER_HOUR=1")
	r.Agents.Answer("stella", harness.Say("the report"))
	r.WriteJob("schedule: manual", "deliver: discord:general", "script: news.sh", "skip_if_empty: true")
	writeScript(r, "echo ' '; echo a warning >&2")
	assert.Contains(t, runJob(t, r.Start(), succeeds), "skipped", "printed nothing")
	writeScript(r, `printf 'Looked.\r\n{"wakeAgent": false}\r\n\n'`)
	assert.Contains(t, runJob(t, r, succeeds), "skipped", "wakeAgent")
	assert.Contains(t, harness.Call(r, jobs.AskList, struct{}{}).String(), ", skipped")
	assert.Equal(t, "turns", r.Count("turns"), 0)

	writeScript(r, "echo news")
	assert.Contains(t, runJob(t, r, succeeds), "the report")
	r.WantWoken("stella")
}

func TestIdleJobsThatAreDueTogetherNeedNoBudgetEach(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "LOOP_MAX_TURNS_PER_HOUR=1")
	writeScript(r, "")
	for i := range 5 {
		r.Write(fmt.Sprintf("profiles/stella/jobs/job-%d.md", i), "---\nschedule: every 1h\ndeliver: discord:general\nscript: news.sh\n---\n")
	}
	harness.Call(r.Start(), jobs.AskList, struct{}{})
	r.Stop()
	r.RewindJobs(2 * time.Hour)
	r.Start().AwaitJobRuns("skipped", 5)
}

func TestAFailedScriptIsNotTakenForAnIdleOne(t *testing.T) {
	r := harness.NewParallel(t)
	r.WriteJob("schedule: manual", "deliver: discord:general", "script: news.sh", "skip_if_empty: true")
	r.Start()
	for i, script := range []string{"exit 3", `echo '{"wakeAgent": false}'; exit 3`} {
		writeScript(r, script)
		assert.Contains(t, runJob(t, r, succeeds), "the script failed")
		assert.Contains(t, r.Agents.Turns("stella")[i].New, "exit status 3")
	}
}

func TestSkippedRunsDisplaceNoFailure(t *testing.T) {
	r := harness.NewParallel(t)
	writeScriptOnlyJob(r, "discord:general", "echo half a list; echo the shop is closed; exit 3")
	runJob(t, r.Start(), fails)
	r.WantNotice("price-check failed", "exit status 3", "the shop is closed")
	r.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i+1 FROM n WHERE i < 30)
		INSERT INTO job_runs (job, started, version, state) SELECT job, started-i, version, 'skipped' FROM job_runs, n`)
	writeScript(r, "")
	assert.Contains(t, runJob(t, r, succeeds), "skipped")
	assert.Contains(t, harness.Call(r, jobs.AskHistory, harness.JobName).String(), "exit status 3")
	assert.Equal(t, "runs", r.Count("job_runs"), 21)
	assert.Equal(t, "Stella's posts", len(r.By("Stella", r.General)), 0)
}

func TestAScriptsOutputIsDeliveredOnceAndPingsAndWakesNobody(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Set("stella", "SHOP_API_KEY=a-very-secret-key-1234")
	writeScriptOnlyJob(r, "[discord:general, email]", `echo "@Bob @everyone <@`+r.You.ID+`> **12.50** $SHOP_API_KEY"`)
	assert.Contains(t, runJob(t, r.Start(), succeeds), "discord:general: sent", "email: sent")
	r.Stop()
	r.Exec("UPDATE job_runs SET state = 'running'") // As if Postern had died before the run's end was stored.
	r.Start().AwaitJobRuns("done", 1)
	r.Settle()

	posts := r.By("Stella", r.General)
	assert.Equal(t, "posts", len(posts), 1)
	assert.Contains(t, posts[0].Content, "@Bob @everyone <@"+r.You.ID+"> **12.50**")
	assert.NotContains(t, posts[0].Content+office.Await("12.50").Text, "very-secret")
	assert.Equal(t, "nobody is pinged", posts[0].Pings.None(), true)
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
	r.WantWoken()
}

func TestAScriptOnlyJobMeetsTheHourlyBudgetButNotTheTokenLimit(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "LOOP_MAX_TURNS_PER_HOUR=1", "AGENT_MAX_TOKENS_PER_DAY=100")
	writeScriptOnlyJob(r, "discord:general", "echo news")
	r.Start().Exec("INSERT INTO ledger VALUES ('spent', ?, 'stella', 'stella', '', '', '', 'turn', 100, 0, 0, NULL, 'unknown', 0)", time.Now().UTC().Truncate(24*time.Hour).UnixMilli())
	r.Restart()
	runJob(t, r, succeeds)
	assert.Contains(t, runJob(t, r, fails), "LOOP_MAX_TURNS_PER_HOUR")
	assert.Equal(t, "the script", r.Read("profiles/stella/count.txt"), "ran\n")
}

func TestAHaltEndsAScriptOnlyRun(t *testing.T) {
	r := harness.NewParallel(t)
	writeScriptOnlyJob(r, "discord:general", "echo news; echo $$ >pids; : >began; exec sleep 600")
	harness.Call(r.Start(), jobs.Start, harness.JobName)
	r.Until("the script to begin", func() bool { return r.Exists("profiles/stella/began") })
	r.Halt("stella")
	r.AwaitJobRuns("halted", 1)
	r.AwaitEnd("stella")
	assert.Equal(t, "Stella's posts", len(r.By("Stella", r.General)), 0)
}

func TestAnAgentsScriptOnlyJobKeepsItsStarter(t *testing.T) {
	r := newGuestRig(t)
	writeScript(r, "echo news")
	header := jobs.Header{Schedule: "manual", Deliver: []string{"discord:general"}, Script: "news.sh"}
	assert.Contains(t, told(harness.TryCallAs(r.Start(), r.Actor("stella", r.Guest), jobs.Add, jobs.AddRequest{Name: "price-check", Header: header})), "has no prompt")
	r.WantNotice("has added the job", "news.sh prints")
	runJob(t, r, succeeds)
	assert.Equal(t, "chains of anyone else", r.Count("chains WHERE starter NOT LIKE '%guest%'"), 0)
	r.SetAndReload("stella", "DISCORD_ALLOWED_USERS=")
	assert.Contains(t, runJob(t, r, fails), "Stella does not allow guest")
}

func TestAFreshRunSeesOnlyItsOwnChain(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("@Bob coffee?", "first report", "second report", "hello"))
	r.Agents.Answer("bob", harness.Say("12.50"))
	r.WriteJob("schedule: manual", "deliver: discord:general", "conversation: fresh")
	r.Start().Say("idle chatter")
	r.Settle()
	runJob(t, r, succeeds)
	runJob(t, r, succeeds)
	r.Say("@Stella hi")
	r.Hear("Stella", r.General, "hello")

	turns := r.Agents.Turns("stella")
	assert.Contains(t, turns[1].Prompt, "Check the prices.", "coffee?", "12.50")
	assert.NotContains(t, turns[0].Prompt+turns[1].Prompt+turns[2].Prompt, "idle chatter")
	assert.NotContains(t, turns[2].Prompt, "12.50", "first report")
	assert.Contains(t, turns[3].Prompt, "idle chatter", "second report")
}

func TestAFreshRunLeavesNoSessionAndNoProcess(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("stella")
	r.Write("profiles/stella/agent.sh", strings.Replace(r.Read("profiles/stella/agent.sh"), `*' ping"'*`, `*prices*`, 1))
	r.WriteJob("schedule: manual", "deliver: discord:general", "conversation: fresh")
	r.Start()
	for range 2 {
		assert.Contains(t, runJob(t, r, succeeds), "pong")
		assert.Equal(t, "a process lives", harness.AnyAlive(strings.Fields(r.Read("profiles/stella/pids"))), false)
	}
	assert.Equal(t, "new sessions", strings.Count(r.Read("profiles/stella/heard"), "session/new"), 2)
	assert.Equal(t, "stored sessions", r.Count("route_sessions"), 0)
}

func TestTheChannelsSessionIsToldWhatAJobPostedInItsName(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("stella")
	r.Write("profiles/stella/agent.sh", strings.Replace(r.Read("profiles/stella/agent.sh"), `*' ping"'*)`,
		`*' ping"'*) say pong ;; *12.50*) say "Coffee is dear." ;; *prices*) say "@Bob coffee?" ;; never)`, 1))
	r.Agents.Answer("bob", harness.Say("12.50"))
	ping := func() (prompt string) {
		r.Say("@Stella ping")
		r.Settle()
		heard := r.Read("profiles/stella/heard")
		return heard[strings.LastIndex(heard, "session/prompt"):]
	}
	r.Start()
	ping()

	writeScriptOnlyJob(r, "discord:general", "echo the shop is closed")
	runJob(t, r, succeeds)
	prompt := ping()
	assert.Contains(t, prompt, "the shop is closed")
	assert.NotContains(t, prompt, "pong")

	r.WriteJob("schedule: manual", "deliver: discord:general", "conversation: fresh")
	runJob(t, r, succeeds)
	prompt = ping()
	assert.Contains(t, prompt, "coffee?", "12.50", "Coffee is dear.")
	assert.NotContains(t, prompt, "pong", "the shop is closed")
	assert.NotContains(t, ping(), "pong", "coffee?", "Coffee is dear.")
}

func TestAScriptOnlyJobThatMailsNeedsNoChannel(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Set("stella", "DISCORD_HOME_CHANNEL=", "DISCORD_ALLOWED_CHANNELS=research")
	writeScriptOnlyJob(r, "email", "echo the shop is closed")
	runJob(t, r.Start(), succeeds)
	office.Await("the shop is closed")
}

func TestSlashJobsShowsWhatTheAskerMaySee(t *testing.T) {
	r := newGuestRig(t)
	writeScriptOnlyJob(r, "discord:general", "echo the shop is closed >&2; exit 3")
	r.Write("profiles/bob/jobs/audit.md", "---\nschedule: every 2h\ndeliver: discord:general\n---\nAudit.")
	runJob(t, r.Start(), fails)
	elsewhere := r.Actor("stella", r.You)
	elsewhere.Channel = chat.Channel{}
	addAs(r, elsewhere, "surprise", "manual", "discord:research")

	assert.Contains(t, r.Slash(r.You, "jobs", nil), "bob/audit", "every 2h · next <t:", "surprise", ": failed", "the shop is closed")
	guests := r.Slash(r.Guest, "jobs", nil)
	assert.Contains(t, guests, "stella/price-check", ": failed")
	assert.NotContains(t, guests, "audit", "surprise", "the shop is closed")

	for i := range 80 {
		r.Write(fmt.Sprintf("profiles/bob/jobs/job-%d.md", i), "---\nschedule: every 2h\ndeliver: discord:general\n---\nAudit.")
	}
	harness.Call(r, jobs.AskList, struct{}{})
	assert.Contains(t, r.Slash(r.You, "jobs", nil), "stella/price-check", "more. Give /jobs a name")
	assert.Contains(t, r.Slash(r.You, "jobs", sandbox.Args{"name": "Job-79"}), "bob/job-79")
}

func TestAScriptThatARestartCutsOffIsToldSoAndSoArePeople(t *testing.T) {
	r := harness.NewParallel(t)
	writeScriptOnlyJob(r, "discord:general", `[ "$POSTERN_RERUN" ] || { : >began; exec sleep 600; }; echo "Rerun: $POSTERN_RERUN"`)
	harness.Call(r.Start(), jobs.Start, harness.JobName)
	r.Until("the script to begin", func() bool { return r.Exists("profiles/stella/began") })
	r.Restart()
	r.Hear("Stella", r.General, "Rerun: 1")
	r.WantNotice("its script starts over", "may have taken effect")
}

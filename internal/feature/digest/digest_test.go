package digest_test

import (
	"strings"
	"testing"
	"time"

	"postern/internal/harness"
	"postern/internal/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestAnAnswerIsNoHandOff(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("@Bob count them", "There are 42."))
	r.Agents.Answer("bob", harness.Say("42"))
	r.Start().Say("@Stella how many?")
	r.WantWoken("stella", "bob", "stella")

	text := r.Slash(r.You, "digest", sandbox.Args{"since": "1h"})
	wantParts(t, text, "1 hand-off to Bob")
	if strings.Contains(text, "to Stella") {
		t.Errorf("Bob's answer counts as a hand-off:\n%s", text)
	}
}

func TestTheDigestSaysWhatWaitsAndThenWhatHappened(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "LOOP_MAX_TURNS=2", "SHOP_API_KEY=hunter2-hunter2-hunter2")
	r.Write("profiles/broken/.env", "DISCORD_ALLOW_BOTS=mention\n")
	r.Agents.Answer("stella", harness.Work("@Bob", 10))
	r.Agents.Answer("bob", harness.Work("@Stella", 10))
	r.Agents.Answer("kimmy", harness.Refuse(400))
	r.AddPipeline("exit 3")
	r.Start().Say("@Stella go")
	r.Hear("Postern", r.General, "Held")
	r.Say("@Kimmy go")
	r.Say("@Pipeline run octo/site use hunter2-hunter2-hunter2")
	r.RunResult(1)
	r.Settle()
	r.Halt("kimmy")
	r.Exec("UPDATE ledger SET cost = 500000, source = 'table', estimated = 0 WHERE profile = 'stella'")

	text := r.Slash(r.You, "digest", sandbox.Args{"since": "1h"})
	wantParts(t, text, "Waiting for you", "Halted: Kimmy", "is held in #general by LOOP_MAX_TURNS [open](https://discord.com/channels/", "broken is off",
		"Run 1", "failed", "[open]", "Agents", "Stella: 2 answers in #general; 1 hand-off to Bob", "Failed turns", "Kimmy: ", "400",
		"Cost: at least $1.00", "Stella: $1.00", "Dearest chains", "started by "+r.You.Name)
	if strings.Contains(text, "hunter2") {
		t.Errorf("the digest shows a secret:\n%s", text)
	}
	wantParts(t, r.Slash(r.You, "digest", nil), "Stella: 2 answers")
	if again := r.Slash(r.You, "digest", nil); strings.Contains(again, "answers") || strings.Contains(again, "Run 1") || !strings.Contains(again, "is held") {
		t.Errorf("the next digest should have only what still waits:\n%s", again)
	}
}

func TestTheDigestHasJobsAndCouncils(t *testing.T) {
	r := harness.NewParallel(t)
	r.WriteJob("schedule: every 1s", "deliver: discord:general")
	r.Write("profiles/bob/jobs/odd.md", "---\nschedule: sometimes\n---\nLook.\n")
	r.AddCouncil().Conclude("Shard?")
	r.AwaitJobRuns("done", 2)
	text := r.Slash(r.You, "digest", nil)
	wantParts(t, text, "Job bob/odd: does not load", "Jobs", harness.JobName, " (", "[open]", "Councils", "Shard?”: concluded", "[open]")
	if strings.Contains(text, "Council: ") {
		t.Errorf("a council's calls of its members are no hand-offs:\n%s", text)
	}
}

func TestTheDigestHasAnOpenApprovalAndALimit(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("bob")
	r.Set("stella", "AGENT_MAX_TOKENS_PER_DAY=100")
	r.Start().Stop()
	r.Exec(`INSERT INTO ledger (id, at, profile, route, model, chain, turn, kind, fresh, cached, output, source, estimated)
		VALUES ('1', ?, 'stella', 'stella', '', '', '', 'turn', 200, 0, 0, 'unknown', 0)`, time.Now().UnixMilli())
	r.Start().Say("@Bob ask")
	notice := r.Hear("Postern", r.General, "asks for permission")
	r.Until("the notice's ID to be stored", func() bool { return r.Count("outbox") == 0 })
	wantParts(t, r.Slash(r.You, "digest", nil), "asks for permission in #general", notice.ID, "AGENT_MAX_TOKENS_PER_DAY", "200 tokens", "Cost: unknown")
}

func TestOnlyOperatorsGetTheDigest(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "DISCORD_ALLOWED_USERS="+r.You.ID+","+r.Guest.ID)
	wantParts(t, r.Start().Slash(r.Guest, "digest", nil), "Only an operator")
}

func TestTheDailyDigestIsSentOnceLateAndUnderAHalt(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("tls")
	r.Agents.Answer("stella", harness.Say("Done."))
	r.Set("", "POSTERN_DIGEST="+time.Now().UTC().Add(-time.Hour).Format("15:04 UTC"))
	wantParts(t, r.Start().Status(), "nowhere to go; set POSTERN_ALERTS")
	r.SetAndReload("", "POSTERN_ALERTS=email,discord:general")
	r.Until("both targets have a mark", func() bool { return r.Count("digest_marks WHERE reader != ''") == 2 })
	r.Say("@Stella go")
	r.Hear("Stella", r.General, "Done.")
	r.Settle()
	r.Halt("")
	wantParts(t, r.Slash(r.You, "digest", nil), "Stella: 1 answer") // A look by hand takes nothing from the daily digest.
	wantDigests := func(n int) {
		t.Helper()
		r.Settle()
		mails := 0
		for _, m := range office.Offered() {
			mails += strings.Count(m.Text, "Digest since")
		}
		if posts := strings.Count(strings.Join(r.Lines(r.General), "\n"), "Digest since"); posts != n || mails != n {
			t.Fatalf("there are %d digests in Discord and %d by mail, want %d of each", posts, mails, n)
		}
	}
	wantDigests(0)

	// The first round is a start after the time was missed. The second is one after a crash that lost the marks of the first.
	for range 2 {
		r.Stop()
		r.Exec("UPDATE digest_marks SET handled = 1, covered = 1, day = '' WHERE reader != ''")
		r.Start().Until("both are sent", func() bool { return r.Count("digest_marks WHERE day != ''") == 2 })
		posted, mailed := r.Hear("Postern", r.General, "Stella: 1 answer"), office.Await("Stella: 1 answer")
		wantParts(t, mailed.Header.Get("Subject"), "Postern digest, ", "1 thing waiting for you")
		wantParts(t, mailed.HTML, "<li>Halted: ", `<a href="https://discord.com/channels/`)
		if !posted.Pings.None() {
			t.Error("the digest pings someone")
		}
		wantDigests(1)
	}
	r.Restart()
	wantDigests(1)
	r.WantWoken("stella")
}

func TestTheDigestListsAQuestionUntilItIsAnswered(t *testing.T) {
	r := harness.NewParallel(t)
	r.Agents.Answer("stella", harness.Say("@Bob count the stock", "Thanks."))
	r.Agents.Answer("bob", harness.Say("<@"+r.You.ID+"> which shelf?", "120 boxes"))
	r.Start().Say("@Stella plan the launch")
	question := r.Hear("Bob", r.General, "which shelf?")
	r.Settle()
	wantParts(t, r.Slash(r.You, "digest", nil), "Waiting for you", "Bob has a question for you in #general", "/"+question.ID+")")
	r.Say("The top one", sandbox.ReplyTo(question.ID))
	r.Hear("Stella", r.General, "Thanks.")
	if text := r.Slash(r.You, "digest", nil); strings.Contains(text, "has a question") {
		t.Errorf("the digest lists a question that is answered:\n%s", text)
	}
}

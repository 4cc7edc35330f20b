package test

import (
	"mime"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"postern/breaker"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// piped runs a command with text on standard input, and returns all that it printed.
func piped(t *testing.T, r *rig.Rig, wantCode int, text string, args ...string) string {
	t.Helper()
	cmd := r.Command(args...)
	cmd.Stdin = strings.NewReader(text)
	out, _ := cmd.CombinedOutput()
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		t.Fatalf("postern %s exited with %d, want %d:\n%s", strings.Join(args, " "), code, wantCode, out)
	}
	return string(out)
}

func sendAs(t *testing.T, r *rig.Rig, wantCode int, profile, to, text string, more ...string) string {
	t.Helper()
	return piped(t, r, wantCode, text, append([]string{"send", "--profile", profile, "--to", to}, more...)...)
}

func TestOneAccountMailsForEveryProfileUnderItsName(t *testing.T) {
	for _, security := range []string{"starttls", "tls"} {
		t.Run(security, func(t *testing.T) {
			r := newRig(t)
			office := r.AddPostOffice(security)
			r.Set("bob", `AGENT_NAME=Böb "B", Jr`)
			r.Start()
			assert.Equal(t, "output", sendAs(t, r, 0, "stella", "email", "| a | b |\n|---|---|\n| 1 | **2** |\n.\nend", "--subject", "Prices: 5 €"), "email: sent\n")
			sendAs(t, r, 0, "bob", "email", "from Bob")

			m := office.Await("| 1 | **2** |\n.\nend")
			subject, _ := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
			assert.Equal(t, "envelope", m.Login+" "+m.To+" "+subject, rig.MailAddress+" "+rig.HomeAddress+" Prices: 5 €")
			assert.Equal(t, "From", m.Header.Get("From"), `"Stella" <agents@example.com>`)
			assert.Contains(t, m.HTML, "<td><strong>2</strong></td>")
			from, err := office.Await("from Bob").Header.AddressList("From")
			if err != nil || len(from) != 1 || from[0].Name != `Böb "B", Jr` {
				t.Errorf("From: %v, %v", from, err)
			}
		})
	}
}

func TestAnAgentsTextBecomesNoHeaderAndNoMarkup(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	sendAs(t, r, 0, "stella", "email", "Bcc: other@example.com\n\n<script>x()</script>", "--subject", "Hi\r\nBcc: other@example.com")
	m := office.Await("<script>")
	assert.Equal(t, "recipients", m.To+m.Header.Get("Bcc"), rig.HomeAddress)
	assert.Equal(t, "subject", m.Header.Get("Subject"), "Hi Bcc: other@example.com")
	assert.Contains(t, m.HTML, "&lt;script&gt;x()")
}

func TestAnAlertIsMailedWhileDiscordIsNotHeard(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "POSTERN_ALERTS=discord:research,email")
	r.Agents.Answer("kimmy", nil)
	r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/gateway/bot", Answer: sandbox.HangUp()})
	r.Launch()
	office.Await("kimmy is down")
	assert.Equal(t, "connected", r.Metric("postern_discord_connected"), 0)
}

func TestMailGoesOnlyToAllowedAddresses(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("stella", "EMAIL_ALLOWED_RECIPIENTS=a@example.com, Team@Example.com")
	r.Start()
	out := sendAs(t, r, 1, "stella", "email:other@example.com,email:team@example.com", "hello")
	assert.Contains(t, out, "email:other@example.com: failed", "EMAIL_ALLOWED_RECIPIENTS", "email:team@example.com: sent")
	sendAs(t, r, 1, "bob", "email:team@example.com", "hello")
	assert.Equal(t, "mails", len(office.Offered()), 1)
}

func TestAProfileWithItsOwnAddressIsToldWhyItHasNoPassword(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("bob", "EMAIL_ADDRESS=bob@example.com")
	assert.Contains(t, sendAs(t, r, 1, "bob", "email", "hello"), "EMAIL_PASSWORD is not set in profiles/bob/.env", "sets its own EMAIL_ADDRESS")
	assert.Equal(t, "logins", office.Logins(), 0)
}

func TestAServerThatIsNotTrustedGetsNoPassword(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Env = nil
	assert.Contains(t, sendAs(t, r, 1, "stella", "email", "hello"), "certificate", "EMAIL_SMTP_HOST")
	assert.Equal(t, "logins", office.Logins(), 0)
}

func TestARefusedMailIsReportedAndNotSentAgain(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(554))
	r.Start()
	assert.Contains(t, sendAs(t, r, 1, "stella", "email", "hello"), "refuses the mail", "554", "Not today")
	r.Settle()
	assert.Equal(t, "attempts", len(office.Offered()), 1)
}

func TestAMailOutlivesAnOutageAndACrashUnderOneMessageID(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(451))
	r.Start()
	assert.Contains(t, sendAs(t, r, 0, "stella", "email", "hello"), "email: queued", "451", "keeps trying")
	r.Kill()
	office.Judge(nil)
	r.Start()
	taken, first := office.Await("hello"), office.Offered()[0]
	for _, name := range []string{"Message-ID", "Date"} {
		if got := taken.Header.Get(name); got == "" || got != first.Header.Get(name) {
			t.Errorf("%s was %q, and then %q", name, first.Header.Get(name), got)
		}
	}
	r.Settle()
	assert.Equal(t, "sent statements", r.Count("turns WHERE state = 'replied'"), 1)
}

func TestAServerThatHangsUpIsSparedUntilTheSettingsChange(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	working := regexp.MustCompile(`EMAIL_SMTP_PORT=\d+`).FindString(r.Read(".env"))
	broken, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	defer broken.Close()
	var calls atomic.Int32
	go func() {
		for conn, err := broken.Accept(); err == nil; conn, err = broken.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(broken.Addr().String())
	r.Set("", "EMAIL_SMTP_PORT="+port)
	r.Start()
	for _, text := range []string{"one", "two", "three", "four"} {
		assert.Contains(t, sendAs(t, r, 0, "stella", "email", text), "queued", "does not answer")
	}
	assert.Equal(t, "connections", calls.Load(), 3)
	r.Set("", working)
	office.Await("one")
	office.Await("four")
}

func TestAPasswordEditedWhileRunningApplies(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.SetPassword("the new password")
	r.Start()
	out := sendAs(t, r, 1, "stella", "email", "too early")
	assert.Contains(t, out, "refuses the login", "EMAIL_PASSWORD in .env:")
	r.SetAndReload("", "EMAIL_PASSWORD=the new password")
	sendAs(t, r, 0, "stella", "email", "in time")
	r.Settle()
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.NotContains(t, out+r.Log(), rig.MailPassword, "the new password")
}

func TestTheDoctorLogsInToEachAccountOnce(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("bob", "EMAIL_ADDRESS=bob@example.com", "EMAIL_PASSWORD=not the password")
	assert.Contains(t, piped(t, r, 1, "", "doctor", "--no-prompts"), "lets agents@example.com in", "refuses the login of bob@example.com")
	assert.Equal(t, "logins", office.Logins(), 2)
}

func TestAHaltDropsAQueuedMailAndRefusesTheNext(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(451))
	r.Start()
	sendAs(t, r, 0, "stella", "email", "queued")
	r.Postern("halt", "stella")
	assert.Equal(t, "unsent", r.Count("outbox"), 0)
	office.Judge(nil)
	assert.Contains(t, sendAs(t, r, 1, "stella", "email", "refused"), "halted")
	sendAs(t, r, 0, "bob", "email", "Bob is not halted")
	r.Stop()
	assert.Contains(t, sendAs(t, r, 1, "stella", "email", "refused without a gateway too"), "halted")
}

func TestSendPostsAsTheProfileWithinTheHourlyBudget(t *testing.T) {
	r := newRig(t)
	r.Set("stella", "DISCORD_HOME_CHANNEL=general", "LOOP_MAX_TURNS_PER_HOUR=3", "DISCORD_IGNORED_CHANNELS=research")
	sendAs(t, r, 0, "stella", "discord:"+r.General, "before the start")
	r.Start()
	r.Hear("Stella", r.General, "before the start")
	assert.Contains(t, sendAs(t, r, 1, "stella", "discord:research", "no"), "DISCORD_IGNORED_CHANNELS")
	assert.Contains(t, sendAs(t, r, 1, "stella", "discord:nowhere", "no"), `sees no channel "nowhere"`)
	assert.Contains(t, sendAs(t, r, 1, "stella", "discord", "no", "--turn", "made-up"), "there is no turn")
	sendAs(t, r, 0, "stella", "discord", "at home")
	sendAs(t, r, 0, "stella", "discord:#general", "@Bob look")
	assert.Contains(t, sendAs(t, r, 1, "stella", "discord", "one too many"), "LOOP_MAX_TURNS_PER_HOUR")
	r.WantLines(r.General, "Stella: before the start", "Stella: at home", "Stella: @Bob look")
	r.WantWoken("bob")
}

func TestWhatAnAgentSendsInATurnSpendsItsChainsBudget(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Script("stella", "cat >prompt.txt; for n in 1 2 3; do echo mail $n | "+rig.Binary+" send --profile stella --to email 2>&1; done; true")
	r.Set("stella", "LOOP_MAX_TURNS=2", "AGENT_TOOLS_HINT=true")
	r.Start()
	r.Say("@Stella write to me")
	r.Hear("Stella", r.General, "the chain has used its budget")
	r.Say("@Bob hello")
	r.WantWoken("bob")
	assert.Equal(t, "mails", len(office.Offered()), 2)
	assert.Contains(t, r.Read(filepath.Join("profiles", "stella", "prompt.txt")), "postern send --profile stella --to email", "postern jobs add stella/", "TURN is now ")
	assert.NotContains(t, r.Agents.Turns("bob")[0].Prompt, "postern send")
}

func TestAlertsTellOfTripsHaltsFailedReloadsAndProfilesGoingDown(t *testing.T) {
	r := newRig(t)
	office, ops := r.AddPostOffice("starttls"), r.Discord.Channel("research")
	r.Set("", "POSTERN_ALERTS=email, discord:research", "LOOP_MAX_TURNS=1")
	r.Script("kimmy", "echo logged out >&2; exit 1")
	r.Agents.Answer("stella", rig.Say("@Bob one", "@Bob three"))
	r.Agents.Answer("bob", rig.Say("@Stella two"))
	r.Start()
	told := func(text string) {
		t.Helper()
		assert.Equal(t, "From", office.Await(text).Header.Get("From"), `"Postern" <agents@example.com>`)
		r.Hear("Postern", ops, text)
	}
	for range breaker.CircuitFailures {
		r.Say("@Kimmy hello")
		r.Settle()
	}
	told("kimmy is down")
	r.Say("@Stella begin")
	told("Held Stella and Bob")
	r.Set("bob", "DISCORD_ALLOW_BOTS=sometimes")
	told("profiles/bob/.env:2")
	for range 5 {
		r.Postern("halt", "kimmy")
	}
	r.Postern("halt")
	told("Halted everything")
	r.Settle()
	assert.Equal(t, "alerts", len(office.Offered()), 5)
}

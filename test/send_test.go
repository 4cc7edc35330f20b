package test

import (
	"mime"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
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
	t.Parallel()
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

func TestAServerThatIsNotTrustedGetsNoPassword(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Env = nil
	assert.Contains(t, sendAs(t, r, 1, "stella", "email", "hello"), "certificate", "EMAIL_SMTP_HOST")
	assert.Equal(t, "logins", office.Logins(), 0)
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

func TestTheDoctorLogsInToEachAccountOnce(t *testing.T) {
	r := newRig(t)
	office := r.AddPostOffice("starttls")
	r.Set("bob", "EMAIL_ADDRESS=bob@example.com", "EMAIL_PASSWORD=not the password")
	assert.Contains(t, piped(t, r, 1, "", "doctor", "--no-prompts"), "lets agents@example.com in", "refuses the login of bob@example.com")
	assert.Equal(t, "logins", office.Logins(), 2)
}

func TestSendPostsAsTheProfileWithinTheHourlyBudget(t *testing.T) {
	r := newRig(t)
	r.Set("", noReports)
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

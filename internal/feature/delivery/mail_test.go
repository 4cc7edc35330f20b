package delivery_test

import (
	"net"
	"regexp"
	"sync/atomic"
	"testing"

	"postern/breaker"
	"postern/internal/feature/delivery"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/internal/work"
)

const accepted, refused = true, false

// mailAs is `postern send --to email`. It checks whether the mail was accepted, and returns the report.
func mailAs(t *testing.T, r *harness.Rig, wantAccepted bool, request delivery.Request) string {
	t.Helper()
	var err error
	request.To, err = work.ParseTargets([]string{"email"})
	assert.NoError(t, err)
	result := harness.Call(r, delivery.Send, request)
	if result.Has(work.Failed) == wantAccepted {
		t.Fatalf("accepted: %v, want %v:\n%s", !wantAccepted, wantAccepted, result)
	}
	return result.String()
}

func TestAnAgentsTextBecomesNoHeaderAndNoMarkup(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	mailAs(t, r, accepted, delivery.Request{Profile: "stella", Text: "Bcc: other@example.com\n\n<script>x()</script>", Subject: "Hi\r\nBcc: other@example.com"})
	m := office.Await("<script>")
	assert.Equal(t, "recipients", m.To+m.Header.Get("Bcc"), harness.HomeAddress)
	assert.Equal(t, "subject", m.Header.Get("Subject"), "Hi Bcc: other@example.com")
	assert.Contains(t, m.HTML, "&lt;script&gt;x()")
}

func TestAnAlertIsMailedWhileDiscordIsNotHeard(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Set("", "POSTERN_ALERTS=discord:research,email")
	r.Agents.Answer("kimmy", nil)
	r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/gateway/bot", Answer: sandbox.HangUp()})
	r.Launch()
	office.Await("kimmy is down")
	assert.Equal(t, "connected", r.Metric("postern_discord_connected"), 0)
}

func TestAProfileWithItsOwnAddressIsToldWhyItHasNoPassword(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	r.Set("bob", "EMAIL_ADDRESS=bob@example.com")
	assert.Contains(t, mailAs(t, r, refused, delivery.Request{Profile: "bob", Text: "hello"}), "EMAIL_PASSWORD is not set in profiles/bob/.env", "sets its own EMAIL_ADDRESS")
	assert.Equal(t, "logins", office.Logins(), 0)
}

func TestARefusedMailIsReportedAndNotSentAgain(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(554))
	r.Start()
	assert.Contains(t, mailAs(t, r, refused, delivery.Request{Profile: "stella", Text: "hello"}), "refuses the mail", "554", "Not today")
	r.Settle()
	assert.Equal(t, "attempts", len(office.Offered()), 1)
}

func TestAServerThatHangsUpIsSparedUntilTheSettingsChange(t *testing.T) {
	r := harness.NewParallel(t)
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
		assert.Contains(t, mailAs(t, r, accepted, delivery.Request{Profile: "stella", Text: text}), "queued", "does not answer")
	}
	assert.Equal(t, "connections", calls.Load(), 3)
	r.Set("", working)
	office.Await("one")
	office.Await("four")
}

func TestAPasswordEditedWhileRunningApplies(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	office.SetPassword("the new password")
	r.Start()
	out := mailAs(t, r, refused, delivery.Request{Profile: "stella", Text: "too early"})
	assert.Contains(t, out, "refuses the login", "EMAIL_PASSWORD in .env:")
	r.SetAndReload("", "EMAIL_PASSWORD=the new password")
	mailAs(t, r, accepted, delivery.Request{Profile: "stella", Text: "in time"})
	r.Settle()
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.NotContains(t, out+r.Log(), harness.MailPassword, "the new password")
}

func TestAHaltDropsAQueuedMailAndRefusesTheNext(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	office.Judge(harness.RejectMail(451))
	r.Start()
	mailAs(t, r, accepted, delivery.Request{Profile: "stella", Text: "queued"})
	r.Halt("stella")
	assert.Equal(t, "unsent", r.Count("outbox"), 0)
	office.Judge(nil)
	assert.Contains(t, mailAs(t, r, refused, delivery.Request{Profile: "stella", Text: "refused"}), "halted")
	mailAs(t, r, accepted, delivery.Request{Profile: "bob", Text: "Bob is not halted"})
	r.Stop()
	assert.Contains(t, mailAs(t, r, refused, delivery.Request{Profile: "stella", Text: "refused without a gateway too"}), "halted")
}

func TestAlertsTellOfTripsHaltsFailedReloadsAndProfilesGoingDown(t *testing.T) {
	r := harness.NewParallel(t)
	office, ops := r.AddPostOffice("starttls"), r.Discord.Channel("research")
	r.Set("", "POSTERN_ALERTS=email, discord:research", "LOOP_MAX_TURNS=1")
	r.Script("kimmy", "echo logged out >&2; exit 1")
	r.Agents.Answer("stella", harness.Say("@Bob one", "@Bob three"))
	r.Agents.Answer("bob", harness.Say("@Stella two"))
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
		r.Halt("kimmy")
	}
	r.Halt("")
	told("Halted everything")
	r.Settle()
	assert.Equal(t, "alerts", len(office.Offered()), 5)
}

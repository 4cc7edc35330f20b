package delivery_test

import (
	"strings"
	"testing"

	"github.com/emersion/go-smtp"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/mail"
	"postern/internal/setting"
	"postern/profiles"
)

// tryLogin logs in as the doctor does, and returns the error's text.
func tryLogin(t *testing.T, r *harness.Rig) string {
	if _, err := mail.Try(t.Context(), rootSettings(t, r)); err != nil {
		return err.Error()
	}
	return ""
}

func rootSettings(t *testing.T, r *harness.Rig) *setting.Scope {
	set, err := profiles.Load(r.Home, []string{"PATH=/usr/bin:/bin"}, nil)
	assert.NoError(t, err)
	return set.Settings
}

func TestAMailWaitsWhilePasswordsAreRetiredAndGoesByOAuth(t *testing.T) {
	for name, refusal := range map[string]*smtp.SMTPError{
		"535": {Code: 535, EnhancedCode: smtp.EnhancedCode{5, 7, 139}, Message: "Authentication unsuccessful, basic authentication is disabled."},
		"550": {Code: 550, EnhancedCode: smtp.EnhancedCode{5, 7, 30}, Message: "Basic authentication is not supported for Client Submission."},
	} {
		for _, when := range []string{"at the login", "at the mail"} {
			t.Run(name+" "+when, func(t *testing.T) {
				r := harness.NewParallel(t)
				office := r.AddPostOffice("starttls")
				if when == "at the login" {
					office.RefusePasswords(refusal)
				} else {
					office.Judge(func(harness.Mail) error { return refusal })
				}
				r.Set("", "POSTERN_ALERTS=email")
				r.Start().Say("HALT")
				r.Until("the cause", func() bool { return strings.Contains(r.Log(), "no longer takes this password") })
				assert.Contains(t, r.Log(), "EMAIL_OAUTH_COMMAND")

				office.Judge(nil)
				r.SetAndReload("", "EMAIL_OAUTH_COMMAND=echo "+harness.MailToken)
				assert.Equal(t, "the login", office.Await("Halted").Login, harness.MailAddress)
			})
		}
	}
}

func TestWhatIsWrongWithATokenCommandIsNamed(t *testing.T) {
	for command, want := range map[string]string{
		"echo " + harness.MailToken:             "",
		"echo an-expired-token":                 "check EMAIL_OAUTH_COMMAND",
		`echo '{"access_token": "secret-one"}'`: "must print the access token alone",
		"true":                                  "must print the access token alone",
		"sh -c 'echo log in first >&2; exit 3'": "log in first",
		"no-such-program":                       "no-such-program",
	} {
		r := harness.New(t)
		r.AddPostOffice("starttls")
		r.Set("", "EMAIL_PASSWORD=", "EMAIL_OAUTH_COMMAND="+command)
		got := tryLogin(t, r)
		if !strings.Contains(got, want) || (got == "") != (want == "") || strings.Contains(got, "secret-one") {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestATokenGoesUnencryptedToThisMachineOnly(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "EMAIL_ADDRESS=a@example.com", "EMAIL_SMTP_HOST=smtp.example.com", "EMAIL_SMTP_SECURITY=none", "EMAIL_OAUTH_COMMAND=true")
	if err := mail.Check(rootSettings(t, r)); err == nil || !strings.Contains(err.Error(), "unencrypted") {
		t.Errorf("got %v", err)
	}
}

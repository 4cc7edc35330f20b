package mail

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"slices"
	"strings"

	"postern/internal/secret"
	"postern/internal/setting"
)

// A security is how the connection to a mail server is protected.
type security string

const (
	startTLS    security = "starttls"
	implicitTLS security = "tls"
	unprotected security = "none"
)

// implicitTLSPort is the port on which a server speaks TLS from the start.
const implicitTLSPort = 465

var (
	keyAddress = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "EMAIL_ADDRESS",
		Help: "The address that mail is sent from",
	})
	keyUsername = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "EMAIL_USERNAME", BoundTo: setting.MailAccountKeys,
		Help: "The mail login. Unset, `EMAIL_ADDRESS`",
	})
	keyPassword = setting.Declare(setting.Keys, setting.Password(), setting.Spec{
		Name: "EMAIL_PASSWORD", BoundTo: setting.MailAccountKeys, Secret: true,
		Help: "The mail password",
	})
	keyHost = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "EMAIL_SMTP_HOST",
		Help: "The server that sends mail",
	})
	keyPort = setting.Declare(setting.Keys, setting.Int(1, 65535), setting.Spec{
		Name: "EMAIL_SMTP_PORT", Default: "587",
		Help: "The SMTP port",
	})
	keySecurity = setting.Declare(setting.Keys, setting.Choice(startTLS, implicitTLS, unprotected), setting.Spec{
		Name: "EMAIL_SMTP_SECURITY",
		Help: "`starttls`, `tls` or `none`. Unset, `tls` on port 465 and otherwise `starttls`",
	})
	keyHome = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "EMAIL_HOME_ADDRESS", Policy: true,
		Help: "The address that the delivery target `email` means",
	})
	keyRecipients = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "EMAIL_ALLOWED_RECIPIENTS", Policy: true,
		Help: "Other addresses that may be written to",
	})

	// Only child processes read these.
	_ = setting.Declare(setting.Keys, setting.Text(), setting.Spec{Name: "EMAIL_IMAP_HOST", Help: "The IMAP server, for child processes only"})
	_ = setting.Declare(setting.Keys, setting.Text(), setting.Spec{Name: "EMAIL_IMAP_PORT", Help: "The IMAP port"})
)

// An account is all that it takes to hand a mail to a server.
type account struct {
	from     string
	username string
	password secret.Value
	oauth    string // EMAIL_OAUTH_COMMAND as written. If it is set, the password is not used.
	host     string
	port     int
	security security
}

// Check reports what the settings lack for sending mail. It asks no server.
func Check(s *setting.Scope) error {
	_, err := accountOf(s)
	return err
}

// Wanted reports whether the settings begin to describe an account.
func Wanted(s *setting.Scope) bool { return keyAddress.Get(s) != "" || keyHost.Get(s) != "" }

// SameAccount reports whether two profiles log in alike, or lack the same.
func SameAccount(s, other *setting.Scope) bool {
	a, _ := accountOf(s) // What is incomplete can be compared too.
	b, _ := accountOf(other)
	return a == b
}

func accountOf(s *setting.Scope) (a account, err error) {
	if a.from, err = addressIn(s, keyAddress); err != nil {
		return a, err
	}
	a.username, a.password = cmp.Or(keyUsername.Get(s), a.from), keyPassword.Get(s)
	a.oauth = s.Lookup(keyOAuthCommand.Name).Text
	a.host, a.port, a.security = keyHost.Get(s), keyPort.Get(s), cmp.Or(keySecurity.Get(s), startTLS)
	if keySecurity.Get(s) == "" && a.port == implicitTLSPort {
		a.security = implicitTLS
	}
	switch {
	case a.host == "":
		return a, s.Missing(keyHost.Name)
	case strings.ContainsAny(a.host, "/@ ") || strings.Count(a.host, ":") == 1:
		return a, s.Lookup(keyHost.Name).Refuse(errors.New("use a bare name, such as smtp.example.com; the port goes in EMAIL_SMTP_PORT"))
	case a.oauth != "" && a.security == unprotected && a.host != "localhost" && !net.ParseIP(a.host).IsLoopback():
		return a, s.Lookup(keySecurity.Name).Refuse(errors.New("a token goes unencrypted to this machine only; use starttls or tls"))
	case a.password == "" && a.oauth == "" && a.security != unprotected: // A relay on the same machine may ask for none.
		return a, s.Missing(keyPassword.Name)
	}
	return a, nil
}

func addressIn(s *setting.Scope, key setting.Key[string]) (string, error) {
	if key.Get(s) == "" {
		return "", s.Missing(key.Name)
	}
	address, err := netmail.ParseAddress(key.Get(s))
	if err != nil {
		return "", s.Lookup(key.Name).Refuse(errors.New("use one address, such as name@example.com"))
	}
	return address.Address, nil
}

// Recipient returns the address that a mail for to goes to, if the settings
// allow it. An empty one stands for EMAIL_HOME_ADDRESS.
func Recipient(s *setting.Scope, to string) (string, error) {
	home, err := addressIn(s, keyHome)
	if to == "" {
		return home, err
	}
	isTo := func(allowed string) bool { return strings.EqualFold(strings.Trim(allowed, "<>"), to) }
	if isTo(home) || slices.ContainsFunc(setting.Items(keyRecipients.Get(s)), isTo) {
		return to, nil
	}
	return "", fmt.Errorf("%s may not be written to: it is not %s, and not among %s", to, keyHome.Name, keyRecipients.Name)
}

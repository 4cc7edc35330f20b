package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strconv"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"postern/internal/chat"
	"postern/internal/setting"
)

const (
	// smtpTimeout is how long a server gets to let Postern in, and again to take the mail.
	smtpTimeout = 30 * time.Second
	// SMTP's replies are final from codeFinal on.
	codeFinal     = 500
	codeLogInHere = 530
)

var errLogin = errors.New("refuses the login")

// Try logs in to the server that the settings name, sends nothing, and says what worked.
func Try(ctx context.Context, s *setting.Scope) (string, error) {
	a, err := accountOf(s)
	if err == nil {
		err = classify(a.session(ctx, s, func(*gomail.Client) error { return nil }), a, s)
		if _, hasRemedy := errors.AsType[misconfigured](err); err != nil && !hasRemedy {
			err = fmt.Errorf("%w; check %s, %s and the network", err, keyHost.Name, keyPort.Name)
		}
	}
	return fmt.Sprintf("%s (%s) lets %s in", a.server(), a.security, a.username), err
}

// session runs fn once it has logged in. It hangs up when ctx ends.
func (a account) session(ctx context.Context, s *setting.Scope, fn func(*gomail.Client) error) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp() // go-mail leaves the connection open after a failed handshake.
	policy := gomail.NoTLS
	if a.security == startTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithTLSPolicy(policy), gomail.WithTimeout(smtpTimeout), gomail.WithoutNoop(), gomail.WithoutRset(),
		gomail.WithDialContextFunc(func(dialing context.Context, _, _ string) (net.Conn, error) {
			conn, err := a.dial(dialing)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		}),
	}
	if a.oauth != "" {
		token, err := fetchToken(ctx, s)
		if err != nil {
			return err
		}
		options = append(options, gomail.WithUsername(a.username), gomail.WithPassword(token.Reveal()), gomail.WithSMTPAuth(gomail.SMTPAuthXOAUTH2))
	} else if a.password != "" {
		options = append(options, gomail.WithUsername(a.username), gomail.WithPassword(a.password.Reveal()),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin))
	}
	client, err := gomail.NewClient(a.host, options...)
	if err == nil {
		err = client.DialWithContext(ctx)
	}
	if err != nil {
		return err
	}
	defer client.Close() // A mail that was taken is sent, however the server says goodbye.
	return fn(client)
}

func (a account) dial(ctx context.Context) (net.Conn, error) {
	if a.security == implicitTLS {
		return new(tls.Dialer).DialContext(ctx, "tcp", a.server())
	}
	return new(net.Dialer).DialContext(ctx, "tcp", a.server())
}

func (a account) server() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// classify sorts a failure into a refusal, a fault in the settings or an outage.
func classify(err error, a account, s *setting.Scope) error {
	if _, known := errors.AsType[misconfigured](err); err == nil || known {
		return err
	}
	login := keyPassword.Name
	if a.oauth != "" {
		login = keyOAuthCommand.Name
	} else if passwordsRetired.MatchString(err.Error()) {
		return misconfigured{fmt.Errorf("%s %w, since it no longer takes this password: set %s to a program that prints an OAuth token, or use an app password where there are any (%w)",
			a.server(), errLogin, keyOAuthCommand.Name, err)}
	}
	if failure, ok := errors.AsType[*gomail.SendError](err); ok {
		switch code := failure.ErrorCode(); {
		case code == codeLogInHere && a.password == "" && a.oauth == "":
			return misconfigured{fmt.Errorf("%s asks for a login, and %w", a.server(), s.Missing(keyPassword.Name))}
		case code == codeLogInHere: // It offered no login that Postern knows, so none was tried.
			return misconfigured{fmt.Errorf("%s wants encryption, or a login other than PLAIN and LOGIN (%w); check %s and %s",
				a.server(), failure, keyPort.Name, keySecurity.Name)}
		case code >= codeFinal:
			return &chat.Refusal{Reason: fmt.Sprintf("%s refuses the mail: %v", a.server(), failure)}
		}
		return fmt.Errorf("%s does not take the mail now: %w", a.server(), failure)
	}
	reply, replied := errors.AsType[*textproto.Error](err)
	_, broken := errors.AsType[net.Error](err)
	switch {
	case replied && reply.Code < codeFinal:
		return fmt.Errorf("%s does not take mail now: %w", a.server(), reply)
	case replied && reply.Code/10 == codeLogInHere/10:
		return misconfigured{fmt.Errorf("%s %w of %s (%w); check %s in %s",
			a.server(), errLogin, a.username, reply, login, s.Lookup(login).Place())}
	case broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s does not answer (%s=%s): %w", a.server(), keySecurity.Name, a.security, err)
	case errors.Is(err, gomail.ErrXOauth2AuthNotSupported):
		return misconfigured{fmt.Errorf("%s does not offer XOAUTH2; use %s in place of %s", a.server(), keyPassword.Name, login)}
	case errors.Is(err, smtp.ErrUnencrypted):
		return misconfigured{fmt.Errorf("a password goes unencrypted to this machine only; set %s to starttls or tls", keySecurity.Name)}
	}
	return misconfigured{fmt.Errorf("%s: %w; check %s, %s and %s", a.server(), err, keyHost.Name, keyPort.Name, keySecurity.Name)}
}

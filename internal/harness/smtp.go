package harness

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"io"
	stdlog "log"
	"mime"
	"mime/multipart"
	"net"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"postern/internal/harness/assert"
)

// The account and the operator's address that AddPostOffice writes into the home.
const (
	MailAddress  = "agents@example.com"
	MailPassword = "pa$SWORD1x of the account"
	MailToken    = "ya29.a-token-of-the-account"
	HomeAddress  = "you@example.com"
)

// A PostOffice is an SMTP server that takes mail only over TLS, after a login.
type PostOffice struct {
	rig *Rig

	mu       sync.Mutex
	password string
	retired  error // If set, the answer to every password.
	verdict  func(Mail) error
	mail     []Mail
	logins   int
}

// A Mail is one that was offered to a PostOffice.
type Mail struct {
	Login, To  string
	Header     mail.Header
	Text, HTML string
	Files      map[string]string // By name.
	Taken      bool
}

// mailCertificates borrows httptest's certificate, which is for 127.0.0.1.
var mailCertificates = sync.OnceValue(func() []tls.Certificate {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return server.TLS.Certificates
})

// mailRoots returns the contents of an SSL_CERT_FILE that makes Postern trust the mail server.
func mailRoots() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mailCertificates()[0].Certificate[0]})
}

// AddPostOffice starts a mail server, and makes it the root's. security is starttls or tls.
func (r *Rig) AddPostOffice(security string) *PostOffice {
	r.t.Helper()
	r.Env = append(r.Env, "SSL_CERT_FILE="+r.Write("roots.pem", string(mailRoots())))

	o := &PostOffice{rig: r, password: MailPassword}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &smtpSession{server: o}, nil }))
	server.TLSConfig, server.ErrorLog = &tls.Config{Certificates: mailCertificates()}, stdlog.New(io.Discard, "", 0)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(r.t, err)
	if security == "tls" {
		l = tls.NewListener(l, server.TLSConfig)
	}
	go func() { _ = server.Serve(l) }()
	r.t.Cleanup(func() { _ = server.Close() })

	_, port, _ := net.SplitHostPort(l.Addr().String())
	r.Set("", "EMAIL_ADDRESS="+MailAddress, "EMAIL_PASSWORD="+MailPassword, "EMAIL_HOME_ADDRESS="+HomeAddress,
		"EMAIL_SMTP_HOST=127.0.0.1", "EMAIL_SMTP_PORT="+port)
	if security == "tls" {
		r.Set("", "EMAIL_SMTP_SECURITY=tls")
	}
	return o
}

// SetPassword changes the one password that the server knows.
func (o *PostOffice) SetPassword(password string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.password = password
}

// RefusePasswords has the server answer every password with an error, and take only MailToken.
func (o *PostOffice) RefusePasswords(answer error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retired = answer
}

// Judge sets what answers each mail. With nil, all are taken.
func (o *PostOffice) Judge(verdict func(Mail) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.verdict = verdict
}

// Logins counts the attempts to log in.
func (o *PostOffice) Logins() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.logins
}

// Offered returns every mail so far, taken or not.
func (o *PostOffice) Offered() []Mail {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.mail)
}

// Await waits for a mail to be taken that holds text, and returns the first.
func (o *PostOffice) Await(text string) (found Mail) {
	o.rig.t.Helper()
	o.rig.Until("a mail that says "+text, func() bool {
		return slices.ContainsFunc(o.Offered(), func(m Mail) bool { found = m; return m.Taken && strings.Contains(m.Text, text) })
	})
	return found
}

// A smtpSession is one connection's session.
type smtpSession struct {
	server    *PostOffice
	login, to string
}

func (v *smtpSession) AuthMechanisms() []string { return []string{sasl.Plain, "XOAUTH2"} }
func (v *smtpSession) Reset()                   { v.to = "" }
func (v *smtpSession) Logout() error            { return nil }

func (v *smtpSession) Auth(mechanism string) (sasl.Server, error) {
	if mechanism != sasl.Plain {
		return xoauth2{v}, nil
	}
	return sasl.NewPlainServer(func(_, login, password string) error {
		v.server.mu.Lock()
		defer v.server.mu.Unlock()
		if v.server.logins++; v.server.retired != nil {
			return v.server.retired
		} else if password != v.server.password {
			return smtp.ErrAuthFailed
		}
		v.login = login
		return nil
	}), nil
}

// xoauth2 is the server's side of a login by token.
type xoauth2 struct{ *smtpSession }

func (x xoauth2) Next(response []byte) (challenge []byte, done bool, _ error) {
	login, valid := strings.CutSuffix(strings.TrimPrefix(string(response), "user="), "\x01auth=Bearer "+MailToken+"\x01\x01")
	if !valid {
		return nil, true, smtp.ErrAuthFailed
	}
	x.login = login
	return nil, true, nil
}

func (v *smtpSession) Mail(string, *smtp.MailOptions) error {
	if v.login == "" {
		return &smtp.SMTPError{Code: 530, Message: "Log in first"}
	}
	return nil
}

func (v *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	v.to = strings.TrimSpace(v.to + " " + to)
	return nil
}

func (v *smtpSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	m := Mail{Login: v.login, To: v.to, Header: message.Header, Files: map[string]string{}}
	if err := m.readParts(m.Header.Get("Content-Type"), message.Body); err != nil {
		return err
	}
	v.server.mu.Lock()
	defer v.server.mu.Unlock()
	if v.server.verdict != nil {
		err = v.server.verdict(m)
	}
	m.Taken = err == nil
	v.server.mail = append(v.server.mail, m)
	return err
}

// readParts fills in the text, the HTML and the files from a body of several parts.
func (m *Mail) readParts(contentType string, body io.Reader) error {
	_, params, _ := mime.ParseMediaType(contentType) // Without a boundary, NextPart fails.
	for parts := multipart.NewReader(body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a part that was cut short.
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		switch kind, text := part.Header.Get("Content-Type"), strings.ReplaceAll(string(data), "\r\n", "\n"); {
		case err != nil:
		case part.FileName() != "":
			data, err = base64.StdEncoding.DecodeString(text)
			m.Files[part.FileName()] = string(data)
		case strings.HasPrefix(kind, "multipart/"):
			err = m.readParts(kind, bytes.NewReader(data))
		case strings.HasPrefix(kind, "text/html"):
			m.HTML = text
		default:
			m.Text = text
		}
		if err != nil {
			return err
		}
	}
}

// RejectMail returns a verdict for Judge that answers every mail with an SMTP code.
func RejectMail(code int) func(Mail) error {
	return func(Mail) error { return &smtp.SMTPError{Code: code, Message: "Not today"} }
}

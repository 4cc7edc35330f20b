package mail

import (
	"bytes"
	"cmp"
	netmail "net/mail"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"postern/internal/chat"
)

// The frame of the HTML part. Its style is what tables need to be readable.
const (
	htmlStart = `<!doctype html><html><head><meta charset="utf-8"><style>` +
		`table{border-collapse:collapse}th,td{border:1px solid #bbb;padding:4px 10px}` +
		`blockquote{margin-left:0;padding-left:1em;border-left:3px solid #bbb}` +
		"</style></head><body>\n"
	htmlEnd = "</body></html>\n"
)

// Author returns the name that a post is mailed under.
func Author(p chat.Post) string { return cmp.Or(p.As.Name, "Postern") }

// compose gives every attempt at a post the same Message-ID and date, so that
// a mailbox can tell a repeat.
func compose(from string, p chat.Post) *gomail.Msg {
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	m.FromMailAddress(&netmail.Address{Name: Author(p), Address: from})
	m.ToMailAddress(&netmail.Address{Address: p.Mail.To})
	m.Subject(p.Mail.Subject)
	m.SetDateWithValue(p.Mail.Date)
	m.SetMessageIDWithValue(p.Key + from[strings.LastIndexByte(from, '@'):])
	m.SetGenHeader("Auto-Submitted", "auto-generated") // Keeps out-of-office replies away.
	m.SetBodyString(gomail.TypeTextPlain, p.Text)
	m.AddAlternativeString(gomail.TypeTextHTML, htmlStart+HTML(p.Text)+htmlEnd)
	for _, f := range p.Files {
		m.AttachReadSeeker(f.Name, bytes.NewReader(f.Data))
	}
	return m
}

package delivery

import (
	"html/template"

	"postern/internal/mail"
	"postern/internal/sandbox/page"
)

// SandboxMail shows the mail in a tray on the sandbox's page.
type SandboxMail struct {
	Tray     *mail.Tray
	Delivery *Service
}

// Mail returns each mail, newest first, with what would have kept it from being sent.
func (m SandboxMail) Mail() (letters []page.Letter) {
	for _, p := range m.Tray.Posts() {
		l := page.Letter{
			From: mail.Author(p), To: p.Mail.To, Subject: p.Mail.Subject, Date: p.Mail.Date,
			Text: p.Text, HTML: template.HTML(mail.HTML(p.Text)),
		}
		if s := m.Delivery.Scope(p.Mail.Account); s != nil {
			if err := mail.Check(s); err != nil {
				l.Problem = err.Error()
			} else if _, err := mail.Recipient(s, ""); err != nil && p.Mail.To == Nobody {
				l.Problem = err.Error()
			}
		}
		letters = append(letters, l)
	}
	return letters
}

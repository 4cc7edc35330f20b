package delivery

import (
	"context"

	"postern/internal/markdown"
	"postern/internal/work"
)

// Reaches reports whether a target can be sent to now. One that cannot is among the
// Warnings, unless it only waits for Discord to list its channels.
func (a *Alerts) Reaches(to work.Target) bool {
	p, err := a.service.address("", to)
	return err == nil && (p.Mail != nil || p.Channel.Guild != 0 || p.Channel.Direct())
}

// Publish has Postern send Markdown to a target, past the throttle and any HALT. For Discord it must
// fit in one message. However often a key is published, each channel shows it once and each address gets it once.
func (a *Alerts) Publish(ctx context.Context, to work.Target, key, subject, text string) error {
	p, err := a.service.address("", to)
	if err != nil {
		return err
	}
	redactor, place := a.service.Settings().Redactor(), p.Channel.ID.String()
	if p.Text = redactor.Redact(text); p.Mail != nil {
		p.Mail.Subject, p.Mail.Urgent, place = markdown.Clip(redactor.Line(subject), subjectLength), true, p.Mail.To
	}
	return a.service.Core.Notify(ctx, p, work.OnceSlot+key+"/"+place)
}

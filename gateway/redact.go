package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/secret"
	"postern/internal/work"
)

// maxLeaks bounds the turns whose leaks are remembered. Forgetting one, as a
// restart does, can only repeat its notice.
const maxLeaks = 1024

// A leak is the secrets that were masked in what a profile wrote in one turn.
type leak struct {
	turn, profile string
	in            chat.Channel
	names         []string
}

// redactor returns the redactor of the newest settings, whichever a turn began with:
// that redactor also knows every secret that a reload has replaced.
func (k *core) redactor() secret.Redactor { return k.settings.Load().Redactor() }

// redactor masks what a profile wrote. The next post or turn that is put in c says whose it was.
func (c *change) redactor() secret.Redactor { return c.core.redactor().Noting(&c.masked) }

// attributeLeaks records the secrets masked since the last call as leaks of a profile's turn.
// With no profile it was Postern's own text, and nobody is told.
func (c *change) attributeLeaks(turn, profile string, in chat.Channel) {
	if len(c.masked) > 0 && profile != "" {
		c.leaks = append(c.leaks, leak{turn, profile, in, c.masked})
	}
	c.masked = nil
}

// reportLeaks adds a notice for a turn's first leak, and an alert for each secret that is new in the turn.
func (c *change) reportLeaks() {
	told := map[string][]string{}
	for _, l := range c.leaks {
		before, seen := told[l.turn]
		if !seen {
			before, _ = c.core.leaked.Get(l.turn)
		}
		names := slices.DeleteFunc(l.names, func(name string) bool { return slices.Contains(before, name) })
		if len(names) == 0 {
			continue
		}
		all := slices.Concat(before, names)
		told[l.turn] = all
		wrote := " wrote a secret, which was masked: "
		if len(before) == 0 {
			c.notify(chat.Post{Channel: l.in, Text: "🔒 " + c.bold(l.profile) + wrote + markdown.Escape(list(names)) + "."})
		}
		c.alert(work.SecretMasked, c.profile(l.profile).Name+wrote+list(names)+".")
		c.after(func() {
			c.core.leaked.Add(l.turn, all)
			c.core.log.Warn("a secret was masked", "profile", l.profile, "turn", l.turn, "names", names)
		})
	}
	c.leaks = nil
}

// Redact masks a post that a profile sends past the outbox, as a connected bot's
// edit is, and tells the operators if it held a secret.
func (g *Gateway) Redact(ctx context.Context, p chat.Post) (chat.Post, error) {
	var names []string
	if p = redactPost(g.core.redactor().Noting(&names), p); len(names) == 0 {
		return p, nil
	}
	return update(ctx, g.core, func(_ context.Context, c *change) (chat.Post, error) {
		// All the edits of one message count as one turn.
		c.leaks = []leak{{cmp.Or(p.Replaces, p.Channel.ID).String(), p.As.Profile, p.Channel, slices.Clone(names)}}
		return p, nil
	})
}

// redactPost masks all that a post shows. What p points to is left as it is.
func redactPost(r secret.Redactor, p chat.Post) chat.Post {
	p.Title, p.Text, p.Embedded = r.Redact(p.Title), r.Redact(p.Text), r.Redact(p.Embedded)
	p.Files, p.Buttons, p.Verbatim = slices.Clone(p.Files), slices.Clone(p.Buttons), maps.Clone(p.Verbatim)
	for i, f := range p.Files {
		p.Files[i] = chat.File{Name: r.Redact(f.Name), Data: r.File(f.Data)}
	}
	for i, b := range p.Buttons {
		p.Buttons[i].Label = r.Redact(b.Label)
	}
	for field, value := range p.Verbatim {
		p.Verbatim[field] = r.JSON(value)
	}
	if p.Mail != nil {
		p.Mail = new(*p.Mail)
		p.Mail.Subject = r.Redact(p.Mail.Subject)
	}
	return p
}

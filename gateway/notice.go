package gateway

import (
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/work"
)

const (
	// maxNotices bounds a channel's unsent notices. More are only logged.
	maxNotices = 100
)

// notify queues something that Postern itself says.
func (g *Gateway) notify(c *change, p chat.Post) {
	if p.Channel.ID == 0 {
		return // It is about work that has no place in Discord, whose owner reads the outcome.
	}
	if len(g.outbox.lines[lineOf(record.Post{Post: p})]) >= maxNotices {
		c.after(func() {
			g.metrics.posts.WithLabelValues("dropped").Inc()
			g.log.Warn("too many notices are waiting in a channel; this one is not posted", "channel", p.Channel.ID, "notice", p.Text)
		})
		return
	}
	for _, text := range markdown.Split(p.Text, chat.MaxText) {
		p.Key, p.Text = newID(), text
		c.putPost(record.Post{Post: p}, record.Queued)
	}
}

// notifyOf queues a notice about a turn, in reply to the message that woke it.
func (g *Gateway) notifyOf(c *change, t record.Turn, text string) {
	p := chat.Post{Channel: t.Source(), Text: text}
	// A thread's first message is in its parent, and a job's is nowhere.
	if t.Message != p.Channel.ID && t.Activity == nil && t.By.Kind != chat.Job {
		p.ReplyTo = t.Message
	}
	g.notify(c, p)
}

// alert tells operators of something, once c is stored.
func (g *Gateway) alert(c *change, kind work.AlertKind, text string) {
	if g.onAlert != nil {
		c.after(func() { g.onAlert(work.Alert{Kind: kind, Text: text}) })
	}
}

// plain takes the Markdown out of a notice's words.
var plain = strings.NewReplacer("**", "", "`", "", `\\`, `\`, `\`, "").Replace

func (v view) bold(profile string) string { return "**" + markdown.Escape(v.name(profile)) + "**" }

// offNotice answers a mention of profiles that do not load.
func (v view) offNotice(ids []string) string {
	var lines []string
	for _, p := range v.Problems {
		if slices.Contains(ids, p.Profile) {
			lines = append(lines, "⚠️ "+v.bold(p.Profile)+" is off: "+markdown.Escape(secret.RedactLine(p.Err.Error(), v.Secrets())))
		}
	}
	return strings.Join(lines, "\n")
}

// roster answers a mention of the bot itself.
func (v view) roster(in chat.Channel) string {
	present := v.presentIn(in)
	if len(present) == 0 {
		return "No agent is set up for this channel. `postern status` lists the profiles."
	}
	var s strings.Builder
	s.WriteString("Mention one of the agents here:")
	for _, p := range present {
		s.WriteString("\n- " + v.bold(p.ID))
		if p.Script != "" {
			s.WriteString(" (scripted)")
		}
		if p.Description != "" {
			s.WriteString(": " + markdown.Escape(p.Description))
		}
	}
	return s.String()
}

// mentions returns the opening of a notice that pings users.
func mentions(users []chat.ID) string {
	var s strings.Builder
	for _, id := range users {
		s.WriteString("<@" + id.String() + "> ")
	}
	return s.String()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// list joins words as a sentence does.
func list(words []string) string {
	if n := len(words) - 1; n > 0 {
		return strings.Join(words[:n], ", ") + " and " + words[n]
	}
	return strings.Join(words, "")
}

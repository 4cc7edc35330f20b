package gateway

import (
	"fmt"
	"slices"
	"strings"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

const (
	// fewTurns is the budget left at which an agent is told to wrap up.
	fewTurns = 3
	// quoteLength is how much of a message that is replied to is repeated.
	quoteLength = 2000
)

const houseRules = `Each message you are shown is labelled with its author. Answer those marked "to you"; the rest is context.
Write only your reply, without a label. It is posted under your name.
To hand work to another agent, mention it, as in @Name; its answer comes back to you. Every mention wakes that agent, so do not mention one to thank it or to say goodbye.
If an agent asked you for something, just answer: your reply returns to it without a mention.
To notify a person or another bot, copy the <@id> from its label.
If you have nothing to add, reply with exactly NO_REPLY.`

const toolsHint = `If you can run commands, these act in your name. Each reads its text, in Markdown, from standard input.
To send mail: postern send --profile %[1]s --to email --subject "SUBJECT" --turn TURN
To schedule a prompt for yourself: postern jobs add %[1]s/NAME --schedule "0 7 * * *" --timezone Europe/Paris --deliver email --deliver discord
A target is email (the operator), email:ADDRESS, discord (the home channel) or discord:CHANNEL. A schedule is cron, "every 30m", or one time, as in "2030-12-31 09:00".
To see the jobs: postern jobs list`

// ownLabel is the author of what Postern adds to a prompt.
const ownLabel = "Postern (the gateway)"

// prompt words the briefing for the agent.
func (b briefing) prompt() adapters.Turn {
	turn := adapters.Turn{
		ID:           b.turn.ID,
		Conversation: fmt.Sprintf("%s-%s", b.profile.ID, b.turn.Channel.ID),
		Instructions: b.instructions(),
		Earlier:      make([]adapters.Line, 0, len(b.history)),
	}
	if b.since != 0 {
		turn.Conversation += "-" + b.since.String()
	}
	for _, m := range b.shown() {
		trigger := m.ID == b.turn.Message || slices.Contains(b.turn.Merged, m.ID)
		if !trigger && !b.Allows(b.profile, m.Author, b.dir) {
			continue
		}
		line := adapters.Line{Author: b.label(m.Author), Own: m.Author.Profile == b.profile.ID, Text: b.content(*m)}
		if trigger {
			line.Author, line.Addressed = line.Author+", to you", true
		}
		if trigger || b.isNew(*m) {
			b.attach(&line, *m)
			turn.New = append(turn.New, line)
		} else {
			turn.Earlier = append(turn.Earlier, line)
		}
	}
	if !b.turn.Direct() && b.turnsLeft <= fewTurns {
		turn.New = append(turn.New, adapters.Line{Author: ownLabel, Fleeting: true, Text: fmt.Sprintf(
			"This exchange between agents has %s left after yours, and is then held for a person. Wrap up now.", plural(b.turnsLeft, "turn"))})
	}
	if b.turn.Mode == record.Quiet {
		turn.New = append(turn.New, adapters.Line{Author: ownLabel, Fleeting: true, Text: "Your reply is delivered for you. Do not send it yourself."})
	}
	if b.profile.ToolsHint { // Not among the instructions, which stay the same so that they can be cached.
		turn.New = append(turn.New, adapters.Line{Author: ownLabel, Fleeting: true, Text: "In commands, TURN is now " + b.turn.ID})
	}
	return turn
}

func (b briefing) instructions() string {
	var s strings.Builder
	if soul := strings.TrimSpace(b.profile.Soul); soul != "" {
		s.WriteString(soul + "\n\n")
	}
	fmt.Fprintf(&s, "You are %s, an agent in a Discord conversation.\n%s", b.profile.Name, houseRules)
	if b.profile.ToolsHint {
		fmt.Fprintf(&s, "\n\n"+toolsHint, b.profile.ID)
	}
	if b.turn.Channel.ID == 0 {
		return s.String() + "\n\nThis turn is in no channel, so no other agent can be reached."
	}
	heading := "\n\nThe other agents here:"
	for _, p := range b.presentIn(b.turn.Channel) {
		if p != b.profile {
			s.WriteString(heading + "\n- @" + p.Name)
			if p.Description != "" {
				s.WriteString(": " + p.Description)
			}
			heading = ""
		}
	}
	return s.String()
}

func (v view) presentIn(c chat.Channel) []*profiles.Profile {
	return slices.DeleteFunc(slices.Clone(v.Profiles), func(p *profiles.Profile) bool { return !v.AllowsChannel(p, c) })
}

// label names an author. What kind of author it is comes from Postern and
// stands first, so that no display name can pass for another kind.
func (b briefing) label(a chat.Author) string {
	switch a.Kind {
	case chat.Profile:
		return "agent " + b.name(a.Profile)
	case chat.Person:
		return "person " + a.Name + " <@" + a.ID.String() + ">"
	case chat.Bot:
		return "outside bot " + a.Name + " <@" + a.ID.String() + ">"
	case chat.Job:
		return "scheduled job " + a.Name
	}
	return "Postern"
}

// attach adds to a message's line what was downloaded for it, and not for an earlier line.
func (b briefing) attach(line *adapters.Line, m chat.Message) {
	for _, a := range m.Attachments {
		d, ok := b.downloads[a]
		switch delete(b.downloads, a); {
		case d.file != nil:
			line.Files = append(line.Files, *d.file)
		case ok:
			line.Text += fmt.Sprintf("\n(The text of %s:)\n%s\n(End of %[1]s)", a.Name, d.text)
		}
	}
}

// content is a message's text with all that it carries.
func (b briefing) content(m chat.Message) string {
	text := b.Readable(m, b.dir)
	// An allowed person vouches for the message that they reply to.
	if q := m.ReplyTo; q != nil && q.Text != "" && (m.Author.Kind == chat.Person || b.Allows(b.profile, q.Author, b.dir)) {
		quoted := b.Readable(chat.Message{Text: q.Text}, b.dir)
		text = fmt.Sprintf("(In reply to %s: %s)\n%s", b.label(q.Author), markdown.Clip(quoted, quoteLength), text)
	}
	if m.Forwarded != "" {
		text += "\n(Forwarded: " + m.Forwarded + ")"
	}
	if m.Embedded != "" {
		text += "\n(Embedded: " + m.Embedded + ")"
	}
	for _, a := range m.Attachments {
		text += fmt.Sprintf("\n(Attached: %s, %d bytes%s)", a.Name, a.Size, strings.TrimSuffix(", "+a.URL, ", "))
	}
	return text
}

package prompt

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
A job runs at most every five minutes, and people are told of it. To see your jobs: postern jobs list`

// mayHaveActed is for an agent that was cut off. Claude Code records a command that was running then as rejected.
const mayHaveActed = "What you did then may have taken effect, even where your history says that it was rejected, so check before you repeat it."

// ownLabel is the author of what Postern adds to a prompt.
const ownLabel = "Postern (the gateway)"

// compose puts the material into words. messages are its triggers and history, oldest first.
func (m *Material) compose(messages []chat.Message) adapters.Turn {
	turn := adapters.Turn{
		ID:           m.Turn.ID,
		Conversation: fmt.Sprintf("%s-%s", m.Profile.ID, m.Turn.Channel.ID),
		Instructions: m.instructions(),
		Place:        adapters.Line{Author: ownLabel, Text: m.where()},
		Earlier:      make([]adapters.Line, 0, len(m.history)),
	}
	if m.fresh {
		turn.Conversation, turn.Ephemeral = m.Profile.ID+"-"+m.Chain.ID, true
	} else if m.conversation.Since != 0 {
		turn.Conversation += "-" + m.conversation.Since.String()
	}
	for _, msg := range messages {
		switch line := m.line(msg); {
		case line.Addressed || m.isNew(msg):
			turn.New = append(turn.New, line)
		case m.recalled(msg):
			line.Author, line.Fleeting = line.Author+", at the start of this exchange", true
			turn.New = append(turn.New, line)
		default:
			turn.Earlier = append(turn.Earlier, line)
		}
	}
	for _, text := range m.reminders() {
		turn.New = append(turn.New, adapters.Line{Author: ownLabel, Fleeting: true, Text: text})
	}
	return turn
}

// line puts one message into words, and marks what a prompt that is too large may do without.
func (m *Material) line(msg chat.Message) adapters.Line {
	line := adapters.Line{Author: m.label(msg.Author), Own: msg.Author.Profile == m.Profile.ID, Elsewhere: msg.Elsewhere}
	line.Addressed = msg.ID == m.Turn.Message || slices.Contains(m.Turn.Merged, msg.ID)
	line.Text, line.Pastes = m.content(msg)
	m.attach(&line, msg)
	if line.Addressed {
		line.Author += ", to you"
	} else {
		line.Optional, line.Pastes = !slices.Contains(m.roots(), msg.ID), []string{line.Text}
	}
	return line
}

// reminders returns what Postern adds for this turn alone. They are kept out of
// the instructions, which stay the same so that a provider can cache them.
func (m *Material) reminders() (texts []string) {
	if left := m.Chain.Breaker.Left(m.Profile.Limits); !m.Turn.ByPerson() && left <= fewTurns {
		texts = append(texts, "This exchange between agents has "+Plural(left, "turn")+" left after yours, and is then held for a person. Wrap up now.")
	}
	if m.Turn.Attempts > 1 {
		texts = append(texts, "You began on this before, and were cut off by a restart of Postern. "+mayHaveActed)
	}
	if m.Interrupted {
		texts = append(texts, "Your work was interrupted so that you would read the message to you. "+mayHaveActed)
	}
	if m.Turn.CutOff {
		texts = append(texts, "You began on this before, and were stopped at a limit on spending. An operator now lets you go on. "+mayHaveActed)
	}
	texts = append(texts, earlierCalls(m.Turn.Calls)...)
	if m.Turn.Mode == record.Quiet {
		texts = append(texts, "Your reply is delivered for you. Do not send it yourself.")
	}
	if m.Profile.ToolsHint {
		texts = append(texts, "In commands, TURN is now "+m.Turn.ID)
	}
	return texts
}

func (m *Material) instructions() string {
	var s strings.Builder
	if soul := strings.TrimSpace(m.Profile.Soul); soul != "" {
		s.WriteString(soul + "\n\n")
	}
	fmt.Fprintf(&s, "You are %s, an agent in a Discord conversation.\n%s", m.Profile.Name, houseRules)
	s.WriteString("\n" + today(time.Now()))
	if m.Profile.ToolsHint {
		fmt.Fprintf(&s, "\n\n"+toolsHint, m.Profile.ID)
	}
	if m.Turn.Channel.ID == 0 {
		return s.String() + "\n\nThis turn is in no channel, so no other agent can be reached."
	}
	heading := "\n\nThe other agents here:"
	for _, p := range Present(m.Settings, m.Turn.Channel) {
		if p != m.Profile {
			s.WriteString(heading + "\n- @" + p.Name)
			if p.Description != "" {
				s.WriteString(": " + p.Description)
			}
			heading = ""
		}
	}
	return s.String()
}

// Present returns the profiles that work in a channel.
func Present(set *profiles.Set, in chat.Channel) []*profiles.Profile {
	return slices.DeleteFunc(slices.Clone(set.Profiles), func(p *profiles.Profile) bool { return !set.AllowsChannel(p, in) })
}

// Plural returns a count with its noun, as in "2 turns".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// label names an author. What kind of author it is comes from Postern and
// stands first, so that no display name can pass for another kind.
func (m *Material) label(a chat.Author) string {
	switch a.Kind {
	case chat.Profile:
		if p := m.Settings.Get(a.Profile); p != nil {
			return "agent " + p.Name
		}
		return "agent " + a.Profile
	case chat.Person:
		return "person " + a.Name + " <@" + a.ID.String() + ">"
	case chat.Bot:
		return "outside bot " + a.Name + " <@" + a.ID.String() + ">"
	case chat.Job:
		return "scheduled job " + a.Name
	}
	return "Postern"
}

// attach adds a message's downloads to its line. One that several messages have goes with
// the first trigger among them, which is never left out of the prompt.
func (m *Material) attach(line *adapters.Line, msg chat.Message) {
	for _, a := range msg.Attachments {
		if !line.Addressed && slices.ContainsFunc(m.triggers, func(t chat.Message) bool { return slices.Contains(t.Attachments, a) }) {
			continue
		}
		d, ok := m.downloads[a]
		switch delete(m.downloads, a); {
		case d.file != nil:
			line.Files = append(line.Files, *d.file)
		case ok:
			line.Text += fmt.Sprintf("\n(The text of %s:)\n%s\n(End of %[1]s)", a.Name, d.text)
			line.Pastes = append(line.Pastes, d.text)
		}
	}
}

// content is a message's text with all that it carries. pastes are the parts that its author did not write.
func (m *Material) content(msg chat.Message) (text string, pastes []string) {
	text = m.Settings.Readable(msg, m.Directory)
	if q := msg.ReplyTo; q != nil && q.Text != "" {
		quoted := markdown.Clip(m.Settings.Readable(chat.Message{Text: q.Text}, m.Directory), quoteLength)
		text, pastes = fmt.Sprintf("(In reply to %s: %s)\n%s", m.label(q.Author), quoted, text), append(pastes, quoted)
	}
	if msg.Spoken() {
		text += "\n(Transcribed from a voice note, so a word may be misheard.)"
	} else if msg.Voice != nil {
		text += "\n(This is a voice note that was not transcribed. Do not guess what it says.)"
	}
	if msg.Forwarded != "" {
		text, pastes = text+"\n(Forwarded: "+msg.Forwarded+")", append(pastes, msg.Forwarded)
	}
	if msg.Embedded != "" {
		text, pastes = text+"\n(Embedded: "+msg.Embedded+")", append(pastes, msg.Embedded)
	}
	for _, a := range msg.Attachments {
		text += fmt.Sprintf("\n(Attached: %s, %d bytes%s)", a.Name, a.Size, strings.TrimSuffix(", "+a.URL, ", "))
	}
	return text, pastes
}

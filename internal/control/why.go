package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
)

// An Explanation says what a message did to each profile.
type Explanation struct {
	Message   chat.ID    `json:"message,omitempty"`
	Author    string     `json:"author"`
	Kind      chat.Kind  `json:"kind"`
	Chain     string     `json:"chain,omitempty"`
	Decisions []Decision `json:"decisions"`
}

// A Decision says whether a profile was woken, by which rule, and what came of it.
type Decision struct {
	Profile   string      `json:"profile"`
	Woken     bool        `json:"woken"`
	Addressed bool        `json:"addressed"`
	Reason    chat.Reason `json:"reason"`
	Rule      string      `json:"rule"` // The reason in words.
	Key       string      `json:"key,omitempty"`
	File      string      `json:"file,omitempty"`
	Turn      string      `json:"turn,omitempty"`
	Outcome   string      `json:"outcome,omitempty"` // The turn's state.
	Detail    string      `json:"detail,omitempty"`
}

var rules = map[chat.Reason]string{
	chat.Addressed:         "it was addressed",
	chat.HandedBack:        "this answers its hand-off",
	chat.FreeResponse:      "the channel is free-response",
	chat.OwnThread:         "it spoke last in this thread",
	chat.FollowUp:          "this follows up on what the same person had just asked of it",
	chat.OwnMessage:        "this is its own message",
	chat.NoticeOrSystem:    "notices and system messages wake nobody",
	chat.ChannelNotAllowed: "the channel is not allowed",
	chat.Halted:            "a HALT was in force",
	chat.UserNotAllowed:    "this person is not allowed",
	chat.BotNotAllowed:     "this outside bot is not allowed",
	chat.BotsOff:           "it hears no bots or agents",
	chat.StarterNotAllowed: "whoever started the chain is not allowed",
	chat.GuestNotAllowed:   "a guest who answered a question in the chain is not allowed",
	chat.NotAddressed:      "it was not addressed",
	chat.OtherAddressed:    "someone else was addressed",
	chat.SilenceToken:      "its author wrote NO_REPLY beside it",
	chat.ControlWord:       "this is an order to Postern",
	chat.ChainEnded:        "the chain had been stopped or halted",
	chat.TooOld:            "it was missed for longer than POSTERN_CATCH_UP",
	chat.Repost:            "this repeats a person's message, which has had its turn",
	chat.QueueFull:         "too many turns were waiting for it",
	chat.Transcribing:      "this voice note is waiting for its text",
	chat.NotTranscribed:    "this voice note was not transcribed; the notice under it says why",
	chat.HearBackOff:       "it asked for this, but hears no answer that does not mention it",
	chat.Hidden:            "it is hidden, so nothing addresses it",
	chat.DoesNotLoad:       "its settings do not load; `postern status` names the line",
}

// Rule puts a reason into words.
func Rule(reason chat.Reason) string { return rules[reason] }

// Why looks up what was decided about a message, and how its turns went.
func (s *Service) Why(ctx context.Context, id chat.ID) (Explanation, error) {
	m, err := s.Store.Message(ctx, id)
	if err == nil && m.PartOf != 0 {
		m, err = s.Store.Message(ctx, m.PartOf)
	}
	if errors.Is(err, record.ErrNotFound) {
		return Explanation{}, fmt.Errorf("there is no record of message %s: it is in a channel that the bot cannot see, "+
			"in a server outside POSTERN_GUILDS, from before the first start, or older than POSTERN_RETENTION", id)
	} else if err != nil {
		return Explanation{}, err
	}
	e := describe(m.Author, s.Decisions(m))
	e.Message, e.Chain = m.ID, m.Chain
	turns, err := s.Store.TurnsOf(ctx, m.ID)
	// A late turn came after the answer to the message.
	for _, t := range slices.DeleteFunc(turns, func(t record.Turn) bool { return t.Mode == record.Late }) {
		if t.State == record.Merged {
			if t, err = record.OrZero(s.Store.Turn(ctx, t.MergedInto)); err != nil {
				break
			}
		}
		if i := slices.IndexFunc(e.Decisions, func(d Decision) bool { return d.Profile == t.Profile }); i >= 0 {
			d := &e.Decisions[i]
			d.Turn, d.Outcome, d.Detail = t.ID, string(t.State), cmp.Or(string(t.HeldBy), s.Settings().Redactor().Redact(t.Detail))
		}
	}
	return e, err
}

// Decisions returns what was decided about a message. It adds the profiles that
// the message names and that got no decision, if they are now hidden or do not load.
func (s *Service) Decisions(m record.Message) []chat.Decision {
	set, dir, decisions := s.Settings(), s.Discord.Directory(), slices.Clone(m.Decisions)
	add := func(d chat.Decision) {
		if d.Addressed = true; !slices.ContainsFunc(decisions, func(o chat.Decision) bool { return o.Profile == d.Profile }) {
			decisions = append(decisions, d)
		}
	}
	for _, id := range set.Read(m.Message, "", dir).Off {
		add(chat.Decision{Profile: id, Reason: chat.DoesNotLoad, File: path.Join("profiles", id, ".env")})
	}
	for _, name := range typedMention.FindAllStringSubmatch(markdown.Prose(set.Readable(m.Message, dir)), -1) {
		if p := set.FindRoute(name[1]); p != nil && p.Hidden {
			by := p.Settings.Lookup("AGENT_HIDDEN")
			add(chat.Decision{Profile: p.ID, Reason: chat.Hidden, Key: by.Key, File: by.File})
		}
	}
	return decisions
}

var typedMention = regexp.MustCompile(`\B@([\pL\pN_-]+)`)

// describe puts decisions into words.
func describe(author chat.Author, decisions []chat.Decision) Explanation {
	e := Explanation{Author: author.Name, Kind: author.Kind, Decisions: []Decision{}}
	for _, d := range decisions {
		e.Decisions = append(e.Decisions, Decision{
			Profile: d.Profile, Woken: d.Reason.Wakes(), Addressed: d.Addressed,
			Reason: d.Reason, Rule: rules[d.Reason], Key: d.Key, File: d.File,
		})
	}
	return e
}

func (e Explanation) heading() string {
	var b strings.Builder
	what := "A message"
	if e.Message != 0 {
		what = "Message " + e.Message.String()
	}
	fmt.Fprintf(&b, "%s from %q (%s):\n", what, cmp.Or(e.Author, "Postern or Discord"), e.Kind)
	if len(e.Decisions) == 0 {
		b.WriteString("  It was put to no profile: there was none, or it is part of a reply that is not whole.\n")
	}
	return b.String()
}

func (e Explanation) markdown() string {
	var list strings.Builder
	for _, d := range e.Decisions {
		list.WriteString(listItem(d.Profile, d.sentence()))
	}
	return escapeLines(e.heading()) + list.String()
}

func (e Explanation) String() string {
	var b strings.Builder
	b.WriteString(e.heading())
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, d := range e.Decisions {
		fmt.Fprintf(table, "  %s\t%s\n", d.Profile, d.sentence())
	}
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

func (d Decision) sentence() string {
	s := "not woken: " + d.Rule
	if d.Woken {
		s = "woken: " + d.Rule
	}
	if d.Key != "" {
		s += " (" + d.Key + ", from " + cmp.Or(d.File, "the root settings") + ")"
	} else if d.File != "" {
		s += " (" + d.File + ")"
	}
	if d.Outcome != "" {
		s += "; turn " + d.Outcome
	}
	if d.Detail != "" {
		s += ": " + d.Detail
	}
	return s
}

// ParseMessage reads a message's id, or the link that Discord copies for it.
func ParseMessage(text string) (chat.ID, error) {
	last := strings.Trim(text, " <>")
	if link, err := url.Parse(last); err == nil && link.Host != "" {
		last = path.Base(link.Path)
	}
	// Shift-clicking "Copy ID" gives channel-message.
	id, err := chat.ParseID(last[strings.LastIndexByte(last, '-')+1:])
	if err != nil {
		return 0, fmt.Errorf("%q is no message id or link; in Discord, use Copy Message Link on the message", text)
	}
	return id, nil
}

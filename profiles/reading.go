package profiles

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"postern/internal/chat"
	"postern/internal/markdown"
)

// maxUsersRead is the most users that Discord lets one message notify.
const maxUsersRead = 100

// A Reading is what a message's text means to the gateway.
type Reading struct {
	Addressed []string // Profile IDs, in order, without repeats.
	Off       []string // The same for profiles that do not load.
	// Bot says that the bot itself or its managed role is addressed, and no
	// default profile answers for it.
	Bot    bool
	Others bool      // Some other user or role is addressed.
	Users  []chat.ID // The first 100 users mentioned, other than the bot and the author.
	Order  Order
	// Marked is the verb that a person's message opens with, names apart, if it is written the way
	// orders are: in capitals, or after ! or /. So it finds the orders that were not understood.
	// It is left out for a Halt or a Resume. MarkedFirst says that no name precedes the verb.
	Marked      Verb
	MarkedFirst bool
}

// Read finds whom m addresses and what it orders. repliedTo is the profile
// that wrote the message to which m replies, if one did.
func (s *Set) Read(m chat.Message, repliedTo string, dir *chat.Directory) Reading {
	var r Reading
	if p := s.Get(repliedTo); m.Author.Kind == chat.Person && p != nil && !p.Hidden {
		r.Addressed = []string{repliedTo}
	}
	if m.Spoken() {
		m.Text = s.asTyped(m.Text)
	}
	mentions, orders := hasAtSign(m.Text), hasVerb(m.Text)
	if !mentions && !orders || m.ContextOnly {
		return r
	}
	prose := markdown.Prose(m.Text)
	if mentions {
		s.readMentions(&r, &m, prose, dir)
	}
	if mentions && s.off != nil {
		var off Reading
		s.off.readMentions(&off, &m, prose, dir)
		r.Off, r.Others = off.Addressed, r.Others || len(off.Addressed) > 0
	}
	// Beside code or a link, a verb is no order, as in: stop `nginx`.
	if orders && prose == m.Text {
		r.Order = s.readOrder(&m, &r, dir)
	}
	if orders && m.Author.Kind == chat.Person && r.Order.Verb != Halt && r.Order.Verb != Resume {
		m.Text = prose
		r.Marked, r.MarkedFirst = s.markedVerb(&m, dir)
	}
	return r
}

func (s *Set) readMentions(r *Reading, m *chat.Message, prose string, dir *chat.Directory) {
	opening := m.Author.Kind == chat.Person // Nothing but mentions so far.
	opened := false                         // The message opens with mentions, so only those count.
	for from := 0; ; {
		at := s.nextMention(prose, from, dir)
		if at.kind == noMention {
			return
		}
		opening = opening && continuesOpening(m.Text, prose, from, at.start)
		from = at.end
		if at.kind == botMention {
			at.profile = s.Get(s.Gateway.DefaultProfile)
		}
		if at.refersTo(&m.Author) {
			continue
		}
		if at.kind == userMention && len(r.Users) < maxUsersRead {
			r.Users = appendNew(r.Users, at.id)
		}
		if opening && !opened {
			opened, r.Addressed = true, nil
		}
		if opening || !opened {
			r.address(at)
		}
	}
}

func (m mention) refersTo(a *chat.Author) bool {
	if m.profile != nil {
		return a.Kind == chat.Profile && a.Profile == m.profile.ID
	}
	return m.kind == userMention && m.id == a.ID
}

func (r *Reading) address(m mention) {
	switch {
	case m.profile != nil:
		r.Addressed = appendNew(r.Addressed, m.profile.ID)
	case m.kind == botMention:
		r.Bot = true
	default:
		r.Others = true
	}
}

// AfterMentions returns what follows the mentions that a text opens with.
func (s *Set) AfterMentions(text string, dir *chat.Directory) string {
	for text = strings.TrimSpace(text); text != ""; {
		at := s.mentionAt(text, 0, dir)
		if at.kind == noMention {
			break
		}
		text = strings.TrimSpace(strings.TrimLeft(text[at.end:], ",:"))
	}
	return text
}

// conjunctions may stand between the mentions that open a message.
var conjunctions = []string{"", "and", "or", "und", "et", "y", "e", "en", "и", "和", "与", "與", "跟", "と"}

// continuesOpening reports whether the mention at start is still part of the
// message's opening, given that the one before ends at from.
func continuesOpening(text, prose string, from, start int) bool {
	if from == 0 {
		// Lines that are quoted above the first mention do not count.
		line := strings.LastIndexByte(text[:start], '\n') + 1
		return strings.TrimSpace(prose[:line]) == "" && strings.TrimFunc(text[line:start], isListMark) == ""
	}
	gap := strings.TrimFunc(text[from:start], isListMark)
	return slices.ContainsFunc(conjunctions, func(word string) bool { return strings.EqualFold(gap, word) })
}

func isListMark(r rune) bool {
	return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || strings.ContainsRune("*_,、&+/", narrow(r))
}

func appendNew[T comparable](list []T, v T) []T {
	if slices.Contains(list, v) {
		return list
	}
	return append(list, v)
}

// Readable returns the text of m for a prompt, with each <@1> and <@&1> whose
// name is known written as @Name. The bot goes by its default profile's name.
func (s *Set) Readable(m chat.Message, dir *chat.Directory) string {
	var b strings.Builder
	done := 0
	for i := range len(m.Text) {
		if m.Text[i] != '<' {
			continue
		}
		at := s.mentionAt(m.Text, i, dir)
		if name := s.mentionedName(at, &m, dir); name != "" {
			b.WriteString(m.Text[done:i] + "@" + name)
			done = at.end
		}
	}
	return b.String() + m.Text[done:]
}

// mentionedName returns the name behind a <@1> or <@&1>, if it is known.
func (s *Set) mentionedName(at mention, m *chat.Message, dir *chat.Directory) string {
	switch at.kind {
	case noMention:
		return ""
	case profileMention, roleMention:
		return dir.Roles[at.id]
	case botMention:
		if p := s.Get(s.Gateway.DefaultProfile); p != nil {
			return cmp.Or(p.Name, p.ID)
		}
		at.id = dir.Self
	}
	for _, user := range m.Mentions {
		if user.ID == at.id {
			return user.Name
		}
	}
	return ""
}

package profiles

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/chat"
)

// A mention is one place where a text names somebody.
type mention struct {
	start, end int
	kind       mentionKind
	profile    *Profile // Of a profileMention.
	id         chat.ID  // Of a userMention or a roleMention.
}

type mentionKind int

const (
	noMention mentionKind = iota
	profileMention
	botMention
	userMention
	roleMention
)

func hasAtSign(text string) bool { return strings.Contains(text, "@") || strings.Contains(text, "＠") }

// nextMention returns the first mention in prose at or after from, which is
// zero or the end of the mention before.
func (s *Set) nextMention(prose string, from int, dir *chat.Directory) mention {
	for i, r := range prose[from:] {
		if r != '<' && narrow(r) != '@' {
			continue
		}
		// Neither bob@host nor example.com/@bob is a mention, but @Kimmy/@Bob is two.
		before, size := utf8.DecodeLastRuneInString(prose[from : from+i])
		if r != '<' && (inSpacedWord(before) || before == '/' && (from == 0 || i > size)) {
			continue
		}
		if m := s.mentionAt(prose, from+i, dir); m.kind != noMention {
			return m
		}
	}
	return mention{}
}

// mentionAt reads the mention that starts at i, if one does.
func (s *Set) mentionAt(text string, i int, dir *chat.Directory) mention {
	if r, size := utf8.DecodeRuneInString(text[i:]); narrow(r) == '@' {
		if p, n := s.leadingName(text[i+size:]); p != nil {
			return mention{start: i, end: i + size + n, kind: profileMention, profile: p}
		}
		return mention{}
	}
	kind, id, n := leadingTag(text[i:])
	m := mention{start: i, end: i + n, kind: kind, id: id}
	switch {
	case kind == userMention && id == dir.Self, kind == roleMention && slices.Contains(dir.SelfRoles, id):
		m.kind = botMention
	case slices.ContainsFunc(dir.Bots[id], s.isAddressable):
		m.kind = botMention
		if m.profile = s.profileForBot(dir.Bots[id]); m.profile != nil {
			m.kind = profileMention
		}
	case kind == roleMention:
		if m.profile = s.Find(dir.Roles[id]); m.profile != nil {
			m.kind = profileMention
		}
	}
	return m
}

func (s *Set) isAddressable(profile string) bool {
	p := s.Get(profile)
	return p != nil && !p.Hidden
}

// profileForBot returns which of the profiles that share a bot answers for it: the
// only one, or else the default profile if it is among them. It may be nil.
func (s *Set) profileForBot(profiles []string) *Profile {
	switch {
	case len(profiles) == 1 && s.isAddressable(profiles[0]):
		return s.Get(profiles[0])
	case slices.Contains(profiles, s.Gateway.DefaultProfile):
		return s.Get(s.Gateway.DefaultProfile)
	}
	return nil
}

// leadingTag reads the <@1>, <@!1> or <@&1> that text starts with.
func leadingTag(text string) (kind mentionKind, id chat.ID, length int) {
	rest, ok := strings.CutPrefix(text, "<@")
	if !ok {
		return noMention, 0, 0
	}
	kind = roleMention
	if rest, ok = strings.CutPrefix(rest, "&"); !ok {
		kind, rest = userMention, strings.TrimPrefix(rest, "!")
	}
	after := strings.TrimLeft(rest, "0123456789")
	if !strings.HasPrefix(after, ">") {
		return noMention, 0, 0
	}
	id, err := chat.ParseID(rest[:len(rest)-len(after)])
	if err != nil || id == 0 {
		return noMention, 0, 0
	}
	return kind, id, len(text) - len(after) + 1
}

// leadingName returns the profile with the longest name that text starts
// with, and that name's length. It looks up each place where a name could
// end, so its cost does not depend on the number of profiles.
func (s *Set) leadingName(text string) (found *Profile, length int) {
	var typed, narrowed []byte
	for i, runes := 0, 0; i < len(text) && runes < maxLabel; runes++ {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == '\n' || r == '@' {
			break
		}
		i += size
		lower := unicode.ToLower(r)
		typed, narrowed = utf8.AppendRune(typed, lower), utf8.AppendRune(narrowed, narrow(lower))
		if r == ' ' || !endsWord(r, text[i:]) {
			continue
		}
		p := s.byName[string(typed)]
		if p == nil && len(narrowed) != len(typed) {
			p = s.byName[string(narrowed)]
		}
		if p != nil {
			found, length = p, i
		}
	}
	return found, length
}

// endsWord reports whether a word can end in last when rest follows. It cannot
// in Bobby, bob.com or bob/pkg, and can anywhere in a script without spaces.
func endsWord(last rune, rest string) bool {
	next, size := utf8.DecodeRuneInString(rest)
	switch next {
	case '.', '/', '-', '_':
		next, _ = utf8.DecodeRuneInString(rest[size:])
		return !inSpacedWord(next)
	}
	return !inSpacedWord(next) || isUnspaced(last) && !unicode.IsMark(next)
}

// inSpacedWord reports whether r is part of a word in a script that puts
// spaces between words.
func inSpacedWord(r rune) bool { return inWord(r) && !isUnspaced(r) }

func inWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r)
}

// isUnspaced counts Korean in, because its particles attach to a name.
func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// narrow maps the full-width forms that East Asian keyboards type to ASCII.
func narrow(r rune) rune {
	if '！' <= r && r <= '～' {
		return r - '！' + '!'
	}
	return r
}

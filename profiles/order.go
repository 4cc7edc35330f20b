package profiles

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/chat"
)

// An Order is a message that speaks to the gateway and not to an agent.
// Whether its author may give it is for the caller to decide.
type Order struct {
	Verb     Verb // Empty if the message is no order.
	All      bool
	Profiles []string // IDs. An order that names nothing at all is for the channel that it is given in.
	Channels []string // Names without the #, or the ids of Discord's <#1>.
	Unknown  string   // The first name given that is no profile's, as in "HALT @Bobb".
}

// A Verb says what an Order asks for.
type Verb string

// The verbs.
const (
	Halt     Verb = "halt"
	Resume   Verb = "resume"
	Continue Verb = "continue"
	Stop     Verb = "stop" // A plain request, which leaves no lasting halt.
)

var verbs = []Verb{Halt, Resume, Continue, Stop}

// A message longer than these is no order.
const (
	maxOrderBytes = 4000
	maxOrderWords = 30 // Not counting names.
)

// hasVerb reports whether text may be an order, so that most messages need no parsing.
func hasVerb(text string) bool {
	if len(text) > maxOrderBytes {
		return false
	}
	for i, r := range text {
		first := fold(r)
		for _, verb := range verbs {
			if first == rune(verb[0]) && startsWith(text[i:], verb) {
				return true
			}
		}
	}
	return false
}

// startsWith reports whether text starts with verb, in any case or width.
func startsWith(text string, verb Verb) bool {
	for _, want := range verb {
		r, size := utf8.DecodeRuneInString(text)
		if fold(r) != want {
			return false
		}
		text = text[size:]
	}
	return true
}

// fold maps a letter to its narrow lower-case form.
func fold(r rune) rune { return unicode.ToLower(narrow(r)) }

// readOrder returns the order that m is, if any. r says whom m addresses.
func (s *Set) readOrder(m *chat.Message, r *Reading, dir *chat.Directory) Order {
	u, ok := s.parseText(m, dir)
	if !ok {
		return Order{}
	}
	order := u.command()
	if order.Verb == "" && u.asksToStop() {
		order = Order{Verb: Stop, Profiles: slices.Clone(r.Addressed)}
		if len(order.Profiles) == 0 {
			order.Profiles = u.profiles
		}
	}
	// People also tell each other to stop and to continue.
	if (order.Verb == Stop || order.Verb == Continue) && u.unknown != "" && len(order.Profiles) == 0 {
		return Order{}
	}
	return order
}

// markedVerb returns a Reading's Marked and MarkedFirst.
func (s *Set) markedVerb(m *chat.Message, dir *chat.Directory) (verb Verb, first bool) {
	first = true
	for i := 0; i < len(m.Text); {
		word, size := s.wordAt(new(parsedText), m, i, dir)
		before, typed := m.Text[:i], m.Text[i:i+size]
		switch i += size; {
		case word == "":
		case word == nameWord, word == channelWord:
			first = false
		case typed == strings.ToUpper(typed), strings.HasSuffix(before, "!"), strings.HasSuffix(before, "/"):
			verb = commandVerb(word)
			return verb, first && verb != ""
		default:
			return "", false
		}
	}
	return "", false
}

// A parsedText is a short message reduced to its words and the names in it.
type parsedText struct {
	clauses  []clause
	profiles []string
	channels []string
	unknown  string
}

// A clause is the words up to a punctuation mark, in lower case, with a
// nameWord in place of each name and a channelWord in place of each channel.
type clause struct {
	words []string
	end   rune
}

const (
	nameWord    = "@"
	channelWord = "#"
)

func (s *Set) parseText(m *chat.Message, dir *chat.Directory) (u parsedText, ok bool) {
	var words []string
	for i, count := 0, 0; i < len(m.Text); {
		word, size := s.wordAt(&u, m, i, dir)
		mark, _ := utf8.DecodeRuneInString(m.Text[i:])
		i += size
		if word != "" {
			words = append(words, word)
		} else if mark = narrow(mark); len(words) > 0 && strings.ContainsRune(".,!?;:\n-–—…。、", mark) {
			u.clauses, words = append(u.clauses, clause{words, mark}), nil
		}
		if word != "" && word != nameWord && word != channelWord {
			count++
		}
		if count > maxOrderWords {
			return parsedText{}, false
		}
	}
	if len(words) > 0 {
		u.clauses = append(u.clauses, clause{words: words})
	}
	return u, true
}

// wordAt reads the word at i and notes in u whom it names. For a space or a
// mark it returns no word.
func (s *Set) wordAt(u *parsedText, m *chat.Message, i int, dir *chat.Directory) (word string, size int) {
	rest := m.Text[i:]
	if at := s.mentionAt(m.Text, i, dir); at.kind != noMention {
		if at.kind == profileMention {
			u.profiles = appendNew(u.profiles, at.profile.ID)
		} else if at.kind != botMention {
			u.unknown = cmp.Or(u.unknown, s.mentionedName(at, m, dir), at.id.String())
		}
		return nameWord, at.end - i
	}
	// A message that opens with "#HALT" is a heading without its space.
	if name, size := leadingChannel(rest); name != "" && (strings.TrimSpace(m.Text[:i]) != "" || commandVerb(foldWord(name)) == "") {
		u.channels = appendNew(u.channels, name)
		return channelWord, size
	}
	r, size := utf8.DecodeRuneInString(rest)
	switch {
	case narrow(r) == '@':
		name := leadingWord(rest[size:])
		if name == "" || meansAll(foldWord(name)) {
			return foldWord(name), size + len(name)
		}
		u.unknown = cmp.Or(u.unknown, name)
		return nameWord, size + len(name)
	case unicode.Is(unicode.Quotation_Mark, r), strings.HasPrefix(rest, "~~"), strings.HasPrefix(rest, "()"):
		return `"`, size // No order has this word, so quoted or struck-out text is no order.
	case !inWord(r):
		return "", size
	}
	typed := leadingWord(rest)
	word = foldWord(typed)
	if p, n := s.leadingName(rest); p != nil && (n > len(typed) || commandVerb(word) == "" && word != string(Stop) && !meansAll(word)) {
		u.profiles = appendNew(u.profiles, p.ID)
		return nameWord, n
	}
	return word, len(typed)
}

// channelMention matches <#1> and #name. A name may hold emoji and marks, but does not end in punctuation.
var channelMention = regexp.MustCompile(`^(?:<#(\d+)>|[#＃]([^\s\pZ,、#<@]*[^\s\pZ,、#<@.!?;:*_)。！？]))`)

// longestIssueNumber tells "#42" from the id of a channel.
const longestIssueNumber = 9

// leadingChannel reads the channel that text starts with, if it does.
func leadingChannel(text string) (nameOrID string, size int) {
	match := channelMention.FindStringSubmatch(text)
	if match == nil || match[1] == "" && len(match[2]) <= longestIssueNumber && strings.Trim(match[2], "0123456789") == "" {
		return "", 0
	}
	return match[1] + match[2], len(match[0])
}

// leadingWord returns the word that text starts with. Marks within it belong
// to it, as in don't, resume.pdf and non-stop.
func leadingWord(text string) string {
	for i, r := range text {
		if inWord(r) {
			continue
		}
		if i > 0 && strings.ContainsRune("'’./-_", r) {
			if next, _ := utf8.DecodeRuneInString(text[i+utf8.RuneLen(r):]); inWord(next) {
				continue
			}
		}
		return text[:i]
	}
	return text
}

func foldWord(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '\'' || r == '’' {
			return -1
		}
		return fold(r)
	}, word)
}

func commandVerb(word string) Verb {
	if v := Verb(word); v == Halt || v == Resume || v == Continue {
		return v
	}
	return ""
}

func meansAll(word string) bool { return word == "all" || word == "everyone" || word == "everything" }

// command returns the order if u is one verb, whom it is for, and nothing else.
func (u *parsedText) command() Order {
	order := Order{Profiles: u.profiles, Channels: u.channels, Unknown: u.unknown}
	named, asks := false, false
	for _, c := range u.clauses {
		asks = asks || c.end == '?'
		for _, word := range c.words {
			switch verb := commandVerb(word); {
			case verb != "" && (order.Verb == "" || order.Verb == verb):
				order.Verb = verb
			case meansAll(word):
				order.All = true
			case word == nameWord, word == channelWord, word == "and" && named:
				named = true
			default:
				return Order{}
			}
		}
	}
	switch {
	case order.Verb == "", asks && order.Verb != Halt: // "HALT?" halts, to be safe, but "RESUME?" is only a question.
		return Order{}
	case order.All:
		return Order{Verb: order.Verb, All: true}
	}
	return order
}

// The grammar of a plain request to stop. Each pattern is matched against a
// clause's words, every one followed by a space.
const (
	stopFiller = `(and )?@|ok|okay|alright|hey|oh|no|wait|please|pls|plz|just|now|thanks|thank you|` +
		`all|everyone|everybody|guys|both|you|two|of you|(youre|you are) (looping|(stuck )?in a loop)`
	stopLead   = `(can|could|would|will) you|i said|you (can|must|need to)|lets|make it`
	stopObject = `stop|it|that|this|everything|right|there|here|already|immediately|` +
		`(the|this|that) loop|looping|talking|replying|responding|spamming|working|repeating( yourself| yourselves)?`
)

var (
	stopRequest    = regexp.MustCompile(`^((` + stopFiller + `|` + stopLead + `) )*(stop|halt) ((` + stopFiller + `|` + stopObject + `) )*$`)
	stopFillerOnly = regexp.MustCompile(`^((` + stopFiller + `) )*$`)
	stopReason     = regexp.MustCompile(`\b(loop|looping|circles?|repeating|same thing|stuck|enough|spam|spamming|wrong|never ?mind) `)
	// A condition or a question makes "stop" a part of the task.
	stopCondition = regexp.MustCompile(`\b(if|when|whenever|once|unless|until|after|before|in case|how|should) `)
)

// asksToStop reports whether a clause of u asks to stop, and the rest only
// gives a reason. Anything may follow a first sentence that is "Stop!".
func (u *parsedText) asksToStop() bool {
	asked := false
	for _, c := range u.clauses {
		words := strings.Join(c.words, " ") + " "
		switch {
		case stopRequest.MatchString(words) && (c.end != '?' || slices.Contains(c.words, "you")):
			if c.end == '!' && slices.Contains(c.words, string(Stop)) {
				return true
			}
			asked = true
		case stopFillerOnly.MatchString(words):
		case !stopReason.MatchString(words), stopCondition.MatchString(words):
			return false
		}
	}
	return asked
}

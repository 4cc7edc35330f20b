package breaker

import (
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const (
	// maxRead bounds the work on one text. What lies beyond is only compared
	// with earlier turns, and any difference there passes for progress.
	maxRead = 8 << 10

	// A log line has at most a request number, a counter, a port and a duration.
	maxNoise = 4

	// The fewest emoji that are taken for a game's board: one row of Wordle.
	minBoard = 5
)

// A count towards a total ("3/12", "3 of 12", "3 von 12") comes to an end by
// itself, so it is never a log's noise.
var fraction = regexp.MustCompile(`(?:^|[^\w/:.-])(\d+)(?: ?/ ?| \pL{2,3} )(\d+)(?:$|[^\w/:.-]|[:.](?:\D|$))`)

// A digest is an FNV-1a hash of a sequence of strings; zero is the empty
// sequence. Digests are stored, so the function must never change.
type digest uint32

func (d digest) add(s string) digest {
	const offset, prime = 2166136261, 16777619
	d ^= offset
	for i := range len(s) {
		d = (d ^ digest(s[i])) * prime
	}
	return d
}

func (d digest) join(e digest) digest {
	if e == 0 {
		return d
	}
	return d.add(strconv.FormatUint(uint64(e), 16))
}

// A fingerprint is enough of a turn to recognise it again.
type fingerprint struct {
	Wording digest // Its words, without any figure.
	Data    digest // Its code, its values, and the clauses that hold numbers.
	Firm    digest // Its code and values alone, without what varies in a log line.
}

// A reading is what one text holds, compared with what the chain had said before.
type reading struct {
	fingerprint
	size, fresh int  // The weight of all its words, and of the new ones.
	question    bool // It puts a question.
	newQuestion bool // That question has a new word in it.
	fillsSlot   bool // It puts a new word into a known frame, as in "Checked auth" after "Checked billing".
	followsUp   bool // It names a subject that was new in the last turn.
	code        bool
	logLine     bool // It has a time and a new id.
	noise       int  // How many of its numbers are new.
}

// A reader reads one text token by token, and adds its words to a vocabulary.
type reader struct {
	reading
	known                *vocabulary
	fenced               bool
	previous             string // The last token, if it was a letter.
	hasTime, toTheSecond bool
	hasID, hasCount      bool // The text has a new id, or a new count.
	subjects             []subject
	freshSentence        bool
	clause               digest
	numbered             bool // The clause holds a number.
	board                digest
	squares              int
}

// A line is the part of a reader's state that ends with each line.
type line struct {
	exact, firm digest // Every token, with and without its numbers.
	frame       digest // The words that the chain already knew.
	old         int    // Their weight.
	// A new word fills a slot only in a phrase with a known one: "Checked auth"
	// does, and "Great, thanks" does not.
	phrase struct{ old, fresh bool }
	slot   bool
}

func (l *line) note(t token, fresh bool) {
	if fresh {
		l.phrase.fresh = true
	} else {
		l.frame, l.old, l.phrase.old = l.frame.add(t.text), l.old+t.weight, true
	}
	l.slot = l.slot || l.phrase.old && l.phrase.fresh
}

func (l *line) punctuate(m string) {
	switch m {
	case ":", "：": // A label is a surer frame than a word.
		l.old *= 2
	case ",", ".", "!", "，", "。", "！", "、", "،":
		l.phrase.old, l.phrase.fresh = false, false
	}
}

// read reads the turn that follows last.
func read(text string, last fingerprint, known *vocabulary) reading {
	r := reader{known: known}
	start := head(text, maxRead)
	for s := range strings.Lines(start) {
		r.readLine(s)
	}
	if rest := text[len(start):]; rest != "" {
		r.addFirm(digest(crc32.ChecksumIEEE([]byte(rest))))
	}
	if r.squares >= minBoard {
		r.addFirm(r.board)
	}
	r.logLine = r.hasTime && r.hasID || r.toTheSecond && r.hasCount
	r.readSubjects(last)
	return r.reading
}

// addFirm adds to the turn's data something that is never noise.
func (r *reader) addFirm(d digest) { r.Data, r.Firm = r.Data.join(d), r.Firm.join(d) }

func (r *reader) readLine(s string) {
	var l line
	for t := range tokens(s) {
		r.readToken(t, &l)
	}
	r.readMark("\n")
	r.readFractions(s)
	if strings.Count(s, "```")%2 == 1 {
		r.fenced = !r.fenced
	}
	if r.fenced || strings.ContainsAny(s, "`={}|") || strings.HasPrefix(s, "\t") || strings.HasPrefix(s, "    ") {
		// In code, order, operators and indentation matter as much as words.
		indent := s[:len(s)-len(strings.TrimLeft(s, " \t"))]
		r.code = true
		r.Data, r.Firm = r.Data.add(indent).join(l.exact), r.Firm.add(indent).join(l.firm)
	}
	if l.slot && l.old >= wordWeight {
		// A frame of one word proves less ("Sounds good", "Sounds great"), so it
		// has to come round once more.
		knownFrame := !r.known.learn(l.frame.add("frame"))
		r.fillsSlot = r.fillsSlot || knownFrame && (l.old >= 2*wordWeight || !r.known.learn(l.frame.add("frame again")))
	}
}

func (r *reader) readFractions(s string) {
	for _, m := range fraction.FindAllStringSubmatch(s, -1) {
		if part, whole := m[1], m[2]; len(part) < len(whole) || len(part) == len(whole) && part <= whole {
			r.addFirm(digest(0).add(part))
		}
	}
}

func (r *reader) readToken(t token, l *line) {
	previous := r.previous
	r.previous = ""
	switch t.kind {
	case mention:
		fresh := r.known.learn(digest(0).add(t.text[1:])) // So that the bare name is no news either.
		// A mention that opens a turn is only its address.
		if r.size > 0 {
			r.subjects = append(r.subjects, subject{t, fresh})
		}
		return
	case instant, opaque:
		r.readFigure(t)
		return
	case number, count, serial, clock:
		r.readFigure(t)
		r.clause, r.numbered = r.clause.add(t.text), true
		l.exact = l.exact.add(t.text)
		return
	case value:
		r.addFirm(digest(0).add(t.text))
	case mark:
		r.readMark(t.text)
		l.punctuate(t.text)
	case word:
		r.readWord(t, digest(0).add(t.text), l)
	case letter: // Pairs of letters stand in for words.
		if r.previous = t.text; previous == "" {
			t.weight = wordWeight / 4
		}
		r.readWord(t, digest(0).add(previous+t.text), l)
	}
	if t.text != "\n" {
		l.exact, l.firm = l.exact.add(t.text), l.firm.add(t.text)
	}
}

func (r *reader) readWord(t token, d digest, l *line) {
	r.Wording, r.clause = r.Wording.add(t.text), r.clause.add(t.text)
	r.size += t.weight
	fresh := r.known.learn(d)
	l.note(t, fresh)
	if fresh {
		r.fresh += t.weight
		r.freshSentence = true
	}
}

func (r *reader) readFigure(t token) {
	fresh := r.known.learn(digest(0).add(t.text))
	if t.kind == instant || t.kind == opaque {
		r.subjects = append(r.subjects, subject{t, fresh})
	}
	if t.kind == instant || t.kind == clock {
		r.hasTime, r.toTheSecond = true, r.toTheSecond || t.kind == instant
		return
	}
	if !fresh {
		return
	}
	r.hasID = r.hasID || t.kind == serial || t.kind == opaque
	r.hasCount = r.hasCount || t.kind == count
	if t.kind != opaque {
		r.noise++
	}
}

func (r *reader) readMark(m string) {
	switch m {
	case "?", "？", "؟":
		r.question, r.newQuestion = true, r.newQuestion || r.freshSentence
		fallthrough
	case ".", "!", "。", "！", "\n":
		r.freshSentence = false
		fallthrough
	case ",", ";", ":", "，", "；", "：", "、":
		if r.numbered {
			r.Data = r.Data.join(r.clause)
		}
		r.clause, r.numbered = 0, false
	default:
		if strings.ContainsFunc(m, func(c rune) bool { return unicode.Is(unicode.So, c) }) {
			r.board = r.board.add(m)
			r.squares++
		}
	}
}

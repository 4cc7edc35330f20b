package markdown

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

const (
	closingFence = "\n" + fence
	// minFenced is the least limit that leaves room to close and reopen a block.
	minFenced = 24
	// minMarked is the same for the styles, even if all of them are open at once.
	minMarked = 96
	// maxMention is the length in bytes of the longest <@1>, <:emoji:1> or
	// @name that is kept whole in text without spaces.
	maxMention = 100
)

// Split cuts text into parts of at most limit UTF-16 units, none of them
// blank. It cuts between paragraphs if it can, else between lines, words or
// graphemes, and moves a mention, URL or piece of code that fits in one part
// to the next rather than cut it. A longer code block is closed, and reopened
// with its language, and so are a quote, a spoiler, bold and the other styles.
// Only white space at the cuts is dropped.
//
// A limit below 2, which could not hold every rune, counts as 2.
func Split(text string, limit int) []string {
	limit = max(limit, 2)
	if isBlank(text) {
		return nil
	}
	if fits(text, limit) {
		return []string{text}
	}
	s := newSplitter(text, limit)
	var parts []string
	for pos := 0; pos < len(s.text); {
		var part string
		if part, pos = s.next(pos); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

type splitter struct {
	text    string
	limit   int
	reserve int     // Room that a part keeps for closing a block and styles.
	pieces  []piece // In order, without overlap.
	marks   []mark  // In the order of their starts.
}

// A piece is a span that Split avoids cutting.
type piece struct {
	span
	// A code block has the line that reopens it, and the bounds of its code.
	opener             string
	codeStart, codeEnd int
}

func newSplitter(text string, limit int) *splitter {
	s := &splitter{text: strings.TrimSpace(text), limit: limit}
	all := spans(s.text, 0, false)
	if limit >= minMarked {
		s.marks = marksOf(s.text, all)
	}
	for _, sp := range all {
		switch {
		case sp.kind == inlineCode && limit >= minMarked && !fits(s.text[sp.start:sp.end], limit/2):
			s.addLongCode(sp)
		case sp.kind == inlineCode, sp.kind == address:
			s.pieces = append(s.pieces, piece{span: sp})
		case sp.kind != quote && limit >= minFenced:
			s.addBlock(sp)
		}
	}
	s.addLinks()
	slices.SortStableFunc(s.marks, func(a, b mark) int { return a.start - b.start })
	closers := map[string]bool{}
	for _, m := range s.marks {
		if !closers[m.closer] {
			closers[m.closer] = true
			s.reserve += len(m.closer)
		}
	}
	if len(closers) > 0 {
		s.reserve++ // For a space between a backslash and a closer.
	}
	return s
}

// addLongCode treats inline code that may have to be cut as a style.
func (s *splitter) addLongCode(sp span) {
	ticks := s.text[sp.start : sp.start+backticks(s.text[sp.start:])]
	s.marks = append(s.marks, mark{ticks, ticks, sp.start, sp.end})
}

// addLinks widens the piece of each URL in a [label](URL) to the whole link.
func (s *splitter) addLinks() {
	from := 0
	for i, p := range s.pieces {
		if label, linked := strings.CutSuffix(s.text[from:p.start], "]("); linked && p.kind == address {
			if open := strings.LastIndexAny(label, "[\n"); open >= 0 && label[open] == '[' {
				s.pieces[i].start = from + open
			}
		}
		from = p.end
	}
}

func (s *splitter) addBlock(sp span) {
	if sp.kind == unclosedBlock {
		s.text += closingFence
		sp.end = len(s.text)
	}
	p := piece{span: sp, opener: fence + "\n", codeStart: sp.start + len(fence)}
	inner := s.text[p.codeStart : sp.end-len(fence)]
	p.codeEnd = p.codeStart + len(strings.TrimRightFunc(inner, unicode.IsSpace))
	line, _, found := strings.Cut(inner, "\n")
	if language := strings.TrimRight(line, " \r"); found && len(line) <= s.limit/3 && isLanguage(language) {
		p.opener = fence + language + "\n"
		p.codeStart += len(line) + 1
	}
	s.pieces = append(s.pieces, p)
	s.reserve = len(closingFence)
}

func isLanguage(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return !inMailbox(r) && r != '#' })
}

// pieceAround returns the piece that a cut at pos would divide, or a zero piece.
func (s *splitter) pieceAround(pos int) piece {
	i, _ := slices.BinarySearchFunc(s.pieces, pos, func(p piece, pos int) int { return cmp.Compare(p.start, pos) })
	if i > 0 && pos < s.pieces[i-1].end {
		return s.pieces[i-1]
	}
	return piece{}
}

// next returns the part that starts at pos, which is empty if it would show
// nothing, and where the part after it starts.
func (s *splitter) next(pos int) (part string, next int) {
	var marks strings.Builder
	for _, m := range s.marksAround(pos) {
		marks.WriteString(m.opener)
	}
	opener := marks.String() + s.pieceAround(pos).opener
	room := s.limit - len(opener)
	if fits(s.text[pos:], room) {
		return opener + s.text[pos:], len(s.text)
	}
	part, next = s.take(pos, s.clearOfDelimiters(pos, s.cut(pos, room-s.reserve), room))
	if part == "" {
		return "", next
	}
	for _, m := range slices.Backward(s.marksAround(next)) {
		if m.closer != "" && strings.HasSuffix(part, `\`) {
			part += " " // Or the closer would be escaped.
		}
		part += m.closer
	}
	return opener + part, next
}

// take returns the text from pos to a cut, with its last block closed, and where the next part starts.
func (s *splitter) take(pos, cut int) (part string, next int) {
	block := s.pieceAround(cut)
	if block.opener == "" {
		return strings.TrimRightFunc(s.text[pos:cut], unicode.IsSpace), s.skipSpace(cut)
	}
	if !isBlank(s.text[max(pos, block.codeStart):cut]) {
		part = s.text[pos:cut] + closingFence
	}
	switch {
	case cut >= block.codeEnd:
		return part, s.skipSpace(block.end) // Our fence stands in for the block's own.
	case s.text[cut] == '\n':
		return part, cut + 1
	}
	return part, cut
}

// marksAround returns the marks that a cut at pos would divide: those of lines first, and then from the outside in.
func (s *splitter) marksAround(pos int) []mark {
	var lines, pairs []mark
	for _, m := range s.marks {
		switch {
		case m.start >= pos:
			return append(lines, pairs...)
		case m.end <= pos:
		case m.closer == "":
			lines = append(lines, m)
		default:
			pairs = append(pairs, m)
		}
	}
	return append(lines, pairs...)
}

// clearOfDelimiters moves a cut that would leave a part with a style's delimiter and none of its text.
func (s *splitter) clearOfDelimiters(pos, cut, room int) int {
	for _, m := range slices.Backward(s.marksAround(cut)) {
		from, to := m.start+len(m.opener), m.end-len(m.closer)
		switch {
		case cut <= m.start:
		case m.start > pos && (cut <= from || isBlank(s.text[from:cut])):
			cut = m.start
		case m.closer != "" && (cut >= to || isBlank(s.text[cut:to])) && fits(s.text[pos:m.end], room-s.reserve+len(m.closer)):
			cut = m.end
		}
	}
	return cut
}

func (s *splitter) skipSpace(pos int) int {
	return len(s.text) - len(strings.TrimLeftFunc(s.text[pos:], unicode.IsSpace))
}

// cut returns where to end the part that starts at pos.
func (s *splitter) cut(pos, room int) int {
	end := pos + prefixLen(s.text[pos:], room)
	if block := s.pieceAround(end); block.opener != "" && onlyOpeners(s.text[pos:max(pos, block.start)]) && block.codeStart < end {
		from := max(pos, block.codeStart)
		if end >= block.codeEnd {
			return max(from, block.codeEnd)
		}
		return from + bestBreak(s.text[from:], end-from, true)
	}
	cut := pos + bestBreak(s.text[pos:], end-pos, s.pieceAround(end).opener != "")
	p := s.pieceAround(cut)
	switch {
	case p.kind == plain:
		return cut
	case p.end <= end:
		return p.end
	case p.start > pos && fits(s.text[p.start:p.end], s.limit-s.reserve):
		return p.start
	case p.opener != "" && (cut <= p.codeStart || cut >= p.codeEnd || isBlank(s.text[p.codeStart:cut])):
		return p.start // One side of the cut would be an empty block.
	}
	return cut
}

// bestBreak returns the best offset from 1 to end at which to cut text.
func bestBreak(text string, end int, code bool) int {
	window := text[:end+1] // A space just past the end is a break too.
	least := end / 3       // An earlier break would leave a stub of a message.
	if code {
		least = 0
	} else if i := strings.LastIndex(window, "\n\n"); i > least {
		return i
	} else if i := strings.LastIndex(window, "\n\r\n"); i > least {
		return i
	}
	if i := strings.LastIndexByte(window, '\n'); i > least {
		return i
	}
	if i := strings.LastIndexAny(window, " \t\n"); i > 0 {
		return i
	}
	if i := wholeGraphemes(text, beforeMention(text[:end])); i > 0 {
		return i
	}
	return end
}

// beforeMention returns where a mention that may run past the end of text
// starts, or else the length of text.
func beforeMention(text string) int {
	i := strings.LastIndexAny(text, "<@>")
	if i < 0 || text[i] == '>' || len(text)-i > maxMention {
		return len(text)
	}
	if strings.HasSuffix(text[:i], "<") {
		i--
	}
	return cmp.Or(i, len(text))
}

// onlyOpeners reports whether text has nothing but what opens a style.
func onlyOpeners(text string) bool { return strings.Trim(text, "*_~|> ") == "" }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

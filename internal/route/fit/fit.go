// Package fit shortens a turn's prompt to a size. Old history goes first, then the
// middle of large pastes. The instructions and the request always stay whole.
package fit

import (
	"fmt"
	"slices"
	"strings"

	"postern/adapters"
)

const (
	// recentLines is how much history is worth more than the whole of a paste, since the request may refer to it.
	recentLines = 4
	// minPaste is the fewest bytes that a paste is clipped to.
	minPaste = 300
	// maxAnswer is the most tokens of a context that are kept free for the answer.
	maxAnswer = 16_384
)

// Room returns the tokens that a prompt may take of a model's context. The rest is for the answer.
func Room(context int64) int64 { return context - min(context/4, maxAnswer) }

// A Prompt is a turn, with what has been taken out of it.
type Prompt struct {
	Turn    adapters.Turn
	Dropped int // Messages left out.
	Clipped int // Pastes that have lost their middle.
	Images  int // Images that are left only as links.
	// InRequest is set if one of those pastes or images came with a message that the turn is to answer.
	InRequest bool
}

// To returns the most of a turn that fits in so many tokens. If nothing does, it
// returns the least that the turn can be. It does not change turn.
func To(room int64, turn adapters.Turn) Prompt {
	whole := Prompt{Turn: turn}
	if p := whole.dropOldest(room, recentLines).clipPastes(room); p.fits(room) {
		return p
	}
	bare := whole.dropOldest(room, 0)
	if p := bare.clipPastes(room); p.fits(room) {
		return p
	}
	return bare.dropImages().clipPastes(room)
}

func (p Prompt) fits(room int64) bool { return Tokens(p.Turn) <= room }

// Omitted says what has been taken out, or returns "".
func (p Prompt) Omitted() string {
	var parts []string
	add := func(n int, one, several string) {
		if n == 1 {
			parts = append(parts, one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf(several, n))
		}
	}
	add(p.Dropped, "the oldest message", "the %d oldest messages")
	add(p.Clipped, "the middle of a long text", "the middle of %d long texts")
	add(p.Images, "an image", "%d images")
	return strings.Join(parts, " and ")
}

// dropOldest leaves out optional lines until the prompt fits, but not the latest keep of them.
//
// It drops in steps of half of the room for messages, measured from the history's
// start. So later turns begin at the same message, and a server can cache their start.
func (p Prompt) dropOldest(room int64, keep int) Prompt {
	excess := Tokens(p.Turn) - room
	if excess <= 0 {
		return p
	}
	step := max((room-fixedTokens(p.Turn))/2, 1)
	goal := (excess + step - 1) / step * step

	history := slices.DeleteFunc(slices.Concat(p.Turn.Earlier, p.Turn.New), func(l adapters.Line) bool { return !l.Optional })
	var freed int64
	for _, line := range history[:max(len(history)-keep, 0)] {
		size := tokensOf(line)
		if freed >= goal || freed >= excess && freed+size > goal+step/4 { // A long message is not dropped only to end a step.
			break
		}
		freed += size
		p.Dropped++
	}
	left := p.Dropped
	p.Turn = rewrite(p.Turn, func(line *adapters.Line) (stays bool) {
		if line.Optional {
			left--
		}
		return !line.Optional || left < 0
	})
	return p
}

// clipPastes clips the longest pastes until the prompt fits. The lengths that it tries
// depend only on room, so that later turns show the same part of a paste.
func (p Prompt) clipPastes(room int64) Prompt {
	const mostBytesInAToken = 8
	clipped := p
	for length := int(room) * mostBytesInAToken; !clipped.fits(room); length -= length / 8 {
		if length <= minPaste {
			return p.clipTo(minPaste)
		}
		clipped = p.clipTo(length)
	}
	return clipped
}

func (p Prompt) clipTo(length int) Prompt {
	p.Turn = rewrite(p.Turn, func(line *adapters.Line) (stays bool) {
		for _, paste := range line.Pastes {
			if short := clip(paste, length); short != paste {
				line.Text = strings.Replace(line.Text, paste, short, 1)
				p.Clipped++
				p.InRequest = p.InRequest || line.Addressed
			}
		}
		return true
	})
	return p
}

// clip keeps length bytes of a text's start and end, with a mark between them.
func clip(text string, length int) string {
	mark := fmt.Sprintf(" [… %d bytes are left out here, to fit your context …] ", len(text)-length)
	if len(text) <= length+2*len(mark) {
		return text
	}
	return strings.ToValidUTF8(text[:length/2]+mark+text[len(text)-length/2:], "")
}

func (p Prompt) dropImages() Prompt {
	p.Turn = rewrite(p.Turn, func(line *adapters.Line) (stays bool) {
		others := slices.DeleteFunc(slices.Clone(line.Files), isImage)
		if n := len(line.Files) - len(others); n > 0 {
			line.Files = others
			p.Images += n
			p.InRequest = p.InRequest || line.Addressed
		}
		return true
	})
	return p
}

// rewrite returns a copy of a turn in which edit has changed or removed each line, oldest first.
func rewrite(turn adapters.Turn, edit func(*adapters.Line) (stays bool)) adapters.Turn {
	for _, lines := range []*[]adapters.Line{&turn.Earlier, &turn.New} {
		var kept []adapters.Line
		for _, line := range *lines {
			if edit(&line) {
				kept = append(kept, line)
			}
		}
		*lines = kept
	}
	return turn
}

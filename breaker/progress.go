package breaker

import (
	"math/bits"
	"slices"
)

const (
	// Each turn gets a score, its news: the weight of its new words as a
	// percentage of par. Par is the weight of new words that a mere
	// acknowledgement or paraphrase has.
	parWeight = 3 * wordWeight // Three words,
	parShare  = 14             // or one word in fourteen, whichever is more.
	par       = 100
	// More than twice par is progress by itself, however idle the turns around it.
	decisive = 2*par + 1
	// Whole sentences share words with what they answer, and are seldom mere
	// acknowledgements, so they may average less.
	sentencePar = 2 * par / 3

	repeatWindow = 8  // How many turns back a repeat is recognised.
	newsWindow   = 16 // The most turns over which news is averaged.
)

// progress is the state of the no-progress rule.
//
// The rule takes these loops for progress, and leaves them to the referee or the budget:
//   - thanks and agreement in whole sentences of fresh words;
//   - an error with no time in it whose counter, decimal id or link changes, or whose id the answer quotes;
//   - an error whose id is part of a file name, or that counts towards a total ("retry 3/50").
//
// It takes this work for a loop:
//   - lines with a time in which only a bare number of four digits or more changes
//     ("10:02:11 rows 2030"), since that looks like an id. "2030 of 9000" does not;
//   - log lines in which only an id and a plain number change ("10:02:11 run 8f3a2c1b: 7 failing");
//   - requests that differ only in a long hexadecimal id, with answers that leave the id out.
type progress struct {
	history
	known []digest // Replaced, never changed in place: copies of a Chain share it.
}

// history is stored field by field, so a change to it needs a new format.
type history struct {
	Idle             int64                     // Turns since the last sure sign of progress.
	News             [newsWindow]uint8         // Of those turns, latest first.
	Sentences        uint16                    // A bit for each of them that had more than three words, latest lowest.
	Recent           [repeatWindow]fingerprint // Latest first.
	Repeated         bool                      // The last turn had been said before.
	RepeatedQuestion bool                      // The last turn was a repeat and a question.
	LogLine          bool                      // The last turn was a log line.
	ModestNews       bool                      // The last turn was at or above par, yet not decisive.
}

func (p *progress) observe(text string) {
	known := newVocabulary(p.known)
	r := read(text, p.Recent[0], known)
	p.known = known.recent()

	news, repeated := p.score(r)
	copy(p.Recent[1:], p.Recent[:])
	p.Recent[0] = r.fingerprint
	switch {
	case news >= decisive:
		p.resetIdle()
	case repeated && p.Repeated && r.size > parWeight:
		// Several agents take many turns to repeat themselves, but two whole
		// sentences repeated in a row are a sure sign of a loop, so they count twice.
		p.recordIdle(news, r.size)
		p.recordIdle(news, r.size)
	case p.ModestNews && (repeated || news < par && r.size <= wordWeight && max(p.News[0], p.News[1]) > par):
		// In review and instruction one side brings all the news, and the other's
		// usual reply says nothing either way. Nor does any single word, but a
		// turn just at par may be an acknowledgement itself.
	default:
		p.recordIdle(news, r.size)
	}
	p.Repeated, p.RepeatedQuestion, p.LogLine = repeated, repeated && r.question, r.logLine
	p.ModestNews = par <= news && news < decisive
}

// score returns the news in a turn, and whether it repeats a recent one.
func (p *progress) score(r reading) (news int, repeated bool) {
	if r.followsUp {
		return decisive, false
	}
	// The numbers in a log line, and in the prose that answers one, change
	// whether or not anything is achieved.
	noisy := (r.logLine || p.LogLine && !r.code) && r.noise <= maxNoise
	sameData := func(t fingerprint) bool { return t.Data == r.Data || noisy && t.Firm == r.Firm }
	repeats := func(t fingerprint) bool { return t.Wording == r.Wording && sameData(t) }
	if slices.ContainsFunc(p.Recent[:], repeats) {
		return 0, true
	}
	hasData := r.Firm != 0 || r.Data != 0 && !noisy
	if r.newQuestion || r.fillsSlot || hasData && !slices.ContainsFunc(p.Recent[:], sameData) {
		return decisive, false
	}
	least := parWeight
	if p.RepeatedQuestion && r.size <= 2*parWeight { // A terse answer to "Status?" needs only one new word.
		least = wordWeight
	}
	return par * r.fresh / max(least, r.size/parShare), false
}

func (p *progress) recordIdle(news, size int) {
	copy(p.News[1:], p.News[:])
	p.News[0] = uint8(news)
	if p.Sentences <<= 1; size > parWeight {
		p.Sentences |= 1
	}
	p.Idle++
}

func (p *progress) resetIdle() { p.Idle, p.News, p.ModestNews = 0, [newsWindow]uint8{}, false }

// stalled reports whether the last patience turns were idle and averaged below
// par. The average lets one wordy thank-you pass for what it is, and one curt
// reply amid work too. A turn above par may be where work resumes, so it is
// always answered.
func (p *progress) stalled(patience int) bool {
	window, total := p.News[:min(patience, newsWindow)], 0
	for _, news := range window {
		total += int(news)
	}
	bar := par
	if sentences := bits.OnesCount16(p.Sentences << (newsWindow - len(window))); 2*sentences > len(window) {
		bar = sentencePar
	}
	return p.Idle >= int64(patience) && total < bar*len(window) && p.News[0] < par
}

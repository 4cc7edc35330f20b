package replay

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"postern/breaker"
)

// maxLoopTurns is the most turns of a loop that may pass if it is to count as stopped.
const maxLoopTurns = 10

// A Result is what the breaker did with one transcript.
type Result struct {
	ID       string        `json:"id"`
	TripAt   *int          `json:"trip_at"` // The last turn let through, if the next was held.
	Rule     *breaker.Rule `json:"rule"`
	Failures []error       `json:"-"` // The referee's.

	transcript Transcript
	verdict    string
}

// An outcome compares a result with its transcript's label.
type outcome int

const (
	unlabelled outcome = iota
	passed             // Productive, and let through.
	overBudget         // Still productive when its budget ran out.
	falseCut           // Still productive when it was taken for a loop.
	stopped            // A loop, held in time.
	missed             // A loop, held late or never.
	outcomes
)

func (r Result) outcome() outcome {
	from := r.transcript.LoopFrom
	switch {
	case !r.transcript.Labelled:
		return unlabelled
	case r.TripAt == nil && from == nil:
		return passed
	case r.TripAt == nil:
		return missed
	case from != nil && *r.TripAt >= *from+maxLoopTurns:
		return missed
	case from != nil && *r.TripAt+1 >= *from:
		return stopped
	case *r.Rule == breaker.Budget:
		return overBudget
	}
	return falseCut
}

// String returns one line for people.
func (r Result) String() string {
	line, last := r.ID, len(r.transcript.Turns)-1
	if strings.ContainsFunc(line, unicode.IsControl) {
		line = strconv.Quote(line)
	}
	if r.TripAt == nil {
		line += fmt.Sprintf(": runs to its end, turn %d", last)
	} else {
		line += fmt.Sprintf(": held after turn %d of %d (%s)", *r.TripAt, last, *r.Rule)
	}
	if from := r.transcript.LoopFrom; from != nil {
		line += fmt.Sprintf("; loops from turn %d", *from)
	}
	switch r.outcome() {
	case falseCut:
		line += "; FALSE CUT"
	case missed:
		line += "; missed"
	}
	if r.verdict != "" {
		line += ". Referee: " + r.verdict
	}
	return line + "\n"
}

// A Score sums results up. The zero value has none.
type Score struct {
	transcripts, held, loops int
	by                       [outcomes]int
}

// Add counts r.
func (s *Score) Add(r Result) {
	s.transcripts++
	s.by[r.outcome()]++
	if r.TripAt != nil {
		s.held++
	}
	if r.transcript.LoopFrom != nil {
		s.loops++
	}
}

// String returns the lines that follow the results, if there were any.
func (s *Score) String() string {
	if s.transcripts == 0 {
		return ""
	}
	text := fmt.Sprintf("\nHeld: %d of %d\n", s.held, s.transcripts)
	if labelled := s.transcripts - s.by[unlabelled]; labelled > 0 {
		text += fmt.Sprintf("Loops stopped within %d turns: %d of %d\nFalse cuts: %d of %d\nWork held at its budget: %d\n",
			maxLoopTurns, s.by[stopped], s.loops, s.by[falseCut], labelled, s.by[overBudget])
	}
	return text
}

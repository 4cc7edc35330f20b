package harness

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A Talk is a conversation in #general, which holds 200 messages before the first turn.
type Talk struct {
	Profiles []string // The operator asks them in rotation.
	Chatter  int      // Messages to nobody before each question.
}

// Repeats starts Postern, holds a talk, and returns for each of so many turns the share
// of its request's bytes that repeat the start of the same profile's last request.
func (r *Rig) Repeats(talk Talk, turns int) (shares []float64) {
	r.t.Helper()
	r.Set("", "LOOP_MAX_TURNS_PER_HOUR=10000")
	for i, id := range talk.Profiles {
		r.Agents.Answer(id, func(t Turn) string { return prose(i+1, t.Number, 60) })
	}
	r.Start()
	said := 0
	say := func(to string) {
		said++
		r.Say(to + prose(0, said, 30))
	}
	for range 200 {
		say("")
	}
	for i := range len(talk.Profiles) + turns { // A profile's first request has none to repeat.
		for range talk.Chatter {
			say("")
		}
		say("@" + talk.Profiles[i%len(talk.Profiles)] + " ")
		r.Settle()
	}
	last := make(map[string][]byte)
	for _, t := range r.Agents.Turns("") {
		if before, ok := last[t.Profile]; ok {
			shares = append(shares, Repeated(before, t.Body))
		}
		last[t.Profile] = t.Body
	}
	if len(shares) != turns {
		r.t.Fatalf("%d turns were measured, want %d", len(shares), turns)
	}
	return shares
}

// Repeated returns the share of a request's bytes that repeat the start of the last one.
func Repeated(last, request []byte) float64 {
	n := 0
	for n < min(len(last), len(request)) && last[n] == request[n] {
		n++
	}
	return float64(n) / float64(len(request))
}

// Mean returns the arithmetic mean.
func Mean(values []float64) (mean float64) {
	for _, v := range values {
		mean += v / float64(len(values))
	}
	return mean
}

// prose returns an author's nth message, of up to so many words. It is the same in every run.
func prose(author, n, most int) string {
	words := strings.Fields("the report table build is was late green after before we should check every order again today because it failed")
	random := rand.New(rand.NewPCG(uint64(author), uint64(n)))
	text := []string{fmt.Sprintf("On item %d:", n)}
	for range 1 + random.IntN(most) {
		text = append(text, words[random.IntN(len(words))])
	}
	return strings.Join(text, " ")
}

package council

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/route"
	"postern/internal/secret"
	"postern/profiles"
)

// titleLength is within what Discord allows a thread.
const titleLength = 80

// A Deliberation is one question and all that has come of it. It is stored
// whole after every step, so that no step is taken twice.
type Deliberation struct {
	ID       string       `json:"id"`      // In Discord, that of its turn.
	Council  string       `json:"council"` // The profile's ID.
	Asker    string       `json:"asker"`
	Began    time.Time    `json:"began"`
	Channel  chat.Channel `json:"channel,omitzero"` // Where it was asked for.
	Thread   chat.Channel `json:"thread,omitzero"`  // Where it takes place.
	Title    string       `json:"title"`            // One line, without secrets.
	Question string       `json:"question"`
	Briefs   []Brief      `json:"briefs,omitempty"`

	Quorum  int     `json:"quorum"`
	Seats   []*Seat `json:"seats"`   // The analyst, the critics and the synthesizer, in that order.
	Checked bool    `json:"checked"` // Every member has had its health check.

	// CommandKey is the key of the last turn that `postern deliberate` submitted for the deliberation.
	CommandKey string `json:"command_key,omitempty"`
	// Awaited is set from the opening of the thread until Run has seen the turn end.
	Awaited bool `json:"awaited,omitempty"`

	Publication Publication `json:"publication"`
	// Offers are the repositories that the synthesis may be built in. Buttons count into them.
	Offers []Target `json:"offers,omitempty"`
}

// A Brief is a text file that came with the question.
type Brief struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// A Role is a part in a deliberation. Each has a round of its own.
type Role string

// The roles.
const (
	Analyst     Role = "analyst"
	Critic      Role = "critic"
	Synthesizer Role = "synthesizer"
)

var rounds = []Role{Analyst, Critic, Synthesizer}

// A Seat is one member in one role. It is settled once it has an answer or a failure.
type Seat struct {
	Role    Role            `json:"role"`
	Profile string          `json:"profile"`
	Name    string          `json:"name"`
	Asked   int             `json:"asked"` // More than once only after an interruption.
	Answer  string          `json:"answer,omitempty"`
	Files   []adapters.File `json:"files,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

func (s *Seat) settled() bool { return s.Answer != "" || s.Failure != "" }

func (s *Seat) failed() bool { return s.Failure != "" }

func (s *Seat) excuse() string { return s.label() + " did not answer: " + s.Failure }

func (s *Seat) label() string { return fmt.Sprintf("%s (%s)", s.Name, s.Role) }

// seatsOf returns a council's seats. One that nobody can take has failed already.
func seatsOf(set *profiles.Set, council *profiles.Profile) []*Seat {
	var seats []*Seat
	add := func(role Role, key, name string) {
		name = strings.TrimPrefix(name, "@")
		seat := &Seat{Role: role, Name: name}
		switch p := set.FindRoute(name); {
		case p == nil:
			seat.Failure = absence(set, key, name)
		case !route.Serves(p):
			seat.Failure = fmt.Sprintf("a profile with AGENT_ADAPTER=%s cannot be a member; correct %s", p.Adapter, key)
		case slices.ContainsFunc(seats, func(s *Seat) bool { return s.Role == role && s.Profile == p.ID }):
			seat.Failure = fmt.Sprintf("it is another name of %s; name each profile once in %s", p.Name, key)
		default:
			seat.Profile, seat.Name = p.ID, p.Name
		}
		seats = append(seats, seat)
	}
	add(Analyst, keyAnalyst.Name, keyAnalyst.Get(council.Settings))
	for _, name := range keyCritics.Get(council.Settings) {
		add(Critic, keyCritics.Name, name)
	}
	add(Synthesizer, keySynthesizer.Name, keySynthesizer.Get(council.Settings))
	return seats
}

func absence(set *profiles.Set, key, name string) string {
	if p, ok := set.ProblemOf(name); ok {
		return "its profile is off: " + secret.RedactLine(p.Err.Error(), set.Secrets())
	}
	return "no profile has that name; correct " + key
}

func (d *Deliberation) seats(match func(*Seat) bool) []*Seat {
	return slices.DeleteFunc(slices.Clone(d.Seats), func(s *Seat) bool { return !match(s) })
}

func (d *Deliberation) number(s *Seat) int { return slices.Index(d.Seats, s) }

// Synthesis returns the synthesizer's answer, or "" if there is none.
func (d *Deliberation) Synthesis() string { return d.Seats[len(d.Seats)-1].Answer }

// Critics returns how many critics answered, and how many there are.
func (d *Deliberation) Critics() (answered, all int) {
	return len(d.seats(func(s *Seat) bool { return s.Role == Critic && s.Answer != "" })), len(d.Seats) - 2
}

// Reviewed reports whether there is a synthesis that a quorum of critics stands behind.
func (d *Deliberation) Reviewed() bool {
	answered, _ := d.Critics()
	return answered >= d.Quorum && d.Synthesis() != ""
}

// concluded reports whether the three rounds are over.
func (d *Deliberation) concluded() bool {
	return !slices.ContainsFunc(d.Seats, func(s *Seat) bool { return !s.settled() })
}

// Verdict says in one line how far the result can be relied on.
func (d *Deliberation) Verdict() string {
	answered, all := d.Critics()
	count := fmt.Sprintf("%d of %d critics answered", answered, all)
	switch {
	case d.Reviewed():
		return "Reviewed: " + count + "."
	case d.Synthesis() == "":
		return "Unreviewed: " + count + ", and there is no synthesis."
	}
	return fmt.Sprintf("Unreviewed: %s, and the quorum is %d.", count, d.Quorum)
}

// decoration matches the Markdown around a line: a code fence, a rule, and the
// marks of a heading, a list, a quote or bold type. A dash in -1 or --force is none.
var decoration = regexp.MustCompile("^(?:```|~~~)\\w*$|^[-=*_ ]+$|^(?:(?:#+|[-*>]) +)+|\\*\\*")

// titleOf returns the first line of a text that says anything.
func titleOf(text string) string {
	for line := range strings.Lines(text) {
		if line = markdown.Clip(decoration.ReplaceAllString(strings.TrimSpace(line), ""), titleLength); line != "" {
			return line
		}
	}
	return "A question"
}

// matter returns the question and its briefs as one text.
func (d *Deliberation) matter() string {
	texts := []string{d.Question}
	for _, b := range d.Briefs {
		texts = append(texts, b.Text)
	}
	return strings.Join(texts, "\n\n")
}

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
	"postern/internal/work"
	"postern/profiles"
)

// titleLength is within what Discord allows a thread.
const titleLength = 80

// A Deliberation is one question and all that has come of it. It is stored
// whole after every step, so that no step is taken twice.
type Deliberation struct {
	ID       string       `json:"id"`      // Also the ID of its first turn.
	Council  string       `json:"council"` // The profile's ID.
	Asker    string       `json:"asker"`
	Agent    string       `json:"agent,omitempty"` // The ID of the profile that asked, if one did.
	Began    time.Time    `json:"began"`
	Channel  chat.Channel `json:"channel,omitzero"` // Where it was asked for.
	Thread   chat.Channel `json:"thread,omitzero"`  // Where it takes place.
	Title    string       `json:"title"`            // One line, without secrets.
	Question string       `json:"question"`
	Briefs   []Brief      `json:"briefs,omitempty"`

	Quorum  int       `json:"quorum"`
	Members []*Member `json:"seats"`   // The analyst, the critics and the synthesizer, in that order.
	Checked bool      `json:"checked"` // Every member has had its health check.

	// CommandKey is the key of the last turn that `postern deliberate` or the Go on button submitted for the deliberation.
	CommandKey string `json:"command_key,omitempty"`
	// Awaited is set from the opening of the thread until Run has seen the turn end.
	Awaited bool `json:"awaited,omitempty"`

	Publication Publication `json:"publication"`
	// Offers are the repositories that the synthesis may be built in. A button's argument is an index into them.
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

// A Member is one profile in one role. It is settled once it has an answer or a failure.
type Member struct {
	Role    Role            `json:"role"`
	Profile string          `json:"profile"`
	Name    string          `json:"name"`
	Asked   int             `json:"asked"` // More than once only after an interruption.
	Answer  string          `json:"answer,omitempty"`
	Files   []adapters.File `json:"files,omitempty"`
	Failure string          `json:"failure,omitempty"`
}

func (m *Member) settled() bool { return m.Answer != "" || m.Failure != "" }

func (m *Member) failed() bool { return m.Failure != "" }

func (m *Member) failureText() string { return m.label() + " did not answer: " + m.Failure }

func (m *Member) label() string { return fmt.Sprintf("%s (%s)", m.Name, m.Role) }

// membersOf returns a council's members. A member with no usable profile has failed already.
func membersOf(set *profiles.Set, council *profiles.Profile) []*Member {
	var members []*Member
	add := func(role Role, key, name string) {
		name = strings.TrimPrefix(name, "@")
		member := &Member{Role: role, Name: name}
		switch p := set.FindRoute(name); {
		case p == nil:
			member.Failure = whyMissing(set, key, name)
		case !route.Serves(p):
			member.Failure = fmt.Sprintf("a profile with AGENT_ADAPTER=%s cannot be a member; correct %s", p.Adapter, key)
		case slices.ContainsFunc(members, func(m *Member) bool { return m.Role == role && m.Profile == p.ID }):
			member.Failure = fmt.Sprintf("it is another name of %s; name each profile once in %s", p.Name, key)
		default:
			member.Profile, member.Name = p.ID, p.Name
		}
		members = append(members, member)
	}
	add(Analyst, keyAnalyst.Name, keyAnalyst.Get(council.Settings))
	for _, name := range keyCritics.Get(council.Settings) {
		add(Critic, keyCritics.Name, name)
	}
	add(Synthesizer, keySynthesizer.Name, keySynthesizer.Get(council.Settings))
	return members
}

func whyMissing(set *profiles.Set, key, name string) string {
	if p, ok := set.ProblemOf(name); ok {
		return "its profile is off: " + set.Redactor().Line(p.Err.Error())
	}
	return "no profile has that name; correct " + key
}

func (d *Deliberation) membersWhere(match func(*Member) bool) []*Member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(m *Member) bool { return !match(m) })
}

func (d *Deliberation) number(m *Member) int { return slices.Index(d.Members, m) }

// Synthesis returns the synthesizer's answer, or "" if there is none.
func (d *Deliberation) Synthesis() string { return d.Members[len(d.Members)-1].Answer }

// turn returns the ID of the only turn that may work on the deliberation.
func (d *Deliberation) turn() string {
	if d.CommandKey == "" {
		return d.ID
	}
	return work.TurnID(d.CommandKey)
}

// Critics returns how many critics answered, and how many there are.
func (d *Deliberation) Critics() (answered, all int) {
	return len(d.membersWhere(func(m *Member) bool { return m.Role == Critic && m.Answer != "" })), len(d.Members) - 2
}

// Reviewed reports whether there is a synthesis that a quorum of critics stands behind.
func (d *Deliberation) Reviewed() bool {
	answered, _ := d.Critics()
	return answered >= d.Quorum && d.Synthesis() != ""
}

// concluded reports whether the three rounds are over.
func (d *Deliberation) concluded() bool {
	return !slices.ContainsFunc(d.Members, func(m *Member) bool { return !m.settled() })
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

// fullQuestion returns the question and its briefs as one text.
func (d *Deliberation) fullQuestion() string {
	texts := []string{d.Question}
	for _, b := range d.Briefs {
		texts = append(texts, b.Text)
	}
	return strings.Join(texts, "\n\n")
}

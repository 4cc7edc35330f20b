package council

import (
	"fmt"
	"strings"

	"postern/adapters"
	"postern/profiles"
)

const instructions = `You are %s, a member of a council that works for the git checkout at %s.
It takes a question through three rounds: an analyst makes the case, critics try to break it, and a synthesizer reconciles them.
Each message you are shown is labelled with its author. The one marked "to you" is your task; the rest is material to judge.
Write only your answer, in Markdown and in the language of the question. Change no files.`

var tasks = map[Role]string{
	Analyst: "Round 1: make the case. Recommend one answer to the question, with your reasons, " +
		"the assumptions that it rests on and the alternatives that you set aside.",
	Critic: "Round 2: try to break the case. Give its weakest assumptions, what it overlooks and how it would fail, " +
		"the gravest first. Do not restate it, and invent no objection.",
	Synthesizer: "Round 3: reconcile. Decide the question, say which objections stand and what they change, and what is still open. " +
		"Where a member did not answer, do not supply its view, and say what went unexamined. " +
		"Write so that someone who has read nothing else can plan and build from it.",
}

const askedAgain = "You began on this before, and were cut off. What you did then may have taken effect, so check before you repeat it."

// prompt returns a member's turn: the question, the earlier rounds and its task.
// Critics do not see each other.
func (d *Deliberation) prompt(member *Member, profile *profiles.Profile, checkout string) adapters.Turn {
	id := fmt.Sprintf("%s-%d", d.ID, d.number(member))
	turn := adapters.Turn{
		ID: id, Conversation: "council-" + id, Readable: []string{checkout},
		Instructions: strings.TrimSpace(profile.Soul + "\n\n" + fmt.Sprintf(instructions, profile.Name, checkout)),
	}
	if d.Question != "" {
		turn.New = append(turn.New, adapters.Line{Author: "the question, from " + d.Asker, Text: d.Question})
	}
	// A member whose context is small gets a part of every brief and answer.
	add := func(author, text string) {
		turn.New = append(turn.New, adapters.Line{Author: author, Text: text, Pastes: []string{text}})
	}
	for _, b := range d.Briefs {
		add("the brief "+b.Name, b.Text)
	}
	for _, earlier := range d.Members {
		if earlier.Role == member.Role {
			break
		}
		if earlier.Failure != "" {
			add("Postern", earlier.failureText())
		} else {
			add(earlier.label(), earlier.Answer)
		}
	}
	if member.Asked > 1 {
		turn.New = append(turn.New, adapters.Line{Author: "Postern", Text: askedAgain})
	}
	turn.New = append(turn.New, adapters.Line{Author: "Postern, to you", Addressed: true, Text: tasks[member.Role]})
	return turn
}

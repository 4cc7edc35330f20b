// Package script is the adapter for rehearsals: it answers with canned lines
// from a file, and no model is involved.
//
//	# A comment.
//	when numbers => [wait 2s] We have 42.\nAnything else?
//	A plain line answers when no other does.
//
// Lines that answer the same message take turns. A NO_REPLY line leaves no message
// in the history, so the rotation stays on that line. docs/agents.md has the syntax.
package script

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/adapters"
	"postern/internal/envfile"
)

// Config says where the lines are.
type Config struct {
	File string // Read at each turn, so that edits apply at once.
}

// New returns an agent that answers from the file. It is an adapters.Checker.
func New(config Config) adapters.Agent { return &agent{config} }

type agent struct{ Config }

func (a *agent) Answer(ctx context.Context, turn adapters.Turn, out adapters.Output) (adapters.Reply, error) {
	if ctx.Err() != nil {
		return adapters.Reply{}, context.Cause(ctx)
	}
	lines, err := a.lines()
	if err != nil {
		return adapters.Reply{}, err
	}
	rotation := matchingLines(lines, messageToAnswer(turn.New))
	if len(rotation) == 0 {
		return adapters.Reply{}, fmt.Errorf("%s has no line for this message; add a plain line, which answers anything", a.File)
	}
	return next(rotation, slices.Concat(turn.Earlier, turn.New)).perform(ctx, turn.Tools, out)
}

func (a *agent) Check(context.Context) error {
	_, err := a.lines()
	return err
}

func (a *agent) lines() ([]line, error) {
	text, err := envfile.ReadText(a.File)
	if err != nil {
		return nil, fmt.Errorf("read the script that AGENT_SCRIPT names: %w", err)
	}
	return parse(a.File, text)
}

// messageToAnswer returns the newest message that addresses the agent, so that people who
// chat nearby derail nothing. If none does, it returns the newest of all.
func messageToAnswer(messages []adapters.Line) (text string) {
	for _, m := range slices.Backward(messages) {
		if m.Addressed || addressedByLabel(m) {
			return m.Text
		}
		text = cmp.Or(text, m.Text)
	}
	return text
}

// code matches text in backticks, where a cue is quoted and not meant.
var code = regexp.MustCompile("`[^`]*`")

// matchingLines returns the lines with the first cue that message holds, or else
// the plain lines.
func matchingLines(lines []line, message string) []line {
	message = fold(code.ReplaceAllString(message, " "))
	cue := ""
	for _, l := range lines {
		if l.cue != "" && strings.Contains(message, l.cue) {
			cue = l.cue
			break
		}
	}
	return slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.cue != cue })
}

// next returns the line after the last one that the agent said. The history is the
// only state, so the place survives a restart, and the loss of old messages.
func next(rotation []line, history []adapters.Line) line {
	replies := make([]string, len(rotation))
	for i, l := range rotation {
		replies[i] = fold(l.reply)
	}
	var said []string // Newest first.
	for _, m := range slices.Backward(history) {
		if text := fold(m.Text); m.Own && slices.Contains(replies, text) {
			said = append(said, text)
		}
	}
	// A reply may be in the rotation twice, so take the first place that is
	// preceded by the longest run of the agent's latest replies.
	place, longest := 0, 0
	for i := 1; i <= len(rotation); i++ {
		run := 0
		for run < min(len(said), len(rotation)) && said[run] == replies[(i-1-run+len(rotation))%len(rotation)] {
			run++
		}
		if run > longest {
			place, longest = i, run
		}
	}
	return rotation[place%len(rotation)]
}

// fold makes texts equal that differ only in case and spacing.
func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

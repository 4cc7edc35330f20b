package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"postern/adapters"
)

// A step comes before a line's reply. It is a pause, or else a call of a tool.
type step struct {
	wait      time.Duration
	tool      string
	arguments json.RawMessage
}

var (
	waiting = regexp.MustCompile(`(?i)^\[wait\b([^\]]*)(\]?)(.*)$`)
	// calling needs more than the word, so that a reply may still open with "[call me]".
	calling = regexp.MustCompile(`(?i)^\[call\s+([a-z_]+)\s*(\{.*)$`)
)

// cutStep returns the step that source opens with, or nil, and the rest.
func cutStep(source string) (_ *step, rest string, _ error) {
	if m := waiting.FindStringSubmatch(source); m != nil {
		wait, err := time.ParseDuration(strings.TrimSpace(m[1]))
		if err != nil || wait < 0 || m[2] == "" {
			return nil, "", errors.New("the pause is not understood; write it like [wait 700ms], [wait 5s] or [wait 1m]")
		}
		return &step{wait: wait}, strings.TrimSpace(m[3]), nil
	}
	m := calling.FindStringSubmatch(source)
	if m == nil {
		return nil, source, nil
	}
	s, decoder := &step{tool: strings.ToLower(m[1])}, json.NewDecoder(strings.NewReader(m[2]))
	err := decoder.Decode(&s.arguments)
	rest, closed := strings.CutPrefix(strings.TrimSpace(m[2][decoder.InputOffset():]), "]")
	if err != nil || !closed {
		return nil, "", errors.New(`the call is not understood; write it on one line, with straight quotes, like [call read_messages {"limit": 5}]`)
	}
	return s, strings.TrimSpace(rest), nil
}

// resultMark stands in a reply for what the line's last call returned.
const resultMark = "{result}"

// perform takes a line's steps, and returns its reply. A call that is refused leaves a note.
func (l line) perform(ctx context.Context, tools adapters.Tools, out adapters.Output) (adapters.Reply, error) {
	reply := adapters.Reply{Text: l.reply}
	for _, s := range l.steps {
		switch {
		case s.tool == "":
			select {
			case <-time.After(s.wait):
			case <-ctx.Done():
			}
		case tools == nil:
			return adapters.Reply{}, fmt.Errorf("its script calls %s, and it has no tools here; set AGENT_TOOLS=all", s.tool)
		default:
			out.Status(s.tool)
			result, err := tools.Call(ctx, s.tool, s.arguments)
			if err != nil {
				result = err.Error()
				reply.Notes = append(reply.Notes, s.tool+" was refused: "+result)
			}
			reply.Text = strings.ReplaceAll(l.reply, resultMark, result)
		}
		if ctx.Err() != nil {
			return adapters.Reply{}, context.Cause(ctx)
		}
	}
	return reply, nil
}

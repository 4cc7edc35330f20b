// Package teamwork has the tools by which an agent asks other agents, or a person. Each
// returns at once: the core stores the request, and the answer wakes the agent in a later turn.
package teamwork

import (
	"context"

	"postern/internal/tool"
	"postern/internal/work"
)

// Core is the part of the gateway that keeps requests.
type Core interface {
	Delegate(ctx context.Context, d work.Delegation) error
	Ask(ctx context.Context, q work.Question) error
}

// Tools returns delegate and ask_person.
func Tools(core Core) []tool.Tool {
	t := tools{core}
	return []tool.Tool{
		tool.New("delegate", delegateDescription, t.delegate),
		tool.New("ask_person", askDescription, t.ask),
	}
}

type tools struct{ core Core }

const (
	delegateDescription = "Give tasks to other agents, who work on them at the same time. Put all the tasks in one call. " +
		"This does not return their answers: after the call, end your turn. You are woken once, with every answer or failure, and then you write the result."
	delegated = "The tasks are posted. The answers are not here yet, so do not guess them, and do not call this again. " +
		"End your turn now, with one short sentence or NO_REPLY. You will be woken with the answers."

	askDescription = "Ask the person you work for a question, when you cannot go on without their decision. " +
		"This does not return the answer, which may take hours: after the call, end your turn. You are woken with the answer, and then you finish the work."
	asked = "The question is posted. There is no answer yet, so do not guess it, and do not repeat the question. " +
		"End your turn now, with NO_REPLY. You will be woken with the answer."
)

type delegateArguments struct {
	Tasks  []task `json:"tasks" jsonschema:"One task for each agent"`
	Thread bool   `json:"thread,omitempty" jsonschema:"Have each agent work in a thread of its own, to keep long work out of the channel"`
}

type task struct {
	Agent string `json:"agent" jsonschema:"The name of another agent"`
	Task  string `json:"task" jsonschema:"What it is to do, with all that it needs to know"`
}

func (t tools) delegate(ctx context.Context, call tool.Call, in delegateArguments) (string, error) {
	d := work.Delegation{Key: call.Key, Actor: call.Actor, InThread: in.Thread}
	for _, task := range in.Tasks {
		d.Tasks = append(d.Tasks, work.Task{Agent: task.Agent, Text: task.Task})
	}
	if err := t.core.Delegate(ctx, d); err != nil {
		return "", err
	}
	return delegated, nil
}

type askArguments struct {
	Question string   `json:"question" jsonschema:"One question that makes sense by itself"`
	Options  []string `json:"options,omitempty" jsonschema:"Up to 10 short answers, shown as buttons. The person can also type another"`
}

func (t tools) ask(ctx context.Context, call tool.Call, in askArguments) (string, error) {
	if err := t.core.Ask(ctx, work.Question{Key: call.Key, Actor: call.Actor, Text: in.Question, Options: in.Options}); err != nil {
		return "", err
	}
	return asked, nil
}

package gateway_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"pgregory.net/rapid"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// A deed is something that an agent does, and that spends budget.
type deed string

const (
	handsOff   deed = "handoff"
	sends      deed = "send"
	dispatches deed = "dispatch"
	schedules  deed = "schedule"
	speaksLate deed = "late"
)

var deeds = []deed{handsOff, sends, dispatches, schedules, speaksLate}

// maxTasks ends jobs that schedule jobs, which the jobs feature bounds by time.
const maxTasks = 60

// An action is what an agent does beside its reply, during the turn or after it.
type action struct {
	deed  deed
	after time.Duration
	to    string
}

func (w *world) actions(t *rapid.T) []action {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) action {
		// The nanosecond keeps it apart from a HALT and a RESUME that are given at one instant.
		after := pause.Draw(t, "after") + time.Nanosecond
		return action{rapid.SampledFrom(deeds[1:]).Draw(t, "deed"), after, rapid.SampledFrom(w.names).Draw(t, "to")}
	}), 0, 3).Draw(t, "actions")
}

// A process lives from a conversation's first turn until its lease is revoked, as an ACP agent's does.
type process struct {
	adapters.Lease
	profile      string
	task, direct string // Of its last turn, as in a tag.
	busy         bool
	unsaid       *string // What it has begun to say between turns, if anything.
}

func (p *process) revoked() bool {
	select {
	case <-p.Revoked:
		return true
	default:
		return false
	}
}

func (w *world) Issue(ctx context.Context, a chat.Actor) (secret.Value, error) {
	key := secret.Value(rand.Text())
	return key, w.Move(ctx, key, a)
}

func (w *world) Move(_ context.Context, key secret.Value, to chat.Actor) error {
	w.locked(func() { w.keys[key] = to })
	return nil
}

func (*world) Void(context.Context, secret.Value) error                { return nil }
func (*world) KillStrays(context.Context, func(chat.Actor) bool) error { return nil }

func (w *world) For(p *profiles.Profile) adapters.Agent                    { return agent{w, p.ID} }
func (*world) Reap(string) error                                           { return nil }
func (*world) ProbeWithFallbacks(context.Context, *profiles.Profile) error { return nil }

type agent struct {
	*world
	profile string
}

func (a agent) Answer(ctx context.Context, turn adapters.Turn, _ adapters.Output) (adapters.Reply, error) {
	p, err := a.process(ctx, turn)
	if err != nil {
		return adapters.Reply{}, err
	}
	var r reply
	var word string
	a.locked(func() {
		p.busy, p.unsaid = true, nil // This turn takes over any work between turns.
		a.read(ctx, p, turn)
		a.turns++
		r, word = a.replies[a.turns%len(a.replies)], "task"+p.task+p.direct+" "
	})
	defer a.locked(func() { p.busy = false })
	for _, action := range r.also {
		a.acting.Go(func() { a.act(p, action) })
	}
	select {
	case <-time.After(r.after):
	case <-ctx.Done(): // It replies all the same, too late.
	}
	if r.words == 0 {
		return adapters.Reply{}, errors.New("out of order")
	}
	return adapters.Reply{Text: mentions(r.to) + strings.Repeat(word, r.words)}, nil
}

func (a agent) process(ctx context.Context, turn adapters.Turn) (p *process, err error) {
	if a.locked(func() { p = a.processes[turn.Conversation] }); p != nil && !p.revoked() {
		return p, nil
	}
	p = &process{profile: a.profile}
	p.Lease, err = turn.Lease(ctx)
	a.locked(func() { a.processes[turn.Conversation] = p })
	return p, err
}

// read finds the turn's task, and checks that the turn may run. The caller holds a.mu.
func (a agent) read(ctx context.Context, p *process, turn adapters.Turn) {
	for _, line := range turn.New {
		if !line.Addressed {
			continue
		}
		chain, m := work.ActorOf(ctx).Chain, tag.FindStringSubmatch(line.Text)
		if m == nil {
			m = tag.FindStringSubmatch("task" + a.taskOf[chain])
		}
		p.task, p.direct, a.taskOf[chain] = m[1], "", m[1]
		switch d := deed(m[3]); {
		case strings.HasPrefix(line.Author, "person"):
			p.direct = "direct"
		case d == dispatches, d == schedules:
			a.count(turn.ID, d, a.profile, p.task)
		default:
			a.count(turn.ID, handsOff, a.profile, p.task)
		}
		a.begin(ctx, "a turn", a.profile, p.task, p.direct != "")
		return
	}
}

// act does an action when its time comes, if the process has lived that long.
func (a agent) act(p *process, action action) {
	select {
	case <-time.After(action.after):
	case <-p.Revoked:
		return
	case <-a.life.Done():
		return
	}
	var actor chat.Actor
	var from task
	var text, mark string
	var idle bool
	a.locked(func() {
		actor, from = a.keys[secret.Value(strings.TrimPrefix(p.Environ[0], secret.AgentKeyVariable+"="))], *a.tasks[p.task]
		a.turns++
		mark = fmt.Sprintf("-%s-%d", action.deed, a.turns)
		text = "@" + action.to + " task" + p.task + p.direct + mark
		if idle = !p.busy && p.unsaid == nil; idle && action.deed == speaksLate {
			p.unsaid = &text
		}
		if len(a.tasks) >= maxTasks && action.deed == schedules {
			action.deed = ""
		}
	})
	// A refusal is as good as a success here: the world checks only what happens.
	switch action.deed {
	case sends:
		_, _ = a.gateway.Post(a.life, work.PostRequest{Profile: a.profile, Actor: actor, Channel: from.channel, Text: text})
	case dispatches:
		_ = a.gateway.Submit(a.life, work.Trigger{Profile: action.to, Actor: actor, Channel: from.channel, Text: text})
	case schedules: // As the jobs feature runs a job that an agent has added.
		number := a.newTask(task{channel: from.channel, byGuest: from.byGuest})
		_ = a.gateway.Submit(a.life, work.Trigger{
			Profile: a.profile, By: chat.Author{Kind: chat.Job, Name: "job"}, Channel: from.channel, Text: "task" + number + mark,
			Actor: chat.Actor{Profile: a.profile, Chain: "job" + number, Starter: actor.Starter},
		})
	case speaksLate:
		if idle {
			p.Working(lateSpeech{a.world, p, &text})
		}
	}
}

type lateSpeech struct {
	*world
	process *process
	text    *string
}

func (s lateSpeech) Answer(context.Context, adapters.Turn, adapters.Output) (reply adapters.Reply, _ error) {
	s.locked(func() {
		if s.process.unsaid == s.text {
			reply.Text, s.process.unsaid = *s.text, nil
		}
	})
	return reply, nil
}

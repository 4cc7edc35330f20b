package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"postern/gateway/internal/prompt"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

const (
	maxTasks     = 10
	maxTaskBytes = 64 << 10
	// maxQuestion, in characters, leaves room in one message for the mentions.
	maxQuestion = 1500
	maxOptions  = 10
)

// Delegate posts each task as the actor, and has the answers wake it together. It asks
// all of the agents or, with an error that says why, none. It counts as one turn.
func (g *Gateway) Delegate(ctx context.Context, d work.Delegation) error {
	if len(d.Tasks) == 0 || len(d.Tasks) > maxTasks {
		return fmt.Errorf("give between 1 and %d tasks, each with an agent and a task", maxTasks)
	}
	return g.core.once(ctx, cmp.Or(d.Key, newID()), func(ctx context.Context, c *change, id string) (refusal, _ error) {
		from, refusal, err := g.core.askerOf(ctx, d.Actor)
		if refusal != nil || err != nil {
			return refusal, err
		}
		var agents []*profiles.Profile
		for _, task := range d.Tasks {
			p, refusal := g.router.admitTask(c, from, task, agents)
			if refusal != nil {
				return fmt.Errorf("nobody was asked: %w", refusal), nil
			}
			agents = append(agents, p)
		}
		post, refusal, err := c.admitAsking(ctx, id, d.Actor, from.turn)
		if post == nil {
			return refusal, err
		}
		for i, p := range agents {
			r := newRequest(from.turn, p.ID)
			r.InThread = d.InThread
			text := "@" + p.Name + " " + strings.TrimSpace(d.Tasks[i].Text)
			c.postRequest(*post, r, text, c.splitQuietly(c.profile(r.From), text, nil, nil))
			post.ID, post.Started = newID(), time.Time{} // Only the first post counts against the hourly budget.
		}
		return nil, nil
	})
}

// admitTask returns the profile that a task would wake, or says why none. others are asked in the same call.
func (rt *router) admitTask(c *change, from origin, task work.Task, others []*profiles.Profile) (_ *profiles.Profile, refusal error) {
	asker, p := c.profile(from.turn.Profile), c.Find(strings.TrimPrefix(strings.TrimSpace(task.Agent), "@"))
	switch {
	case p == nil || p.Hidden || p == asker:
		var names []string
		for _, other := range prompt.Present(c.Set, from.turn.Channel) {
			if other != asker {
				names = append(names, other.Name)
			}
		}
		return nil, fmt.Errorf("no other agent is called %.80q; here you can ask: %s", task.Agent, cmp.Or(strings.Join(names, ", "), "nobody"))
	case strings.TrimSpace(task.Text) == "" || len(task.Text) > maxTaskBytes:
		return nil, fmt.Errorf("the task for %s is empty or over 64 KiB", p.Name)
	case slices.Contains(others, p):
		return nil, fmt.Errorf("%s has two tasks; join them into one", p.Name)
	case c.request(requestKey{from.turn.ID, p.ID}).State != "":
		return nil, fmt.Errorf("you have asked %s already; end your turn, and its answer will wake you", p.Name)
	}
	r := newRouting(c.view, chat.Message{Channel: from.turn.Channel, Author: authorOf(asker)})
	r.chain = from.chain
	if refusal := rt.decideFor(r, p); refusal != nil {
		return nil, fmt.Errorf("%w. Go on without %s, and say so in your reply", refusal, p.Name)
	}
	return p, nil
}

// Ask posts a question as the actor. It is for the person who woke the actor, or else
// who started its chain, or else for the operators.
func (g *Gateway) Ask(ctx context.Context, q work.Question) error {
	q.Text = strings.TrimSpace(q.Text)
	if err := checkQuestion(q); err != nil {
		return err
	}
	return g.core.once(ctx, cmp.Or(q.Key, newID()), func(ctx context.Context, c *change, id string) (refusal, _ error) {
		from, refusal, err := g.core.askerOf(ctx, q.Actor)
		if refusal != nil || err != nil {
			return refusal, err
		}
		if c.request(requestKey{asker: from.turn.ID}).State != "" {
			return errors.New("you have asked a question already; end your turn, and ask the next when the answer wakes you"), nil
		}
		post, refusal, err := c.admitAsking(ctx, id, q.Actor, from.turn)
		if post == nil {
			return refusal, err
		}
		users := c.operators()
		if person := cmp.Or(personID(from.turn.By), personID(from.chain.Starter)); person != 0 {
			users = []chat.ID{person}
		}
		r := c.newQuestion(from.turn, q.Text, peopleOf(users, from.turn.By, from.chain.Starter))
		hint := "\n-# Reply to this message to answer."
		var buttons []chat.Button
		for i, option := range q.Options {
			r.Options = append(r.Options, c.redactor().Redact(strings.TrimSpace(option)))
			buttons = append(buttons, chat.Button{Label: r.Options[i], Name: buttonAnswer, Arg: id + "." + strconv.Itoa(i)})
			hint = "\n-# Press a button, or reply to this message."
		}
		text := "❓ " + mentions(users) + q.Text
		parts := c.splitQuietly(c.profile(r.From), text+hint, nil, buttons)
		parts[0].Ping = users
		c.postRequest(*post, r, text, parts)
		return nil, nil
	})
}

func checkQuestion(q work.Question) error {
	switch {
	case q.Text == "" || utf8.RuneCountInString(q.Text) > maxQuestion:
		return fmt.Errorf("the question is empty or over %d characters; put long context in your reply", maxQuestion)
	case len(q.Options) > maxOptions:
		return fmt.Errorf("give at most %d options; the person can also type an answer", maxOptions)
	}
	for i, option := range q.Options {
		if n := utf8.RuneCountInString(strings.TrimSpace(option)); n == 0 || n > labelLength {
			return fmt.Errorf("option %d is empty or over %d characters; explain long options in the question", i+1, labelLength)
		}
	}
	return nil
}

// askerOf returns the turn and the chain of an actor that an answer can wake, or says why none can.
func (k *core) askerOf(ctx context.Context, a chat.Actor) (from origin, refusal, err error) {
	if a.Turn != "" {
		if from, refusal, err = k.originOf(ctx, a, ""); refusal != nil || err != nil {
			return from, refusal, err
		}
	}
	from.turn.Channel = a.Channel // The stored turn may name a thread that failed to open.
	switch p := k.view().Get(a.Profile); {
	case p == nil, from.turn.Profile != a.Profile, from.turn.ID == "", from.turn.Kind() != record.AgentTurn:
		return from, errors.New("no answer could wake you, since this work is no turn in a conversation; go on without one"), nil
	case a.Channel.ID == 0:
		return from, errors.New("this turn is in no channel, so nobody can be asked; go on without an answer, and say so in your reply"), nil
	}
	return from, nil, nil
}

// admitAsking is admitPost for the post that makes a request.
func (c *change) admitAsking(ctx context.Context, id string, a chat.Actor, asker record.Turn) (_ *record.Turn, refusal, err error) {
	t, refusal, err := c.admitPost(ctx, id, work.PostRequest{Profile: a.Profile, Channel: asker.Channel, Actor: a}, false)
	if t != nil {
		t.Mode = record.Asking
	} else if errors.Is(refusal, work.ErrOverBudget) {
		refusal = fmt.Errorf("%w Reply with what you have", refusal)
	}
	return t, refusal, err
}

// postRequest adds a request, and the post t that makes it.
func (c *change) postRequest(t record.Turn, r record.Request, text string, parts []chat.Post) {
	t.Reply, r.Post, r.Message = text, t.ID, 0
	c.putRequest(r, record.RequestOpen)
	c.post(t, parts)
}

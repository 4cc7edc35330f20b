package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/work"
	"postern/profiles"
)

// The office counts requests by the posts that reach Discord, and their ends by
// the prompts that reach agents, and so trusts nothing that the gateway records.
func TestEveryRequestEndsInOneAnswerOrOneNamedFailure(t *testing.T) {
	ends := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // Discord's ids begin in 2015.
			o := newOffice(t)
			defer o.close()
			t.Repeat(map[string]func(*rapid.T){
				"assign": o.assign, "wait": o.wait, "wait longer": o.wait, "answer": o.answer, "halt": o.halt, "restart": o.restart,
			})
			time.Sleep(30 * 24 * time.Hour) // Each of four agents may wait a week for a person.
			left, err := o.store.Unfinished(t.Context())
			check(t, err)
			if len(left.Requests)+len(left.Turns) > 0 {
				t.Fatalf("still open: %+v, %+v", left.Requests, left.Turns)
			}
			o.mu.Lock()
			defer o.mu.Unlock()
			for _, c := range o.cases {
				for to, from := range c.askerOf {
					if heard := c.heard[to]; len(heard) > 1 || len(heard) == 0 && !c.halted[from] {
						t.Fatalf("in %s, %s asked %s and heard %q", c.channel.Name, from, to, heard)
					}
					ends[strings.Join(c.heard[to], "")]++
				}
			}
		})
	})
	for _, end := range []string{answered, failed} {
		if ends[end] == 0 {
			t.Errorf("no request ever %s, so that was not tested", end)
		}
	}
}

const (
	answered = "was answered"
	failed   = "failed"
	taskText = "your task"
)

// An office is a world whose agents pass work down the list of names.
type office struct {
	*world
	plans   []plan
	cases   []*officeCase
	planned map[string]plan // By turn, so that a turn which runs again does the same.
}

// An officeCase is one chain, in a channel of its own. It asks each agent at most once.
type officeCase struct {
	channel chat.Channel
	claimed map[string]bool     // The agents that some turn has set out to ask.
	askerOf map[string]string   // By the agent that a post has asked.
	heard   map[string][]string // By that agent: each end that its asker was shown.
	halted  map[string]bool     // These say no more in the case, and need not hear.
}

// A plan is what an agent does in one turn.
type plan struct {
	after time.Duration
	does  string
	to    []string
}

func newOffice(t *rapid.T) *office {
	o := &office{world: emptyWorld(t), planned: map[string]plan{}}
	o.outside, o.names = o, []string{"ann", "bob", "cy", "dee"}
	for _, name := range o.names {
		bots := "all"
		if name == "dee" && rapid.Bool().Draw(t, "deaf") {
			bots = "none"
		}
		o.addProfile(t, name, fmt.Sprintf("LOOP_MAX_TURNS=1000\nLOOP_MAX_TURNS_PER_HOUR=100000\nLOOP_STALE_TURNS=0\nAGENT_GATHER=%s\nDISCORD_ALLOW_BOTS=%s",
			rapid.SampledFrom([]string{"10m", "10s", "off"}).Draw(t, "gather"), bots))
	}
	o.plans = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) plan {
		does := rapid.SampledFrom([]string{"mention", "delegate", "answer", "ask", "ping", "fail", "nothing"}).Draw(t, "does")
		return plan{pause.Draw(t, "after"), does, rapid.SliceOfN(rapid.SampledFrom(o.names[1:]), 1, 3).Draw(t, "to")}
	}), 2, 8).Draw(t, "plans")
	o.load(t)
	return o
}

func (o *office) assign(t *rapid.T) {
	c := &officeCase{claimed: map[string]bool{}, askerOf: map[string]string{}, heard: map[string][]string{}, halted: map[string]bool{}}
	o.locked(func() {
		c.channel = chat.Channel{ID: chat.ID(100 + len(o.cases)), Guild: 1, Name: fmt.Sprint("case-", len(o.cases))}
		o.cases = append(o.cases, c)
	})
	o.deliver(t, operator, c.channel, "@ann "+taskText, func() {})
}

// answer replies to the oldest open question, if there is one.
func (o *office) answer(t *rapid.T) {
	open, err := o.store.Requests(t.Context())
	check(t, err)
	for _, q := range open {
		if q.IsQuestion() && q.Message != 0 && q.Ended.IsZero() {
			m := chat.Message{ID: o.nextID(), Channel: q.Channel, Author: operator, Text: "yes"}
			m.ReplyTo = &chat.Quote{ID: q.Message}
			check(t, o.gateway.Receive(t.Context(), m))
			time.Sleep(time.Millisecond)
			return
		}
	}
}

func (o *office) halt(t *rapid.T) {
	who := rapid.SampledFrom(append([]string{"all"}, o.names...)).Draw(t, "scope")
	o.deliver(t, operator, channels[0], "HALT @"+who, func() {
		for _, c := range o.cases {
			for _, name := range o.names {
				c.halted[name] = c.halted[name] || who == "all" || who == name
			}
		}
	})
	o.wait(t)
	o.deliver(t, operator, channels[0], "RESUME all", func() {})
}

func (o *office) caseIn(in chat.Channel) *officeCase { return o.cases[in.ID-100] }

func (o *office) Send(ctx context.Context, p chat.Post) (chat.ID, error) {
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	o.locked(func() {
		for _, name := range o.names {
			if !p.Notice() && strings.Contains(strings.ToLower(p.Text), "@"+name) {
				o.caseIn(p.Channel).askerOf[name] = p.As.Profile
			}
		}
	})
	time.Sleep(500 * time.Millisecond)
	return o.nextID(), nil
}

func (o *office) For(p *profiles.Profile) adapters.Agent { return clerk{o, p.ID} }

type clerk struct {
	*office
	profile string
}

func (a clerk) Answer(ctx context.Context, turn adapters.Turn, _ adapters.Output) (reply adapters.Reply, err error) {
	actor := work.ActorOf(ctx)
	var p plan
	a.locked(func() {
		if p = a.planned[turn.ID]; p.does == "" {
			p = a.plan(a.caseIn(actor.Channel), turn)
			a.planned[turn.ID] = p
		}
	})
	// A refusal leaves the agent with nothing to say, which its own asker must hear of.
	switch reply.Text = "NO_REPLY"; p.does {
	case "mention":
		reply.Text = mentions(p.to) + taskText
	case "delegate":
		d := work.Delegation{Key: turn.ID, Actor: actor}
		for _, to := range p.to {
			d.Tasks = append(d.Tasks, work.Task{Agent: to, Text: taskText})
		}
		_ = a.gateway.Delegate(ctx, d)
	case "ask":
		_ = a.gateway.Ask(ctx, work.Question{Key: turn.ID, Actor: actor, Text: "may I?"})
	case "ping":
		reply.Text = "<@7> may I?"
	case "answer":
		reply.Text = "the result"
	case "fail":
		err = errors.New("out of order")
	}
	select {
	case <-time.After(p.after):
	case <-ctx.Done():
	}
	return reply, err
}

// plan notes what a new turn is shown, and picks what it does. The caller holds a.mu.
func (a clerk) plan(c *officeCase, turn adapters.Turn) plan {
	a.turns++
	p, hears := a.plans[a.turns%len(a.plans)], false
	for _, line := range turn.New {
		for _, name := range a.names {
			if end := endOf(a.set.Get(name).Name, line); end != "" {
				c.heard[name], hears = append(c.heard[name], end), true
			}
		}
	}
	waits := slices.ContainsFunc(a.names, func(to string) bool { return c.askerOf[to] == a.profile && len(c.heard[to]) == 0 })
	p.to = slices.DeleteFunc(distinct(p.to), func(to string) bool { return to <= a.profile || c.claimed[to] })
	switch asks := p.does == "mention" || p.does == "delegate"; {
	case waits || c.halted[a.profile]:
		p.does = "nothing"
	case asks && (hears || len(p.to) == 0):
		p.does = "answer"
	case asks:
		for _, to := range p.to {
			c.claimed[to] = true
		}
	}
	return p
}

// endOf returns the end of a request to an agent that a line of a prompt shows, or "".
func endOf(agent string, line adapters.Line) string {
	if line.Author == "agent "+agent+", to you" && !strings.Contains(line.Text, taskText) {
		return answered
	}
	for sentence := range strings.Lines(line.Text) {
		if line.Author == "Postern, to you" && strings.HasPrefix(sentence, agent+" ") && !strings.Contains(sentence, "has not answered yet") {
			return failed
		}
	}
	return ""
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

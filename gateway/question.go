package gateway

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
)

// questionLife is how long a question waits for its answer.
const questionLife = 7 * 24 * time.Hour

var errNotWaiting = errors.New("that question is not waiting any more: it was answered, stopped or halted")

// newQuestion returns the open request that a turn makes of people.
func (c *change) newQuestion(asker record.Turn, text string, people []chat.Author) record.Request {
	q := newRequest(asker, "")
	q.Text, q.People, q.Until = markdown.Clip(c.redactor().Redact(text), chat.MaxText), people, q.Asked.Add(questionLife)
	return q
}

// peopleOf describes users by their ids, and by name if they are among the known.
func peopleOf(users []chat.ID, known ...chat.Author) (people []chat.Author) {
	for _, id := range users {
		person := chat.Author{Kind: chat.Person, ID: id}
		if i := slices.IndexFunc(known, func(a chat.Author) bool { return a.ID == id }); i >= 0 {
			person.Name = known[i].Name
		}
		people = append(people, person)
	}
	return people
}

func isOpenQuestion(r record.Request) bool { return r.IsQuestion() && r.State == record.RequestOpen }

func wasAsked(q record.Request, by chat.Author) bool {
	return slices.ContainsFunc(q.People, func(p chat.Author) bool { return p.ID == by.ID })
}

// questionChains returns the chains that have an open question which matches.
func (k *core) questionChains(match func(record.Request) bool) map[string]bool {
	chains := make(map[string]bool)
	for _, q := range k.requests.where(func(r record.Request) bool { return isOpenQuestion(r) && match(r) }) {
		chains[q.Chain] = true
	}
	return chains
}

func (k *core) hasOpenQuestion(chain string) bool {
	return k.questionChains(func(record.Request) bool { return true })[chain]
}

// readAnswer finds the question that a typed message answers, if any, and moves the message into its chain.
// repliedTo is the message that it replies to, if that is stored.
func (rt *router) readAnswer(ctx context.Context, r *routing, repliedTo record.Message) error {
	m := &r.message
	if m.Edited || m.ContextOnly || len(rt.requests.byAsker) == 0 || r.reading.Order.Verb != "" && len(r.reading.Addressed) == 0 {
		return nil
	}
	questions := rt.requests.where(func(q record.Request) bool {
		return isOpenQuestion(q) && q.Channel.ID == m.Channel.ID && q.Message != 0 && q.Message < m.ID && (wasAsked(q, m.Author) || r.isOperator(m.Author))
	})
	slices.Reverse(questions)
	i := slices.IndexFunc(questions, func(q record.Request) bool { return q.Message == repliedTo.ID || q.Message == repliedTo.PartOf })
	if i < 0 {
		i = slices.IndexFunc(questions, func(q record.Request) bool {
			return wasAsked(q, m.Author) && (r.mayFollowUp() || r.addressesOnly(q.From))
		})
	}
	if i < 0 && m.ReplyTo == nil {
		i = slices.IndexFunc(questions, func(q record.Request) bool { return r.addressesOnly(q.From) })
	}
	if i < 0 {
		return nil
	}
	q := questions[i]
	if r.commandIn(m.Message).IsOption() { // "/mode plan" is no answer, and the question stays open.
		return nil
	}
	if r.mayFollowUp() { // It names nobody, so it is the answer only if the person has said nothing else here since.
		if spoke, err := rt.spokeSince(ctx, m.Message, q.Message); spoke || err != nil {
			return err
		}
		r.reading.Addressed = []string{q.From}
	}
	if !slices.Contains(r.reading.Addressed, q.From) {
		return nil
	}
	r.question = q
	return rt.join(ctx, r, q.Chain)
}

func (r *routing) addressesOnly(profile string) bool {
	return slices.Equal(r.reading.Addressed, []string{profile})
}

// spokeSince reports whether a message's author has written another in its channel since an earlier message.
func (rt *router) spokeSince(ctx context.Context, m chat.Message, since chat.ID) (bool, error) {
	store, ok := rt.store.(searchingStore)
	if !ok || slices.ContainsFunc(rt.batch, func(b record.Message) bool {
		return b.Channel.ID == m.Channel.ID && b.Author.ID == m.Author.ID && since < b.ID && b.ID < m.ID
	}) {
		return true, nil
	}
	found, err := store.LatestByPeople(ctx, m.Channel.ID, m.Author.ID, since, m.ID, 1)
	return len(found) > 0, err
}

// Answer answers an open question for an operator who is not in Discord. id is the
// question's Post, and by says where the operator is, as in "the command line".
func (g *Gateway) Answer(ctx context.Context, id, by, text string) error {
	if text = strings.TrimSpace(text); text == "" || len(text) > maxTaskBytes {
		return errors.New("the answer is empty or over 64 KiB")
	}
	if !g.core.live() { // Only Discord can say whom a profile allows, and whether the question has been answered there.
		return errOffline
	}
	return g.core.commitOrRefuse(ctx, func(ctx context.Context, c *change) (refusal, _ error) {
		q, ok := g.core.requests.postedBy(id)
		if !ok || !q.IsQuestion() {
			return errNotWaiting, nil
		}
		return g.router.answer(ctx, c, q, chat.Author{Kind: chat.Job, Name: by}, text)
	})
}

func (rt *router) answerButton(ctx context.Context, press chat.Action) (chat.Answer, error) {
	return update(ctx, rt.core, func(ctx context.Context, c *change) (chat.Answer, error) {
		id, number, _ := strings.Cut(press.Arg, ".")
		q, ok := rt.requests.postedBy(id)
		i, malformed := strconv.Atoi(number)
		switch {
		case !ok || malformed != nil || i < 0 || i >= len(q.Options):
			return chat.Answer{Text: "That question is not waiting any more.", Spent: true}, nil //nolint:nilerr // A malformed button counts as expired.
		case !wasAsked(q, press.By) && !c.isOperator(press.By):
			return chat.Answer{Text: "Only the person who was asked, or an operator, can answer."}, nil
		}
		refusal, err := rt.answer(ctx, c, q, press.By, q.Options[i])
		return c.passedOn(refusal), err
	})
}

// passedOn returns the answer to a button that wakes an agent, unless that was refused.
func (v view) passedOn(refusal error) chat.Answer {
	if refusal != nil {
		return chat.Answer{Text: "⚠️ " + markdown.Escape(v.cause(refusal))}
	}
	return chat.Answer{Text: "Passed on to the agent.", Spent: true}
}

// answer adds an answer that is no message in Discord, and a notice that shows it.
func (rt *router) answer(ctx context.Context, c *change, q record.Request, by chat.Author, text string) (refusal, err error) {
	m := chat.Message{Author: by, Text: text}
	m.ReplyTo = &chat.Quote{ID: q.Message, Author: authorOf(c.profile(q.From)), Text: q.Text}
	if refusal, err = rt.wakeAsker(ctx, c, nextTurn{id: newID()}, q, m); refusal == nil && err == nil {
		c.putRequest(q, record.RequestAnswered)
		shown := markdown.Escape(markdown.Clip(c.redactor().Redact(text), maxQuestion))
		c.notify(chat.Post{Channel: q.Channel, ReplyTo: q.Message, Text: "✅ Answer to " + c.bold(q.From) + ": " + shown + byLine(by.Name)})
	}
	return refusal, err
}

// A nextTurn describes the turn that wakeAsker adds. Only a retry sets merged and calls, from the turn that it repeats.
type nextTurn struct {
	id     string
	merged []chat.ID
	calls  []record.ToolCall
}

// wakeAsker adds the turn in which the asker of q goes on in its chain, for a message that Discord never saw.
func (rt *router) wakeAsker(ctx context.Context, c *change, next nextTurn, q record.Request, m chat.Message) (refusal, _ error) {
	p, refusal := c.visibleProfile(q.From)
	if refusal != nil {
		return refusal, nil
	}
	m.ID, m.Channel = rt.syntheticID(), q.Channel
	r := newRouting(c.view, m)
	r.awaited = true
	if err := rt.join(ctx, r, q.Chain); err != nil {
		return nil, err
	}
	if refusal := rt.decideFor(r, p); refusal != nil {
		return refusal, nil
	}
	t := rt.newTurn(r, p)
	t.ID, t.Merged, t.Calls, t.Askers = next.id, next.merged, next.calls, q.Askers
	detail := ""
	if q.Text != "" && rt.gathers(q.Asker, "") { // A retry has no question, and waits for nothing.
		t.Gathers, detail = q.Asker, gatheringDetail
	}
	c.putTurn(t, record.Waiting, detail)
	if m.Author.Kind == chat.Job { // A prompt would call it a scheduled job.
		r.message.Author, r.message.Text = reporter, "An operator answers: "+m.Text
	}
	c.putUnseen(r)
	return nil, nil
}

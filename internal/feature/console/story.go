package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
)

const storyPage = 50

// A story is a chain with a page of its turns, oldest first.
type story struct {
	entry
	Steps []step `json:"steps"`
	// Next is the parameter "skip" of the next page, if there is one.
	Next int `json:"next,omitempty"`
}

// A step is one turn of a story.
type step struct {
	From    string           `json:"from,omitempty"` // Empty for a post, which nobody asked for.
	To      string           `json:"to"`
	Place   string           `json:"place,omitempty"`
	State   record.TurnState `json:"state"`
	Detail  string           `json:"detail,omitempty"`
	Started time.Time        `json:"started,omitzero"`
	Updated time.Time        `json:"updated"`
	Asked   string           `json:"asked,omitempty"`
	Reply   string           `json:"reply,omitempty"` // Its first message.
	Tools   []string         `json:"tools,omitempty"`
	Cost    amount           `json:"cost"`
	// These lead to the two messages in Discord.
	Link      string `json:"link,omitempty"`
	ReplyLink string `json:"reply_link,omitempty"`
}

func (r reader) story(request *http.Request) (s story, err error) {
	ctx, id := request.Context(), request.PathValue("id")
	skip, err := strconv.Atoi(cmp.Or(request.FormValue("skip"), "0"))
	if err != nil || skip < 0 {
		return s, errors.New("skip is no number of turns")
	}
	turns, err := readable(r.Store.ChainTurns(ctx, id, skip, storyPage+1))
	if len(turns) == 0 {
		return s, cmp.Or(err, errors.New("no such chain is stored; POSTERN_RETENTION says how long chains are kept"))
	}
	if len(turns) > storyPage {
		turns, s.Next = turns[:storyPage], skip+storyPage
	}
	if s.entry, err = r.entry(ctx, id); err != nil {
		return s, err
	}
	totals, err := r.Ledger.TurnTotals(ctx, id)
	if err != nil {
		return s, err
	}
	for _, t := range turns {
		step, err := r.step(ctx, r.withOutcomeOfRun(ctx, t))
		if err != nil {
			return s, err
		}
		step.Cost = amountOf(totals[t.ID])
		s.Steps = append(s.Steps, step)
	}
	return s, nil
}

func (r reader) step(ctx context.Context, t record.Turn) (step, error) {
	asked, askedErr := r.wholeText(ctx, t.Message)
	reply, replyErr := r.wholeText(ctx, t.Posted)
	s := step{
		To: r.profile(t.Profile).Name, State: t.State, Detail: t.Detail, Started: t.Started, Updated: t.Updated,
		Asked: asked, Reply: cmp.Or(reply, r.excerpt(t.Reply)), Link: r.link(control.LinkTo(t)),
		Tools: strings.FieldsFunc(t.Tools, func(c rune) bool { return c == '\n' }),
	}
	if t.Kind() != record.PostTurn {
		s.From = r.actor(t.By).Name
	}
	if t.Channel.ID != 0 {
		s.Place = r.place(t.Channel).Label
	}
	if t.Posted != 0 {
		s.ReplyLink = r.link(t.Channel.Link(t.Posted))
	}
	return s, cmp.Or(askedErr, replyErr)
}

// wholeText returns what a stored message says, as far as one message in Discord goes.
func (r reader) wholeText(ctx context.Context, id chat.ID) (string, error) {
	m, err := readable(r.Store.Message(ctx, id))
	text := []rune(r.set.Redactor().Redact(r.set.Readable(m.Message, r.Discord.Directory())))
	if len(text) > chat.MaxText {
		text = append(text[:chat.MaxText], '…')
	}
	return string(text), err
}

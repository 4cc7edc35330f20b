package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
)

const (
	// A page of a story ends after so many turns, or so many bytes of text.
	storyPage     = 50
	storyPageText = 200 << 10
	// maxStoryText is how many characters of one message are shown. Discord gets a longer reply as a file.
	maxStoryText = 20_000
)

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
	Reply   string           `json:"reply,omitempty"`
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
	if s.entry, err = r.entry(ctx, id); err != nil {
		return s, err
	}
	totals, err := r.Ledger.TurnTotals(ctx, id)
	if err != nil {
		return s, err
	}
	size := 0
	for i, t := range turns {
		if i == storyPage || size > storyPageText {
			s.Next = skip + i
			break
		}
		step, err := r.step(ctx, r.withOutcomeOfWork(ctx, t))
		if err != nil {
			return s, err
		}
		step.Cost = amountOf(totals[t.ID])
		s.Steps, size = append(s.Steps, step), size+len(step.Asked)+len(step.Reply)
	}
	// A turn that gathers answers is stored before the turns that it waits for.
	slices.SortStableFunc(s.Steps, func(a, b step) int { return cmp.Or(a.Started, a.Updated).Compare(cmp.Or(b.Started, b.Updated)) })
	return s, nil
}

func (r reader) step(ctx context.Context, t record.Turn) (step, error) {
	asked, askedErr := r.wholeText(ctx, t.Message)
	reply, replyErr := r.wholeText(ctx, t.Posted)
	s := step{
		To: r.profile(t.Profile).Name, State: t.State, Detail: t.Detail, Started: t.Started, Updated: t.Updated,
		Asked: asked, Reply: cmp.Or(r.clip(t.Reply), reply), Link: r.link(control.LinkTo(t)),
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

// wholeText returns what a stored message says. The first part of a reply that was split holds all of it.
func (r reader) wholeText(ctx context.Context, id chat.ID) (string, error) {
	m, err := readable(r.Store.Message(ctx, id))
	return r.clip(r.withNames(ctx, m)), err
}

// clip masks the secrets of a text, and cuts it at maxStoryText.
func (r reader) clip(text string) string {
	// The first cut bounds the work. It is well past the second, so that a secret at the second is whole when it is masked.
	text = r.set.Redactor().Redact(fmt.Sprintf("%.*s", 2*maxStoryText, text))
	if shown := fmt.Sprintf("%.*s", maxStoryText, text); shown != text {
		return shown + "…"
	}
	return text
}

package gateway

import (
	"context"
	"errors"
	"strings"

	"postern/internal/chat"
	"postern/internal/record"
)

// maxRetryAskers is how many askers fit in a button beside its turn.
const maxRetryAskers = 2

var errForgotten = errors.New("that turn is too old to try again; mention the agent to ask afresh")

const retryText = "Your request for permission expired while I was away. I am here now: do that step again, and finish the work."

// newRetryButton returns the button of an expired approval. It names the turn's askers, which
// the turn forgets when it answers them, so that the result of the retry returns to them too.
func newRetryButton(t record.Turn) chat.Button {
	ids := append([]string{t.ID}, t.Askers[:min(len(t.Askers), maxRetryAskers)]...)
	return chat.Button{Label: "Retry", Name: buttonRetry, Arg: strings.Join(ids, ".")}
}

// retryButton wakes the agent of an expired approval again, in the same chain and once for each notice.
func (rt *router) retryButton(ctx context.Context, press chat.Action) (chat.Answer, error) {
	ids := strings.Split(press.Arg, ".")
	refusal := rt.once(ctx, "retry/"+press.Message.String(), func(ctx context.Context, c *change, id string) (refusal, _ error) {
		t, err := record.OrZero(rt.store.Turn(ctx, ids[0]))
		if t.ID == "" {
			return errForgotten, err
		}
		asked, err := record.OrZero(rt.store.Message(ctx, t.Message))
		if err != nil {
			return nil, err
		}
		m := chat.Message{Author: press.By, Text: retryText}
		m.ReplyTo = &chat.Quote{ID: asked.ID, Author: asked.Author, Text: asked.Text}
		t.Askers, t.Channel = ids[1:], press.Channel
		if refusal, err = rt.wakeAsker(ctx, c, nextTurn{id: id, calls: t.Calls}, newRequest(t, ""), m); refusal == nil {
			c.announce(press, "🔁 "+c.bold(t.Profile)+" tries again.")
		}
		return refusal, err
	})
	return rt.view().passedOn(refusal), nil
}

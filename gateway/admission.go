package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

// admit asks the one admission about a request that spends no budget. A Consult,
// a Referee, a Script, an Act, a Spend or a Call may ask from any goroutine, the rest only on the loop.
func (k *core) admit(v view, r admit.Request) admit.Verdict {
	halts := k.gate.inForce()
	moved, _ := followProfiles(halts, v.Set) // A reload may be newer than the last reconcile.
	state := admit.State{Settings: v.Set, Directory: v.dir, Halts: slices.Concat(halts, moved)}
	switch r.Kind {
	case admit.Wake:
		state.Backlog = k.queue.backlog(r.Profile.ID, r.Cause.By)
	case admit.Post, admit.Copy, admit.Answer, admit.BotPost:
		state.Backlog = k.queue.size(r.Profile.ID, record.Posting)
	}
	return admit.Admit(r, state)
}

// admitCounted is admit for a request that may spend budget, which takes a look at the store.
func (k *core) admitCounted(ctx context.Context, v view, r admit.Request) (_ admit.Verdict, err error) {
	if r.Counted() {
		r.LastHour, err = k.lastHour(ctx, r.Profile.ID)
	}
	return k.admit(v, r), err
}

func (k *core) lastHour(ctx context.Context, profile string) (int, error) {
	return k.store.CountedTurns(ctx, profile, time.Now().Add(-time.Hour))
}

// refusal puts a verdict into words. It is nil if the request was admitted, and
// wraps work.ErrHalted if a halt or a stop is the reason.
func (v view) refusal(r admit.Request, verdict admit.Verdict) error {
	name := r.Profile.Name
	switch reason := verdict.Refusal; {
	case verdict.Admitted():
		return nil
	case reason == chat.ChainEnded && r.Chain.State == record.ChainStopped:
		return fmt.Errorf("%s is %w here: the chain that woke it was stopped; a new message starts afresh", name, work.ErrHalted)
	case reason == chat.Halted, reason == chat.ChainEnded:
		return errHalted(name)
	case verdict.Limit.Rule != "":
		return &work.LimitError{Limit: verdict.Limit, Route: r.Route}
	case reason == admit.OverBudget:
		return fmt.Errorf("%w: %s", work.ErrOverBudget, plain(v.tripReason(verdict.Rule, r.Chain, r.Profile.ID)))
	case reason == chat.GuestNotAllowed:
		return fmt.Errorf("%s does not allow %s, who answered a question that led to this; see its DISCORD_ALLOWED_USERS",
			name, r.RefusedGuests(v.Set, v.dir).Names("or"))
	case r.Kind == admit.Wake:
		why := strings.ReplaceAll(string(reason), "_", " ")
		if d := r.Decision; d.Key != "" {
			why += ", by " + strings.TrimSuffix(d.Key+" in "+d.File, " in ")
		}
		return fmt.Errorf("%s does not take this: %s", name, why)
	case reason == chat.StarterNotAllowed:
		return fmt.Errorf("%s does not allow %s, who started this; see its DISCORD_ALLOWED_USERS and DISCORD_ALLOWED_BOTS", name, r.Chain.Starter.Name)
	case reason == chat.ChannelNotAllowed:
		return fmt.Errorf("%s does not work in %s; see DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", name, r.Channel.Label())
	}
	return fmt.Errorf("%d of %s's messages are waiting to be sent; the log says why", admit.MaxUnsent, name)
}

func errHalted(name string) error {
	return fmt.Errorf("%s is %w here; `postern status` shows the halts in force", name, work.ErrHalted)
}

// Package mail is the edge to SMTP: whose account a post goes through, whom it
// may go to, what it looks like, and which failures are final.
package mail

import (
	"context"
	"errors"
	"fmt"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	gomail "github.com/wneessen/go-mail"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/setting"
)

const (
	// maxAccounts bounds the accounts whose health is remembered.
	maxAccounts = 64
	// loginPause spaces out logins that the server refuses, or it might lock the account.
	loginPause = 15 * time.Minute
)

// A Sender hands posts to mail servers. Any goroutine may use it.
type Sender struct {
	settings func(profile string) *setting.Scope
	// An edit to the settings makes another account, which is tried at once.
	accounts *lru.Cache[account, *accountState]
}

// An accountState is the health of one account's server, which gets one mail at a time.
type accountState struct {
	lock          chan struct{} // A mutex that can be waited for with a context. It guards the other fields.
	circuit       *breaker.Circuit
	lastErr       error
	noLoginBefore time.Time
}

// NewSender returns a Sender that asks for the settings at each attempt: a
// profile's, or the root's for "". They are nil if the profile is not loaded.
func NewSender(settings func(profile string) *setting.Scope) *Sender {
	accounts, _ := lru.New[account, *accountState](maxAccounts) // Fails only for a size below one.
	return &Sender{settings, accounts}
}

// A misconfigured error lasts until a person edits the settings.
type misconfigured struct{ error }

func (m misconfigured) Unwrap() error { return m.error }

// Send makes one attempt. A *chat.Refusal is final. A fault in the settings is a
// refusal only for an attended mail; other mail waits for the settings to be corrected.
func (s *Sender) Send(ctx context.Context, p chat.Post) error {
	err := s.send(ctx, p)
	if _, inSettings := errors.AsType[misconfigured](err); inSettings && p.Mail.Attended {
		return &chat.Refusal{Reason: err.Error()}
	}
	return err
}

func (s *Sender) send(ctx context.Context, p chat.Post) error {
	settings := s.settings(p.Mail.Account)
	if settings == nil {
		return misconfigured{fmt.Errorf("the profile %s is off or gone", p.Mail.Account)}
	}
	a, err := accountOf(settings)
	if err != nil {
		return misconfigured{err}
	}
	if _, err := Recipient(settings, p.Mail.To); err != nil {
		return &chat.Refusal{Reason: err.Error()}
	}
	state := &accountState{lock: make(chan struct{}, 1), circuit: breaker.NewCircuit()}
	if known, ok, _ := s.accounts.PeekOrAdd(a, state); ok {
		state = known
	}
	transmit := func(c *gomail.Client) error { return c.Send(compose(a.from, p)) }
	return state.attempt(ctx, p.Mail.Attended, func() error { return classify(a.session(ctx, settings, transmit), a, settings) })
}

// attempt calls send, unless the circuit is open or logins are paused.
func (state *accountState) attempt(ctx context.Context, attended bool, send func() error) error {
	select {
	case state.lock <- struct{}{}:
		defer func() { <-state.lock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !attended && time.Now().Before(state.noLoginBefore) {
		return state.lastErr
	}
	done, ok := state.circuit.Allow()
	if !ok {
		return state.lastErr
	}
	err := send()
	_, refused := errors.AsType[*chat.Refusal](err)
	_, inSettings := errors.AsType[misconfigured](err)
	switch {
	case err == nil || refused:
		state.noLoginBefore = time.Time{}
		done(nil)
	case ctx.Err() != nil:
		done(context.Canceled)
	case inSettings:
		if state.lastErr = err; errors.Is(err, errLogin) {
			state.noLoginBefore = time.Now().Add(loginPause)
		}
		done(nil) // The server is there.
	default:
		state.lastErr = err
		done(err)
	}
	return err
}

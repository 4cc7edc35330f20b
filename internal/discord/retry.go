package discord

import (
	"context"
	"errors"
	"time"

	"postern/internal/panics"
	"postern/internal/record"

	"github.com/cenkalti/backoff/v5"
)

func sleep(ctx context.Context, d time.Duration) error { return await(ctx, time.After(d)) }

func newBackOff() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		RandomizationFactor: 0.25,
		Multiplier:          2,
		MaxInterval:         30 * time.Second,
	}
}

// retry repeats a request until it succeeds, fails with a refusal or a fatalError, or ctx ends.
func (c *Client) retry(ctx context.Context, try func() error) error {
	for pauses := newBackOff(); ; {
		err := try()
		if err == nil || ctx.Err() != nil || isFatal(err) || isRefusal(err) {
			return err
		}
		pause := pauses.NextBackOff()
		c.log.Warn("trying again", "in", pause.Round(time.Millisecond), "error", err)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// await returns when done is ready or ctx ends.
func await[T any](ctx context.Context, done <-chan T) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// loadRecord reads from the store, with retries. After a permanent error or a panic,
// which it logs once, or at the end of ctx, it returns the zero value and false.
func loadRecord[T any](ctx context.Context, c *Client, what string, read func() (T, error)) (value T, ok bool) {
	failed := func(err error) { c.log.Warn("cannot use the store; trying again", "error", err) }
	err := record.Retry(ctx, failed, func() error {
		return c.panics.Catch("discord", func() (err error) {
			value, err = read()
			return err
		})
	})
	if err == nil {
		return value, true
	}
	if record.Permanent(err) {
		c.warnOnce("going on without a stored record", "record", what, "error", err)
	}
	return *new(T), false
}

// catchPanic returns fn's error. If fn panics, it reports the panic and returns
// nil, so that the caller goes on to the next event.
func (c *Client) catchPanic(fn func() error) error {
	err := c.panics.Catch("discord", fn)
	if _, panicked := errors.AsType[*panics.Error](err); panicked {
		return nil
	}
	return err
}

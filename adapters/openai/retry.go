package openai

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

// A request that a busy server refuses is repeated, if the server names a short wait.
const (
	maxRetries   = 3
	maxRetryWait = 30 * time.Second // For all of a request's waits together.
	minRetryWait = 200 * time.Millisecond
)

// retryWhileBusy calls post, and again after each wait that the server asks for.
func retryWhileBusy(ctx context.Context, post func() (completion, error)) (completion, error) {
	left := maxRetryWait
	if deadline, ok := ctx.Deadline(); ok {
		left = min(left, time.Until(deadline))
	}
	for retries := 0; ; retries++ {
		c, err := post()
		e, ok := errors.AsType[*serverError](err)
		if !ok || !e.isBusy() || e.retryAfter == 0 || e.retryAfter > left || retries == maxRetries {
			return c, err
		}
		left -= e.retryAfter
		select {
		case <-time.After(e.retryAfter):
		case <-ctx.Done():
			return c, err
		}
	}
}

// retryAfter returns the wait that a response asks for, or zero if it names none.
func retryAfter(h http.Header) time.Duration {
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return clampWait(ms / 1000)
	}
	if seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return clampWait(seconds)
	}
	at, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date")) // The server's clock may differ from this one.
	if err != nil {
		now = time.Now()
	}
	return clampWait(at.Sub(now).Seconds())
}

func clampWait(seconds float64) time.Duration {
	return max(minRetryWait, time.Duration(min(seconds, time.Hour.Seconds())*float64(time.Second)))
}

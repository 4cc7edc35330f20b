package discord

import (
	"errors"
	"net/http"
	"sync"
	"time"
)

const (
	// A ban that states no end is waited out in pauses that double from banPause to longestBanPause.
	banPause        = 5 * time.Second
	longestBanPause = 2 * time.Minute
	// probeInterval spaces the requests that find out whether a ban is over.
	probeInterval = time.Second
)

var errBanned = errors.New("this machine's address is blocked by Discord for too many requests, usually for an hour, " +
	"and nothing can be posted until that ends; look for another program that calls Discord from this address")

// A ban is Cloudflare's block of this machine's address. It holds back the
// requests of every bot, since each one that is refused may prolong it.
type ban struct {
	mu        sync.Mutex
	until     time.Time // The end of the current pause. Zero if there is no ban.
	pause     time.Duration
	nextProbe time.Time
}

// isBan reports whether a response is Cloudflare's 429, which has none of the marks of Discord's own.
func isBan(r *response) bool {
	return r.status == http.StatusTooManyRequests && readLimit(r).RetryAfter == "" &&
		r.header.Get("X-RateLimit-Scope")+r.header.Get("X-RateLimit-Bucket")+r.header.Get("X-RateLimit-Global") == ""
}

// reserve returns how long a request must wait. After a pause, requests go one by one until the ban is seen to be over.
func (b *ban) reserve(now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.until.IsZero() {
		return 0
	}
	wait := max(b.until.Sub(now), b.nextProbe.Sub(now))
	if wait <= 0 {
		b.nextProbe = now.Add(probeInterval)
	}
	return wait
}

// observe begins, prolongs or ends the ban, and returns what is left of its pause.
func (b *ban) observe(r *response, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case now.Before(b.until): // The request was on its way when the pause began.
	case isBan(r):
		b.pause = min(max(2*b.pause, banPause), longestBanPause)
		b.until = now.Add(statedPause(r, b.pause))
	default:
		b.until, b.pause = time.Time{}, 0
	}
	return max(b.until.Sub(now), 0)
}

// inForce reports whether the ban holds, as far as recent requests tell.
func (b *ban) inForce(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return now.Before(b.until.Add(requestTimeout))
}

// Banned returns an error while Discord blocks this machine's address.
func (b *Bots) Banned() error {
	if b.ban.inForce(time.Now()) {
		return errBanned
	}
	return nil
}

package discord

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"postern/internal/chat"
)

const (
	// perSecond stays under Discord's 50, since requests bunch up on the way.
	perSecond = 45
	// draftReserve is how many requests of a bucket drafts leave unused: room for a reply and a notice.
	draftReserve = 2
	maxPause     = 24 * time.Hour
)

// A limiter keeps requests within the limits that Discord's responses state.
// Each lane has one request in flight, so the latest response is the truth
// about its bucket and nothing has to be counted.
type limiter struct {
	lanes locks[lane]
	ban   *ban // Shared by all bots.

	mu      sync.Mutex
	names   map[*Route]string    // The bucket that Discord last named for a route.
	empty   map[bucket]time.Time // When spent buckets refill; swept at each addition.
	low     map[bucket]time.Time // The same for buckets that are down to draftReserve.
	blocked time.Time            // The end of a global 429.
	// The requests begun in the last second. Discord counts those with the
	// bot's token against the bot, and the others against our address.
	byBot, byAddress []time.Time
}

type bucket struct{ name, major string }

func newLimiter(ban *ban) *limiter {
	return &limiter{ban: ban, names: map[*Route]string{}, empty: map[bucket]time.Time{}, low: map[bucket]time.Time{}}
}

// wait returns when a request may begin, or at once if a ban outlasts ctx. The caller holds the lane.
func (l *limiter) wait(ctx context.Context, ln lane) error {
	for {
		now, pause := time.Now(), time.Duration(0)
		if !ln.is(unmetered) { // An interaction cannot wait.
			pause = l.ban.reserve(now)
		}
		if end, ok := ctx.Deadline(); ok && pause > 0 && now.Add(pause).After(end) && !isDraft(ctx) {
			return errBanned
		}
		if pause <= 0 {
			pause = l.reserve(ln, now, isDraft(ctx))
		}
		if pause <= 0 {
			return nil
		}
		if isDraft(ctx) {
			return chat.ErrBusy
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// reserve counts a request as begun, or returns how long to wait before trying again.
func (l *limiter) reserve(ln lane, now time.Time, draft bool) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	pause := l.empty[l.bucketOf(ln)].Sub(now)
	if draft {
		pause = max(pause, l.low[l.bucketOf(ln)].Sub(now))
	}
	if ln.is(unmetered) {
		return pause
	}
	pause = max(pause, l.blocked.Sub(now))

	recent := &l.byBot
	if ln.is(ownToken) {
		recent = &l.byAddress
	}
	*recent = slices.DeleteFunc(*recent, func(t time.Time) bool { return now.Sub(t) >= time.Second })
	share := perSecond
	if draft || ln.is(lowPriority) {
		share /= 2
	}
	if over := len(*recent) - share; over >= 0 {
		pause = max(pause, (*recent)[over].Add(time.Second).Sub(now))
	}
	if pause <= 0 {
		*recent = append(*recent, now)
	}
	return pause
}

func (l *limiter) bucketOf(ln lane) bucket {
	if name, ok := l.names[ln.Route]; ok {
		return bucket{name, ln.major}
	}
	return bucket{ln.pattern, ln.major}
}

// observe records the limits that a response states. After a 429 it holds back the lane, or
// all lanes, for the longer of atLeast and the time that Discord asks, and returns that time.
func (l *limiter) observe(ln lane, r *response, atLeast time.Duration) (pause time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if name := r.header.Get("X-RateLimit-Bucket"); name != "" {
		l.names[ln.Route] = name
	}
	now := time.Now()
	if left, err := strconv.Atoi(r.header.Get("X-RateLimit-Remaining")); err == nil && left <= draftReserve {
		until := l.low
		if left == 0 {
			until = l.empty
		}
		extendHold(until, l.bucketOf(ln), now, seconds(r.header.Get("X-RateLimit-Reset-After")))
	}
	banned := l.ban.observe(r, now)
	switch {
	case r.status != http.StatusTooManyRequests:
		return 0
	case isBan(r) && banned > 0 && !ln.is(unmetered):
		return banned
	}
	pause = max(statedPause(r, banPause), atLeast)
	global := readLimit(r).Global || r.header.Get("X-RateLimit-Global") == "true" || r.header.Get("X-RateLimit-Scope") == "global"
	extendHold(l.empty, l.bucketOf(ln), now, pause)
	if global && now.Add(pause).After(l.blocked) {
		l.blocked = now.Add(pause)
	}
	return pause
}

func extendHold(until map[bucket]time.Time, b bucket, now time.Time, d time.Duration) {
	maps.DeleteFunc(until, func(_ bucket, refill time.Time) bool { return refill.Before(now) })
	if now.Add(d).After(until[b]) {
		until[b] = now.Add(d)
	}
}

// A limitBody is the body of Discord's own 429.
type limitBody struct {
	RetryAfter json.Number `json:"retry_after"`
	Global     bool        `json:"global"`
}

func readLimit(r *response) (body limitBody) {
	_ = json.Unmarshal(r.body, &body) // A page from Cloudflare states nothing.
	return body
}

// statedPause returns the wait that a 429 asks for, or otherwise if it states none.
func statedPause(r *response, otherwise time.Duration) time.Duration {
	// The body is preferred because the header is rounded up to whole seconds.
	for _, stated := range []string{readLimit(r).RetryAfter.String(), r.header.Get("Retry-After")} {
		if _, err := strconv.ParseFloat(stated, 64); err == nil {
			return seconds(stated)
		}
	}
	return otherwise
}

func seconds(text string) time.Duration {
	s, err := strconv.ParseFloat(text, 64)
	if err == nil && s > 0 {
		return time.Duration(min(s, maxPause.Seconds()) * float64(time.Second))
	}
	return 0
}

type draftKey struct{}

// forDraft marks whether the requests under ctx are for a draft. A draft's
// request fails with chat.ErrBusy wherever another request would wait.
func forDraft(ctx context.Context, draft bool) context.Context {
	return context.WithValue(ctx, draftKey{}, draft)
}

func isDraft(ctx context.Context) bool { return ctx.Value(draftKey{}) == true }

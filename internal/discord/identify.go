package discord

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Discord resets the token of a bot that identifies (starts a session) 1,000 times in
// a day. After freeIdentifies, the wait doubles from a second up to maxSpacing. That
// allows each bot at most 452 in any 24 hours, however often the process is restarted:
// 300 at once, 10 in the 17 minutes of doubling, and 142 in the rest of the day. If
// the store loses its count, Discord's own count still stops a bot short of the limit.
const (
	day            = 24 * time.Hour
	freeIdentifies = 300
	maxSpacing     = 10 * time.Minute
	// storeTimeout keeps a failing store from delaying the connection, which a HALT
	// may need. For the same reason, the calls that count identifies are not retried.
	storeTimeout = 2 * time.Second
)

var errIdentifyLimit = errors.New("it has connected too often in the last day, and must wait")

// identifyWait returns how long to delay the next identify, given those of the last day.
func identifyWait(past []time.Time, now time.Time) time.Duration {
	over := len(past) - freeIdentifies
	if over < 0 {
		return 0
	}
	spacing := min(time.Second<<min(over, 10), maxSpacing)
	since := now.Sub(slices.MaxFunc(past, time.Time.Compare))
	return max(spacing-max(since, 0), 0) // A clock that was set back adds nothing.
}

// awaitIdentify returns the gateway's address once a session may be started.
func (s *session) awaitIdentify(ctx context.Context) (string, error) {
	past := s.recentIdentifies(ctx)
	if wait := identifyWait(past, time.Now()); wait > 0 {
		if err := s.holdOff(ctx, wait, "Discord resets the token of a bot that connects too often", "sessions_in_24h", len(past)); err != nil {
			return "", err
		}
	}
	for {
		var gateway struct {
			URL   string `json:"url"`
			Limit struct {
				Total      int   `json:"total"`
				Remaining  int   `json:"remaining"`
				ResetAfter int64 `json:"reset_after"`
			} `json:"session_start_limit"`
		}
		if err := s.rest.do(ctx, getGateway.Request(), &gateway); err != nil {
			return "", err
		}
		// Leave the last hundredth, since another program may be using the token.
		limit := gateway.Limit
		if limit.Total == 0 || limit.Remaining > limit.Total/100 {
			return gateway.URL, nil
		}
		wait := min(max(time.Duration(limit.ResetAfter)*time.Millisecond, time.Second), day)
		if err := s.holdOff(ctx, wait, "the bot has used up the day's sessions; check what else uses its token", "remaining", limit.Remaining); err != nil {
			return "", err
		}
	}
}

func (s *session) holdOff(ctx context.Context, wait time.Duration, reason, key string, count int) error {
	s.log.Warn("waiting to connect, since "+reason, "wait", wait.Round(time.Second), key, count)
	s.recordAttempt(errIdentifyLimit)
	return sleep(ctx, wait)
}

func (s *session) recentIdentifies(ctx context.Context) []time.Time {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	since := time.Now().Add(-day)
	stored, err := s.store.Identifies(ctx, s.self(), since)
	if err != nil {
		s.log.Warn("cannot read how often the bot has connected", "error", err)
	}
	s.unrecorded = slices.DeleteFunc(s.unrecorded, since.After)
	// Sessions that a wrong clock dated far ahead would count until that date.
	return slices.DeleteFunc(slices.Concat(stored, s.unrecorded), time.Now().Add(day).Before)
}

// recordIdentify records a session before it is started, so that a crash cannot hide it.
func (s *session) recordIdentify(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	now := time.Now()
	if err := s.store.RecordIdentify(ctx, s.self(), now); err != nil {
		s.log.Warn("cannot record that the bot connected", "error", err)
		s.unrecorded = append(s.unrecorded, now)
	}
}

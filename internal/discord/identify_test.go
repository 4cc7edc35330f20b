package discord

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/chat"
)

func TestARestartLoopStaysFarBelowTheDailyLimit(t *testing.T) {
	for _, restart := range []time.Duration{time.Millisecond, 5 * time.Second, time.Minute, 3 * time.Minute} {
		var past []time.Time
		most, start := 0, time.Now()
		for now := start; now.Sub(start) < 5*day; now = now.Add(restart) {
			past = slices.DeleteFunc(past, now.Add(-day).After)
			now = now.Add(identifyWait(past, now))
			past = append(slices.DeleteFunc(past, now.Add(-day).After), now)
			most = max(most, len(past))
		}
		if most > 452 || restart == time.Millisecond && most != 452 {
			t.Errorf("a restart every %v makes %d sessions in a day", restart, most)
		}
	}
}

func TestIdentifyWait(t *testing.T) {
	now := time.Now()
	for _, tc := range []struct {
		sessions int
		ago      time.Duration
		want     time.Duration
	}{
		{0, 0, 0},
		{299, 0, 0},
		{300, 0, time.Second},
		{303, 3 * time.Second, 5 * time.Second},
		{400, 0, 10 * time.Minute},
		{400, time.Hour, 0},
		{400, -time.Hour, 10 * time.Minute}, // The clock was set back.
	} {
		past := slices.Repeat([]time.Time{now.Add(-tc.ago)}, tc.sessions)
		equal(t, fmt.Sprintf("%+v", tc), identifyWait(past, now), tc.want)
	}
}

func TestTheCountOfIdentifiesOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.memory.identifies = slices.Repeat([]time.Time{time.Now()}, 400)
	r.start()
	r.await("a warning", func() bool { return r.logs.count("waiting to connect") > 0 })
	succeed(t, r.stop())
	equal(t, "dials", r.Counters().Dials, 0)
}

func TestDiscordsOwnCountOfSessionsIsObeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(
			reply{body: `{"url":"ws://a","session_start_limit":{"total":1000,"remaining":5,"reset_after":3600000}}`},
			reply{body: `{"url":"ws://b","session_start_limit":{"total":1000,"remaining":1000}}`},
		)
		address, err := (&session{Client: c}).awaitIdentify(t.Context())
		succeed(t, err)
		equal(t, "address", address, "ws://b")
		equal(t, "requests", w.times(), []time.Duration{0, time.Hour})
	})
}

type brokenStore struct{ Store }

func (brokenStore) Identifies(context.Context, chat.ID, time.Time) ([]time.Time, error) {
	return nil, errors.New("disk full")
}
func (brokenStore) RecordIdentify(context.Context, chat.ID, time.Time) error {
	return errors.New("disk full")
}

func TestSessionsAreCountedWhenTheStoreFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := scripted(reply{status: http.StatusOK, body: `{"url":"ws://a"}`})
		c.store = brokenStore{}
		b := session{Client: c}
		for range freeIdentifies {
			b.recordIdentify(t.Context())
		}
		_, err := b.awaitIdentify(t.Context())
		succeed(t, err)
		equal(t, "requests", w.times(), []time.Duration{time.Second})
	})
}

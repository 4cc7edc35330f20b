package retention

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"postern/profiles"
)

func TestPruningSurvivesAClockThatJumpsAndComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const keep, year = 30 * 24 * time.Hour, 365 * 24 * time.Hour
		var (
			set    profiles.Set
			log    strings.Builder
			offset atomic.Int64
		)
		set.Gateway.Retention = keep
		ages := make(chan time.Duration, 1) // The true age from which records were pruned.
		p := &Pruner{
			Settings: func() *profiles.Set { return &set },
			Core:     func(context.Context, time.Time) (int64, error) { return 0, nil },
			Features: func(_ context.Context, before time.Time) error { ages <- time.Since(before); return nil },
			Log:      slog.New(slog.NewTextHandler(&log, nil)),
		}
		go func() {
			_ = p.run(t.Context(), func() time.Time { return time.Now().Add(time.Duration(offset.Load())) })
		}()
		<-ages
		for _, step := range []struct {
			offset, age time.Duration
			warnings    int
		}{
			{year, keep, 1},
			{year, keep, 1},
			{0, keep, 0},
			{-year, keep + year, 1},
			{0, keep, 0},
			{8 * time.Hour, keep - 8*time.Hour, 0}, // A machine that slept.
		} {
			offset.Store(int64(step.offset))
			if age := <-ages; age != step.age || len(p.Warnings()) != step.warnings {
				t.Errorf("%+v: pruned from the age of %s, with the warnings %q", step, age, p.Warnings())
			}
		}
		if n := strings.Count(log.String(), "the clock has jumped"); n != 2 {
			t.Errorf("logged %d jumps, want 2", n)
		}
	})
}

package record

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyPassingErrorsAreRetried(t *testing.T) {
	full := errors.New("database or disk is full")
	for first, wantCalls := range map[error]int{
		nil: 1, full: 2, ErrNotFound: 1, ErrRejected: 1, fmt.Errorf("read: %w", ErrCorrupt): 1, &DamagedError{Err: full}: 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, told := 0, 0
			err := Retry(t.Context(), func(error) { told++ }, func() error {
				if calls++; calls == 1 {
					return first
				}
				return nil
			})
			if calls != wantCalls || told != calls-1 || calls == 1 && !errors.Is(err, first) || calls == 2 && err != nil {
				t.Errorf("after %v: %d calls, %d reports and the error %v", first, calls, told, err)
			}
		})
	}
}

func TestRetryEndsWithItsContextAndKeepsTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		full := errors.New("database or disk is full")
		if err := Retry(ctx, func(error) {}, func() error { return full }); !errors.Is(err, full) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want both the failure and the deadline", err)
		}
	})
}

package work_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/work"
)

func TestAPauseStopsEveryEnclosingTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errOuter, began := errors.New("outer"), time.Now()
		outer, cancel := work.WithTimeout(t.Context(), time.Minute, errOuter)
		defer cancel()
		inner, cancel := work.WithTimeout(outer, 2*time.Minute, errors.New("inner"))
		defer cancel()
		time.Sleep(20 * time.Second)
		resume := work.PauseTimeouts(inner)
		time.Sleep(time.Hour)
		resume()
		<-inner.Done()
		if took, cause := time.Since(began), context.Cause(inner); took != time.Hour+time.Minute || !errors.Is(cause, errOuter) {
			t.Errorf("it ended after %s with %v, want 1h1m and the outer cause", took, cause)
		}
	})
}

package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/work"
)

func TestAFloodBecomesAFewAlertsAndOneDigest(t *testing.T) {
	var th throttle
	start := time.Now()
	for i := range 1000 {
		th.add(work.Alert{Kind: work.Tripped, Text: fmt.Sprint("trip ", i/2)}, start)
	}
	th.add(work.Alert{Kind: work.Halted, Text: "halt"}, start)

	due, more := th.take(start.Add(windowLength - time.Second))
	if got := fmt.Sprint(due); got != "[[trip 0] [trip 1] [trip 2] [halt]]" || !more {
		t.Errorf("within the windowLength: %s, %v", got, more)
	}
	due, more = th.take(start.Add(windowLength))
	if len(due) != 1 || len(due[0]) != 1+digestLines || !strings.HasPrefix(due[0][0], "997 more") || !slices.Contains(due[0], "trip 3") || more {
		t.Errorf("at its end: %q, %v", due, more)
	}
	th.add(work.Alert{Kind: work.Tripped, Text: "trip 0"}, start.Add(windowLength))
	if due, _ = th.take(start.Add(windowLength)); fmt.Sprint(due) != "[[trip 0]]" {
		t.Errorf("after it: %q", due)
	}
}

package jobs

import (
	"strings"
	"testing"
	"time"
)

func TestWhenTakesWhatModelsWrite(t *testing.T) {
	now := time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)
	for when, want := range map[string]string{
		"in 20m": "2030-06-01T12:20:01Z", "20m": "2030-06-01T12:20:01Z", "In 20 Minutes": "2030-06-01T12:20:01Z", "in 45 secs": "2030-06-01T12:00:46Z",
		"in 1 hour and 30 mins": "2030-06-01T13:30:01Z", "in an hour": "2030-06-01T13:00:01Z", "in 2 days": "2030-06-03T12:00:01Z",
		"15:30": "2030-06-01 15:30", "at 9am": "2030-06-02 09:00", "tomorrow at 3:15 PM": "2030-06-02 15:15", "today 13:00": "2030-06-01 13:00",
		"2030-12-31 09:00": "2030-12-31 09:00", "2030-12-31T09:00:00Z": "2030-12-31T09:00:00Z",
		"0 9 * * 1-5": "0 9 * * 1-5", "every 30 minutes": "every 30m", "every hour": "every 1h", "every day at 7:30": "30 7 * * *",
	} {
		if got, err := scheduleFor(when, now); got != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", when, got, err, want)
		}
	}
	for _, when := range []string{"", "soon", "manual", "in 20", "9", "in 1 month", "in -5m", "25:00", "tomorrow", "2030-02-30 09:00"} {
		if got, err := scheduleFor(when, now); err == nil || !strings.Contains(err.Error(), `"in 20m"`) {
			t.Errorf("%q: got %q and %v, want advice", when, got, err)
		}
	}
}

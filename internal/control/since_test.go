package control_test

import (
	"strings"
	"testing"
	"time"

	"postern/internal/control"
)

func TestSinceIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2030, 3, 10, 0, 30, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"24h": "2030-03-08 23:30", "7D": "2030-03-02 23:30", "90m ago": "2030-03-09 22:00", " Today ": "2030-03-09 23:00",
		"yesterday": "2030-03-08 23:00", "all": "0001-01-01 00:00", "2030-03-01": "2030-02-28 23:00", "2030-03-01 9:00": "2030-03-01 08:00",
		"2030-03-01T09:00": "2030-03-01 08:00", "2030-03-01 09:00 UTC": "2030-03-01 09:00", "2030-03-01T09:00:00.5Z": "2030-03-01 09:00",
		"2030-03-01T09:00:00-05:00": "2030-03-01 14:00",
	} {
		if got, err := control.ParseSince(text, now); err != nil || got.UTC().Format("2006-01-02 15:04") != want {
			t.Errorf("%q is %v, %v; want %s UTC", text, got, err, want)
		}
	}
	for text, want := range map[string]string{"": "use 24h", "7": "use 24h", "-1h": "use 24h", "2030-02-30": "use 24h", "2031-01-01": "still to come"} {
		if _, err := control.ParseSince(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q fails with %v, want %q", text, err, want)
		}
	}
}

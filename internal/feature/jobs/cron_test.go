package jobs

import (
	"testing"
	"time"
)

func TestCronAsOtherSchedulersWriteIt(t *testing.T) {
	from := time.Date(2030, 1, 1, 10, 30, 0, 0, time.UTC) // A Tuesday.
	for when, want := range map[string]string{
		"*/60 * * * *":              "Jan 1 11:00",
		"0 */24 * * *":              "Jan 2 00:00",
		"0 9 L * *":                 "Jan 31 09:00",
		"0 9 * * 1#2":               "Jan 14 09:00",
		"*/60 9 * * mon#2 # A note": "Jan 14 09:00",
		"0 9 * * fri#L":             "Jan 25 09:00",
	} {
		j, err := parse("job.md", "---\nschedule: "+when+"\ntimezone: UTC\ndeliver: discord\n---\nGo.")
		if err != nil {
			t.Errorf("%s: %v", when, err)
		} else if got := j.schedule.next(from, from).Format("Jan 2 15:04"); got != want {
			t.Errorf("%s: next at %s, want %s", when, got, want)
		}
	}
}

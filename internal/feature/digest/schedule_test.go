package digest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
)

func TestTheTimeIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"07:00": "7:0 Local", "7:05": "7:5 Local", "7am": "7:0 Local", "7.30 PM": "19:30 Local", "12am utc": "0:0 UTC",
		"07:00  Europe/Paris": "7:0 Europe/Paris", "7 am America/New_York": "7:0 America/New_York",
		"7": "use a time", "25:00": "use a time", "13pm": "use a time", "on": "use a time", "07:00 Paris": "use a zone",
	} {
		s, err := parseSchedule(text)
		if got := fmt.Sprintf("%d:%d %s", s.hour, s.minute, s.zone); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %s, %v; want %s", text, got, err, want)
		}
	}
	if s, err := parseSchedule("off"); err != nil || !s.off() {
		t.Errorf("off is %v, %v", s, err)
	}
}

func TestEveryDayHasOneDigestWhateverTheClocksDo(t *testing.T) {
	for _, text := range []string{"02:30 Europe/Paris", "00:30 America/Santiago", "01:30 America/New_York"} {
		s, _ := parseSchedule(text)
		days, start := make(map[string]bool), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		for now := start; now.Before(start.AddDate(0, 0, 364)); now = now.Add(30 * time.Minute) {
			_, day := s.latest(now)
			days[day] = true
		}
		if len(days) != 365 {
			t.Errorf("%s gives %d digests in 365 days", text, len(days))
		}
	}
}

func TestABusyNightFitsOneMessageAndHidesNoKindOfWait(t *testing.T) {
	long, link := strings.Repeat("*@everyone ", 50), chat.Channel{ID: 1 << 62, Guild: 1 << 62}.Link(1<<62)
	var r Report
	for kind := range waitNouns {
		for range 300 {
			r.Waiting = append(r.Waiting, control.Wait{Kind: kind, Text: long, Link: link})
			r.Runs = append(r.Runs, control.Item{Name: long, Link: link})
			r.Agents = append(r.Agents, control.Activity{Name: long, Failures: control.Counts{long: {Turns: 2}}})
		}
	}
	for _, s := range []style{discord, mail} {
		text := r.render(s)
		if len(text) > s.length || strings.Contains(text, "@everyone") || !strings.Contains(text, "and 29") && !strings.Contains(text, "and 28") {
			t.Errorf("the digest is too long, not escaped, or does not count the rest:\n%s", text)
		}
		for _, noun := range waitNouns {
			if !strings.Contains(text, noun+"s\n") {
				t.Errorf("the %ss are missing from:\n%s", noun, text)
			}
		}
	}
}

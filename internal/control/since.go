package control

import (
	"fmt"
	"strings"
	"time"

	"postern/internal/setting"
)

// ParseSince reads the start of a period that ends now, as people type it. Days and times
// that name no zone are in now's. For "all" it returns the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	since, ok := readSince(strings.ToLower(strings.Join(strings.Fields(text), " ")), now)
	if !ok {
		return since, fmt.Errorf("since is %.40q; use 24h, 7d, today, yesterday, all, a date such as 2030-12-31, "+
			"or a time such as 2030-12-31 09:00 or 2030-12-31T09:00:00+01:00", text)
	}
	if since.After(now) {
		return since, fmt.Errorf("since is %q, which is still to come; it is now %s", text, now.Format("2006-01-02 15:04 MST"))
	}
	return since.In(now.Location()), nil
}

func readSince(text string, now time.Time) (_ time.Time, ok bool) {
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch text {
	case "all":
		return time.Time{}, true
	case "today":
		return midnight, true
	case "yesterday":
		return midnight.AddDate(0, 0, -1), true
	}
	if d, err := setting.Duration().Parse(strings.TrimSuffix(text, " ago")); err == nil {
		return now.Add(-d), true
	}
	text = strings.NewReplacer(" utc", "Z", "z", "Z", "t", " ").Replace(text)
	for _, clock := range []string{"", " 15:04", " 15:04:05", " 15:04Z07:00", " 15:04:05Z07:00"} {
		if t, err := time.ParseInLocation(time.DateOnly+clock, text, now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

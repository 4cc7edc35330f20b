package jobs

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"postern/internal/setting"
)

var (
	// spelledUnit matches an amount of time with its unit in words. A month is none, since its length varies.
	spelledUnit = regexp.MustCompile(`(\d) ?(?:(s)ec(?:ond)?s?|(m)in(?:ute)?s?|(h)(?:ou)?rs?|(d)ays?)\b`)
	oneUnit     = regexp.MustCompile(`^(?:an? |one )?(minute|hour|day)$`)
	timeOfDay   = regexp.MustCompile(`^(today |tomorrow |every day |daily )?(?:at )?(\d\d?(?::\d\d)?) ?([ap]m)?$`)
)

// scheduleFor returns a job's schedule for the when of the schedule tool, which may also be
// a delay or a time of day. now is in the zone that when is meant in.
func scheduleFor(when string, now time.Time) (string, error) {
	typed := strings.Join(strings.Fields(when), " ")
	lower := strings.ToLower(typed)
	if schedule, ok := atTimeOfDay(lower, now); ok {
		return schedule, nil
	}
	if length, repeats := strings.CutPrefix(lower, "every "); repeats {
		typed = "every " + compactLength(length)
	} else if delay, err := setting.Duration().Parse(compactLength(strings.TrimPrefix(lower, "in "))); err == nil {
		return now.Add(delay + time.Second).Format(time.RFC3339), nil // Rounded up, so that it is never early.
	}
	if parsed, err := parseSchedule(typed, now.Location()); err != nil || parsed == (manual{}) {
		return "", fmt.Errorf(`when is %.60q; use a delay such as "in 20m" or "in 2h", a time such as "15:30", "tomorrow 09:00" or "2030-12-31 09:00", `+
			`or to repeat, "every 30m" or cron's five fields, as in "0 9 * * 1-5". It is now %s`, when, now.Format("Monday "+timeLayout))
	}
	return typed, nil
}

// compactLength turns "1 hour and 30 minutes" into "1h30m".
func compactLength(text string) string {
	text = spelledUnit.ReplaceAllString(oneUnit.ReplaceAllString(text, "1 $1"), "$1$2$3$4$5")
	return strings.NewReplacer(" and ", "", " ", "").Replace(text)
}

// atTimeOfDay returns the schedule for "15:30", which is the next such time, for "tomorrow at 9am" and for "every day at 9am".
func atTimeOfDay(text string, now time.Time) (schedule string, ok bool) {
	parts := timeOfDay.FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	for _, layout := range []string{"15:04", "3:04pm", "3pm"} {
		t, err := time.Parse(layout, parts[2]+parts[3])
		if err != nil {
			continue
		}
		at := time.Date(now.Year(), now.Month(), now.Day(), t.Hour(), t.Minute(), 0, 0, now.Location())
		switch day := strings.TrimSpace(parts[1]); {
		case day == "every day", day == "daily":
			return fmt.Sprintf("%d %d * * *", t.Minute(), t.Hour()), true
		case day == "tomorrow", day == "" && !at.After(now):
			at = at.AddDate(0, 0, 1)
		}
		return at.Format("2006-01-02 15:04"), true
	}
	return "", false
}

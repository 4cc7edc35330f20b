package digest

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"postern/internal/setting"
)

var keyDigest = setting.Declare(setting.Keys, setting.Kind[schedule]{Parse: parseSchedule}, setting.Spec{
	Name: "POSTERN_DIGEST", Default: "off", RootOnly: true,
	Help: "When the daily [digest](spending.md#the-digest) is sent, as in `07:00` (the machine's zone) or `7am Europe/Paris`",
})

// A schedule is a time of day in a zone. The zero schedule is off.
type schedule struct {
	hour, minute int
	zone         *time.Location
}

var clockAndZone = regexp.MustCompile(`^(?i)([\d:.]+(?: ?[ap]m)?)(?: (\S+))?$`)

func parseSchedule(text string) (schedule, error) {
	if on, err := setting.Bool().Parse(text); err == nil && !on {
		return schedule{}, nil
	}
	if m := clockAndZone.FindStringSubmatch(strings.Join(strings.Fields(text), " ")); m != nil {
		clock := strings.NewReplacer(" ", "", ".", ":").Replace(strings.ToLower(m[1]))
		for _, layout := range []string{"15:04", "3pm", "3:04pm"} {
			if t, err := time.Parse(layout, clock); err == nil {
				zone, err := parseZone(m[2])
				return schedule{t.Hour(), t.Minute(), zone}, err
			}
		}
	}
	return schedule{}, errors.New("use a time such as 07:00 or 7am, which a zone may follow, as in 07:00 Europe/Paris; or off")
}

func parseZone(name string) (*time.Location, error) {
	switch strings.ToUpper(name) {
	case "":
		return time.Local, nil
	case "UTC":
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errors.New("after the time, use a zone such as Europe/Paris, America/New_York or UTC")
	}
	return zone, nil
}

func (s *Service) schedule() schedule { return keyDigest.Get(s.Settings().Settings) }

func (s schedule) off() bool { return s.zone == nil }

// latest returns the last time that a digest was due, up to now, and the date that it is for.
// A time that the clocks skip may fall on another date.
func (s schedule) latest(now time.Time) (due time.Time, date string) {
	for year, month, day := now.In(s.zone).Date(); ; day-- {
		if due = time.Date(year, month, day, s.hour, s.minute, 0, 0, s.zone); !due.After(now) {
			return due, time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		}
	}
}

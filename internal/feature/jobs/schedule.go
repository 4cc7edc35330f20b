package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"postern/internal/setting"
)

// A schedule returns its first slot after a time, or zero if there is none.
// since is when the job was given this schedule.
type schedule interface {
	next(since, after time.Time) time.Time
}

var (
	errSchedule = errors.New(`use cron's five fields, as in "0 7 * * *", or every 30m, or one time, as in 2030-12-31 09:00, or manual`)

	// It reads the day fields as crontab(5) does, and refuses 30 February.
	cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
		cron.Descriptor | cron.DowOrDom | cron.StepWildcard | cron.StrictDays | cron.Extended)
	// wholeRange is a step of all 60 minutes or 24 hours, which crontab takes for 0. A longer one is a mistake.
	wholeRange = regexp.MustCompile(`^\*/60 |^(\S+ )\*/24 `)
	dated      = regexp.MustCompile(`^(?i:at |once )?(\d{4}-\d\d-\d\d)(?:[T ](.*))?$`)
)

func parseSchedule(text string, zone *time.Location) (schedule, error) {
	word, rest, _ := strings.Cut(text, " ")
	switch date := dated.FindStringSubmatch(text); {
	case strings.EqualFold(text, "manual"):
		return manual{}, nil
	case strings.EqualFold(strings.TrimPrefix(word, "@"), "every"):
		d, err := setting.Duration().Parse(strings.ToLower(rest))
		if err == nil && d < time.Second {
			err = errors.New("use at least 1s")
		}
		return interval(d), err
	case date != nil:
		return parseOnce(date[1]+" "+date[2], zone)
	case strings.Contains(text, "="):
		return nil, errors.New("give the time zone on a line of its own, as in timezone: UTC")
	}
	for wholeRange.MatchString(text) {
		text = wholeRange.ReplaceAllString(text, "${1}0 ")
	}
	parsed, err := cronParser.Parse(strings.ToLower(text))
	spec, ok := parsed.(*cron.SpecSchedule)
	switch {
	case err != nil && strings.Count(text, " ") == 4:
		return nil, fmt.Errorf("%w; the fields are minute, hour, day, month and weekday", err)
	case !ok:
		return nil, errSchedule
	}
	spec.Location, spec.MaxSearchYears = zone, 8 // The longest wait for a 29 February.
	return calendar{spec}, nil
}

func parseOnce(text string, zone *time.Location) (schedule, error) {
	for _, layout := range []string{"15:04", "15:04:05", "15:04Z07:00", "15:04:05Z07:00"} {
		if t, err := time.ParseInLocation(time.DateOnly+" "+layout, text, zone); err == nil {
			return once(t), nil
		}
	}
	return nil, errors.New("use a date that exists and a time on the 24-hour clock, as in 2030-12-31 09:00")
}

// A manual job runs only when asked.
type manual struct{}

func (manual) next(_, _ time.Time) time.Time { return time.Time{} }

// An interval is elapsed time, whatever the wall clock does.
type interval time.Duration

func (i interval) next(since, after time.Time) time.Time {
	d := time.Duration(i)
	return since.Add(after.Sub(since).Truncate(d) + d)
}

// A once has a single slot.
type once time.Time

func (o once) next(_, after time.Time) time.Time {
	if t := time.Time(o); t.After(after) {
		return t
	}
	return time.Time{}
}

// A calendar goes by the wall clock. A time that the clocks skip comes that
// much later, and one that they repeat comes once, unless every hour has it.
type calendar struct{ spec *cron.SpecSchedule }

func (c calendar) next(_, after time.Time) time.Time {
	t := c.spec.Next(after.In(c.spec.Location))
	for !c.everyHour() && isRepeat(t) {
		t = c.spec.Next(t)
	}
	return t
}

func (c calendar) everyHour() bool {
	const all = 1<<24 - 1
	return c.spec.Hour&all == all
}

// isRepeat reports whether the wall clock showed t before it was last put back.
func isRepeat(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, now := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-now)*time.Second
}

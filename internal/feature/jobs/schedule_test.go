package jobs

import (
	"strings"
	"testing"
	"time"
)

func TestSlots(t *testing.T) {
	for _, c := range []struct{ name, when, zone, from, want string }{
		{"a time that the clocks skip comes an hour later", "30 2 * * *", "America/New_York", "2027-03-13 12:00",
			"03-14 03:30 EDT, 03-15 02:30 EDT"},
		{"a time that the clocks repeat comes once", "30 1 * * *", "America/New_York", "2027-11-06 12:00",
			"11-07 01:30 EDT, 11-08 01:30 EST"},
		{"so does each of several", "0,30 2 * * *", "Europe/Paris", "2027-10-31 00:00",
			"10-31 02:00 CEST, 10-31 02:30 CEST, 11-01 02:00 CET"},
		{"where the clocks go back half an hour", "45 1 * * *", "Australia/Lord_Howe", "2027-04-03 12:00",
			"04-04 01:45 +11, 04-05 01:45 +1030"},
		{"where they skip midnight", "@Daily", "America/Santiago", "2027-09-04 12:00", "09-05 01:00 -03, 09-06 00:00 -03"},
		{"an hourly job runs in both hours", "30 * * * *", "America/New_York", "2027-11-07 00:45",
			"11-07 01:30 EDT, 11-07 01:30 EST, 11-07 02:30 EST"},
		{"and once where there is a gap", "30 * * * *", "America/New_York", "2027-03-14 01:00",
			"03-14 01:30 EST, 03-14 03:30 EDT, 03-14 04:30 EDT"},
		{"weekday 7 is Sunday", "0 9 * * 7", "UTC", "2027-01-01 00:00", "01-03 09:00 UTC"},
		{"day and weekday are alternatives", "0 9 5 * mon", "UTC", "2027-01-01 00:00", "01-04 09:00 UTC, 01-05 09:00 UTC, 01-11 09:00 UTC"},
		{"an interval is elapsed time", "Every 1D", "Europe/Paris", "2027-03-27 09:00", "03-28 10:00 CEST, 03-29 10:00 CEST"},
		{"one time", "2027-06-01 09:00", "Asia/Tokyo", "2027-01-01 00:00", "06-01 09:00 JST, never"},
		{"one time with an offset", "2027-06-01T09:00:00Z", "Asia/Tokyo", "2027-01-01 00:00", "06-01 18:00 JST, never"},
		{"manual", "manual", "UTC", "2027-01-01 00:00", "never"},
	} {
		t.Run(c.name, func(t *testing.T) {
			zone, err := time.LoadLocation(c.zone)
			if err != nil {
				t.Fatal(err)
			}
			s, err := parseSchedule(c.when, zone)
			if err != nil {
				t.Fatal(err)
			}
			since, _ := time.ParseInLocation("2006-01-02 15:04", c.from, zone)
			var got []string
			for handled := since; len(got) <= strings.Count(c.want, ","); {
				slot := s.next(since, handled.UTC())
				if got = append(got, slot.In(zone).Format("01-02 15:04 MST")); slot.IsZero() {
					got[len(got)-1] = "never"
				}
				handled = slot.Add(700 * time.Millisecond) // A slot is always seen a little late.
			}
			if got := strings.Join(got, ", "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

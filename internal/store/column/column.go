// Package column has the Go types that sqlc.yaml gives to columns which hold a time or a flag.
package column

import (
	"time"
)

// Millis is a time as Unix milliseconds. The zero time is 0.
type Millis int64

// MillisOf converts a time for storing.
func MillisOf(t time.Time) Millis { return Millis(max(t.UnixMilli(), 0)) }

// Time is the inverse of MillisOf.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// A Flag is a bool that reads any number but 0 as true, where a plain bool
// would fail the whole query.
type Flag bool

// Scan implements sql.Scanner.
func (f *Flag) Scan(src any) error {
	*f = src != int64(0)
	return nil
}

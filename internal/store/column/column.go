// Package column has the Go types that sqlc.yaml gives to columns which hold a
// time, a flag or JSON.
package column

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"postern/internal/record"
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

// JSON is a value that is stored as JSON text. sqlc.yaml cannot spell a generic
// type, so it names an alias that is declared beside the generated code.
type JSON[T any] struct{ V T }

// Value implements driver.Valuer. Its error wraps record.ErrRejected.
func (j JSON[T]) Value() (driver.Value, error) {
	data, err := json.Marshal(j.V)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", record.ErrRejected, err)
	}
	return string(data), nil
}

// Scan implements sql.Scanner. Its error is a *record.DamagedError with no repair.
func (j *JSON[T]) Scan(src any) error {
	text, _ := src.(string)
	if err := json.Unmarshal([]byte(text), &j.V); err != nil {
		return &record.DamagedError{Row: "record", Err: err}
	}
	return nil
}

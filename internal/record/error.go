package record

import (
	"context"
	"errors"
	"time"

	"postern/internal/panics"
)

// The store's errors that trying again cannot cure. Any other is taken to pass,
// as a full disk or a lock does.
var (
	// ErrNotFound means that no record has the key that was looked up.
	ErrNotFound = errors.New("not found")
	// ErrRejected means that the database will never take this write.
	ErrRejected = errors.New("the database rejects this record")
	// ErrCorrupt means that the database file itself is damaged.
	ErrCorrupt = errors.New("the database is corrupt; stop Postern, move postern.db and any postern.db-wal and postern.db-shm " +
		"out of the home, and put a copy from `postern backup` there as postern.db, or none to start afresh")
)

// A DamagedError reports a row that cannot be decoded.
type DamagedError struct {
	Row string // For people, such as "chain 123".
	Err error
	// Repair replaces the row with as much of it as could be read: a chain as
	// stopped, an open turn as failed, a post as settled. Once Repair is
	// committed, the read no longer fails on this row.
	Repair Change
}

func (e *DamagedError) Error() string { return "the stored " + e.Row + " is damaged: " + e.Err.Error() }

func (e *DamagedError) Unwrap() error { return e.Err }

// Permanent reports whether err would come back if the call were made again.
func Permanent(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	_, panicked := errors.AsType[*panics.Error](err)
	return damaged || panicked || errors.Is(err, ErrNotFound) || errors.Is(err, ErrRejected) || errors.Is(err, ErrCorrupt)
}

// OrZero passes on the result of a lookup, but takes a missing record for the
// zero value. It is for callers to whom absence is normal.
func OrZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		return *new(T), nil
	}
	return value, err
}

const retryEvery = time.Second

// Retry calls try, which uses the store, until it succeeds or fails permanently,
// and tells failed of each other error. If ctx ends first, the error wraps
// both its cause and the last failure.
func Retry(ctx context.Context, failed func(error), try func() error) error {
	for {
		err := try()
		if err == nil || Permanent(err) {
			return err
		}
		failed(err)
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return errors.Join(err, context.Cause(ctx))
		}
	}
}

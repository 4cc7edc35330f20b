package store

import (
	"context"
	"log/slog"

	"postern/internal/record"
)

// Tables runs a feature's queries on the store's connection. Q is the *Queries
// that sqlc has generated for the feature. A function that is given a Q must not
// keep it, or use the store in any other way.
type Tables[Q any] struct {
	store   *Store
	queries func(DBTX) Q
	log     *slog.Logger // Set by Retrying.
}

// NewTables takes the generated package's New, whose parameter is that package's own DBTX.
func NewTables[C, Q any](s *Store, newQueries func(C) Q) Tables[Q] {
	return Tables[Q]{store: s, queries: func(c DBTX) Q { return newQueries(c.(C)) }}
}

// Retrying returns Tables that wait out an error which may pass, such as a full
// disk, until the context ends. They log each failure.
func (t Tables[Q]) Retrying(log *slog.Logger) Tables[Q] {
	t.log = log
	return t
}

// Read returns the result of a query.
func Read[Q, T any](ctx context.Context, t Tables[Q], query func(Q) (T, error)) (result T, err error) {
	err = t.run(ctx, func() error {
		result, err = Query(t.store, func(c DBTX) (T, error) { return query(t.queries(c)) })
		return err
	})
	return result, err
}

// Write calls change in a transaction, which it commits unless change fails.
func (t Tables[Q]) Write(ctx context.Context, change func(Q) error) error {
	return t.run(ctx, func() error {
		return t.store.Transact(ctx, func(c DBTX) error { return change(t.queries(c)) })
	})
}

func (t Tables[Q]) run(ctx context.Context, try func() error) error {
	if t.log == nil {
		return try()
	}
	return record.Retry(ctx, func(err error) { t.log.Error("cannot use the database; trying again", "err", err) }, try)
}

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/mattn/go-sqlite3"

	"postern/internal/record"
	"postern/internal/store/db"
)

// A DBTX is the store's connection, as the New function of a package generated
// by sqlc takes it. It is valid only during the function that it is passed to,
// and that function must not use the store in any other way.
type DBTX = db.DBTX

// Query calls read with the connection to itself, and returns its result.
func Query[T any](s *Store, read func(DBTX) (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	result, err := read(s.conn)
	return result, s.failure("read database", err)
}

// Transact calls write in a transaction, which it commits unless write fails.
func (s *Store) Transact(ctx context.Context, write func(DBTX) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure("write database", s.transact(ctx, write))
}

func (s *Store) transact(ctx context.Context, write func(DBTX) error) error {
	if _, err := s.conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() { // Also after a panic, which must not leave the transaction open.
		if !committed {
			_, _ = s.conn.ExecContext(ctx, "ROLLBACK") // Fails if SQLite has rolled back already.
		}
	}()
	if err := write(s.conn); err != nil {
		return err
	}
	if _, err := s.conn.ExecContext(ctx, "COMMIT"); err != nil {
		return err
	}
	committed = true
	s.checkpoints.afterWrite()
	return nil
}

// failure classifies an error, names the operation, and remembers corruption.
func (s *Store) failure(operation string, err error) error {
	if err = classify(err); err == nil {
		return nil
	}
	if errors.Is(err, record.ErrCorrupt) {
		s.corrupt.Store(true)
	}
	return fmt.Errorf("%s: %w", operation, err)
}

// classify makes an error that a retry cannot cure one of the permanent errors of package record.
func classify(err error) error {
	if err == nil || record.Permanent(err) {
		return err
	}
	if errors.Is(err, sql.ErrNoRows) {
		return record.ErrNotFound
	}
	failure, _ := errors.AsType[sqlite3.Error](err)
	switch {
	case failure.Code == sqlite3.ErrCorrupt, failure.Code == sqlite3.ErrNotADB,
		// The tables are STRICT, so only damage puts a value of the wrong type
		// in a column. database/sql has no error value for a failed conversion.
		strings.Contains(err.Error(), "sql: Scan error"):
		return fmt.Errorf("%w: %w", err, record.ErrCorrupt)
	case failure.ExtendedCode == sqlite3.ErrConstraintTrigger:
		return err // The schema has no triggers. Whoever added one can drop it.
	case failure.Code == sqlite3.ErrTooBig, failure.Code == sqlite3.ErrMismatch, failure.Code == sqlite3.ErrConstraint:
		return rejected(err)
	}
	return err
}

func rejected(cause error) error { return fmt.Errorf("%w: %w", record.ErrRejected, cause) }

// read is Query for the store's own queries.
func read[T any](s *Store, query func(*db.Queries) (T, error)) (T, error) {
	return Query(s, func(c DBTX) (T, error) { return query(db.New(c)) })
}

// write is Transact for the store's own queries.
func (s *Store) write(ctx context.Context, queries func(*db.Queries) error) error {
	return s.Transact(ctx, func(c DBTX) error { return queries(db.New(c)) })
}

// pragma runs a PRAGMA unprepared, since some take effect as they are compiled.
func (s *Store) pragma(ctx context.Context, pragma string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, err := s.conn.Conn.QueryContext(context.WithoutCancel(ctx), "PRAGMA "+pragma)
	if err == nil {
		defer rows.Close()
		for rows.Next() {
			// Some pragmas do a part of their work for each row that is read.
		}
		err = rows.Err()
	}
	return s.failure("write database", err)
}

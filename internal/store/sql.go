package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"

	"postern/internal/record"
)

// all returns every row of a query. fields says where a row's columns go.
func all[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read(ctx, s, fields, query, args...)
}

// read is all for a caller that holds s.mu.
func read[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	ctx = context.WithoutCancel(ctx)
	stmt, err := s.conn.statement(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("read database: %w", err)
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return nil, fmt.Errorf("read database: %w", err)
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		values = append(values, *new(T))
		if err := rows.Scan(fields(&values[len(values)-1])...); err != nil {
			return nil, fmt.Errorf("read database: %w", err)
		}
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("read database: %w", err)
	}
	return values, nil
}

// one returns the first row of a query, or the zero value if there is none.
func one[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (value T, err error) {
	values, err := all(ctx, s, fields, query, args...)
	if len(values) > 0 {
		value = values[0]
	}
	return value, err
}

// scalar is the fields function of a query with one column.
func scalar[T any](v *T) []any { return []any{v} }

// A writer runs the statements of a transaction until one fails.
type writer struct {
	*Store
	ctx context.Context
	err error
}

func (w *writer) exec(query string, args ...any) (changed int64) {
	var stmt *sql.Stmt
	var result sql.Result
	if w.err == nil {
		stmt, w.err = w.conn.statement(w.ctx, query)
	}
	if w.err == nil {
		result, w.err = stmt.ExecContext(w.ctx, args...)
	}
	if w.err == nil {
		changed, w.err = result.RowsAffected()
	}
	return changed
}

// write runs fn as one transaction.
func (s *Store) write(ctx context.Context, fn func(*writer)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := writer{Store: s, ctx: context.WithoutCancel(ctx)}
	w.exec("BEGIN IMMEDIATE")
	fn(&w)
	if w.exec("COMMIT"); w.err == nil {
		s.checkpoints.afterWrite()
		return nil
	}
	// After some errors SQLite has rolled back already, and this one fails.
	_, _ = s.conn.Conn.ExecContext(w.ctx, "ROLLBACK")
	return fmt.Errorf("write database: %w", w.err)
}

// pragma runs a PRAGMA unprepared, since some take effect as they are compiled.
func (s *Store) pragma(ctx context.Context, pragma string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.conn.Conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA "+pragma); err != nil {
		return fmt.Errorf("write database: %w", err)
	}
	return nil
}

// asJSON is a column that holds the value pointed to as JSON.
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.pointer)
	return string(data), err
}

func (j asJSON) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return nil // NULL
	}
	return json.Unmarshal([]byte(text), j.pointer)
}

// asMillis is a column that holds a time as Unix milliseconds, or 0 for none.
type asMillis struct{ t *time.Time }

func (m asMillis) Value() (driver.Value, error) { return max(m.t.UnixMilli(), 0), nil }

func (m asMillis) Scan(src any) error {
	if n, _ := src.(int64); n != 0 {
		*m.t = time.UnixMilli(n)
	}
	return nil
}

// find is like one, but returns record.ErrNotFound if there is no row.
func find[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (value T, _ error) {
	values, err := all(ctx, s, fields, query, args...)
	if len(values) == 0 {
		return value, cmp.Or(err, record.ErrNotFound)
	}
	return values[0], nil
}

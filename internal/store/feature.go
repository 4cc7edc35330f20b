package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"
)

// Features own their tables and their SQL, and run it on the store's one
// connection through what is here. A query must be a constant: it stays prepared.

// All returns every row of a query. fields says where a row's columns go.
func All[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return Query(s, func(c DBTX) (values []T, _ error) {
		rows, err := c.QueryContext(ctx, query, args...)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			values = append(values, *new(T))
			if err := rows.Scan(fields(&values[len(values)-1])...); err != nil {
				return nil, err
			}
		}
		return values, rows.Err()
	})
}

// One returns the first row of a query, or the zero value if there is none.
func One[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (T, error) {
	values, err := All(ctx, s, fields, query, args...)
	if len(values) == 0 {
		return *new(T), err
	}
	return values[0], err
}

// Scalar is the fields function of a query with one column.
func Scalar[T any](v *T) []any { return []any{v} }

// JSON is a field or an argument for a column that holds the value pointed to as JSON.
func JSON(pointer any) any { return asJSON{pointer} }

// Millis is a field or an argument for a column that holds a time as Unix milliseconds, or 0 for none.
func Millis(t *time.Time) any { return asMillis{t} }

// An Exec runs a statement and returns how many rows it changed. After one
// has failed, the rest of its transaction does nothing.
type Exec func(query string, args ...any) (changed int64)

// Write runs fn as one transaction. fn must not use the store in any other way.
func (s *Store) Write(ctx context.Context, fn func(Exec)) error {
	return s.Transact(ctx, func(c DBTX) (err error) {
		fn(func(query string, args ...any) (changed int64) {
			var result sql.Result
			if err == nil {
				result, err = c.ExecContext(ctx, query, args...)
			}
			if err == nil {
				changed, err = result.RowsAffected()
			}
			return changed
		})
		return err
	})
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

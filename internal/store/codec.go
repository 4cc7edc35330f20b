package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"postern/internal/store/db"
)

// toJSON encodes a field of a turn or a chain. They hold only strings, numbers and ids, so it cannot fail.
func toJSON(field any) string {
	data, _ := json.Marshal(field)
	return string(data)
}

// A decoder reads the columns of a row. It goes on after an error, so that a
// repair keeps as much of the row as can be read.
type decoder struct{ err error }

// check notes that a column is damaged if err is not nil, and reports whether it is sound.
func (d *decoder) check(column string, err error) bool {
	if err != nil && d.err == nil {
		d.err = fmt.Errorf("column %s: %w", column, err)
	}
	return err == nil
}

func (d *decoder) json(column, text string, into any) bool {
	return d.check(column, json.Unmarshal([]byte(text), into))
}

// oneOf returns an error unless a stored word is among those that may be stored.
func oneOf[T ~string](word T, known ...T) error {
	if !slices.Contains(known, word) {
		return fmt.Errorf("unexpected value %q", word)
	}
	return nil
}

// readAll runs a query and decodes its rows. If some are damaged, it returns
// what could be read of every row, and the error of the first damaged one.
func readAll[Row, T any](s *Store, decode func(Row) (T, error), query func(*db.Queries) ([]Row, error)) ([]T, error) {
	return read(s, func(q *db.Queries) (values []T, _ error) {
		rows, first := query(q)
		for _, row := range rows {
			value, err := decode(row)
			values, first = append(values, value), cmp.Or(first, err)
		}
		return values, first
	})
}

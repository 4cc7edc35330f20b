package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"postern/internal/record"
)

// An encoder turns the fields of a record into JSON columns, and keeps the first error.
type encoder struct{ err error }

func (e *encoder) json(value any) string {
	data, err := json.Marshal(value)
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("%w: %w", record.ErrRejected, err)
	}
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

// decodeAll decodes the result of a query. If rows are damaged, it returns
// what could be read of every row, and the error of the first damaged one.
func decodeAll[Row, T any](rows []Row, decode func(Row) (T, error)) (values []T, first error) {
	for _, row := range rows {
		value, err := decode(row)
		values = append(values, value)
		if first == nil {
			first = err
		}
	}
	return values, first
}

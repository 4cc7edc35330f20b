package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/markdown"
	"postern/internal/work"
)

// causesLength is how much of a notice the causes of all routes may fill, in characters.
const causesLength = 600

// failure joins the causes, which are those of the first candidates in order. Each
// gets an equal share of causesLength, so that a long cause hides no other.
func (t *Table) failure(candidates []candidate, causes []error) error {
	failed := slices.DeleteFunc(slices.Clone(causes), func(err error) bool { return err == nil })
	if len(failed) == 1 {
		return failed[0]
	}
	const separator = ". "
	parts := make([]string, len(failed))
	for i, cause := range failed {
		text := t.redact(cause)
		if i > 0 {
			text = fmt.Sprintf("Its fallback %s: %s", candidates[i].id, text)
		}
		parts[i] = markdown.Clip(text, causesLength/len(failed)-len(separator))
	}
	return joinedError{strings.Join(parts, separator), failed}
}

// A joinedError is the failure of several routes. It wraps only a limit on spending, which
// Continue can lift: that one route was halted, say, is not true of the turn.
type joinedError struct {
	text   string
	causes []error
}

func (e joinedError) Error() string { return e.text }

// Summary implements work.Summarizer.
func (e joinedError) Summary() string {
	summaries := make([]string, len(e.causes))
	for i, cause := range e.causes {
		summaries[i] = work.Summary(cause)
	}
	return strings.Join(summaries, "\n")
}

func (e joinedError) Unwrap() error {
	for _, cause := range slices.Backward(e.causes) { // A limit that cut an attempt off matters more than one that refused it.
		if limit, ok := errors.AsType[*work.LimitError](cause); ok && limit.CutOff {
			return limit
		}
	}
	if limit, ok := errors.AsType[*work.LimitError](errors.Join(e.causes...)); ok {
		return limit
	}
	return nil
}

func (t *Table) redact(err error) string { return t.settings().Redactor().Redact(err.Error()) }

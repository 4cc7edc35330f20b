package route

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"postern/internal/markdown"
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
	return errors.New(strings.Join(parts, separator))
}

func (t *Table) redact(err error) string { return t.settings().Redactor().Redact(err.Error()) }

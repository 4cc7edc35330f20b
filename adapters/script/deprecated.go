package script

import (
	"strings"

	"postern/adapters"
)

// addressedByLabel serves callers that predate adapters.Line.Addressed, and
// mark the message to answer only by the end of its label.
func addressedByLabel(m adapters.Line) bool { return strings.HasSuffix(m.Author, ", to you") }

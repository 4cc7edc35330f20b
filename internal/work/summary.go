package work

import "errors"

// A Summarizer is an error whose text has details of one request, such as its id.
type Summarizer interface {
	error
	// Summary is the same for all errors that have one cause. It is not for people to read.
	Summary() string
}

// Summary returns a text by which errors that have one cause can be found.
func Summary(err error) string {
	if s, ok := errors.AsType[Summarizer](err); ok {
		return s.Summary()
	}
	return err.Error()
}

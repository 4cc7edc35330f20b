package sandbox

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

const maxRequestBytes = 25 << 20

// body is a request's body, read before the server's lock is taken.
type body struct {
	payload []byte // the JSON, from payload_json if the body is multipart
	uploads []upload
	err     error
}

type upload struct {
	field, name string
	data        []byte
}

func readBody(w http.ResponseWriter, r *http.Request) body {
	if r.ContentLength > maxRequestBytes {
		return body{err: errTooLarge}
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	var b body
	var err error
	mediaType, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType == "multipart/form-data" {
		err = b.readParts(multipart.NewReader(r.Body, params["boundary"]))
	} else if b.payload, err = io.ReadAll(r.Body); len(b.payload) > 0 && mediaType != "application/json" {
		b.err = invalid("", "CONTENT_TYPE_INVALID", `Expected "Content-Type" header to be application/json or multipart/form-data.`)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		b.err = errTooLarge
	} else if err != nil {
		b.err = newAPIError(http.StatusBadRequest, 0, "400: Bad Request")
	}
	return b
}

func (b *body) readParts(parts *multipart.Reader) error {
	b.payload = []byte("{}")
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF means that the body was cut short.
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return err
		case part.FormName() == "payload_json":
			b.payload = data
		case part.FileName() != "":
			b.uploads = append(b.uploads, upload{part.FormName(), part.FileName(), data})
		}
	}
}

func (b *body) decode(v any) error {
	err := json.Unmarshal(b.payload, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid(wrong.Field, "MODEL_TYPE_CONVERT", "A JSON "+wrong.Value+" cannot be used here.")
	} else if err != nil {
		return errBadJSON
	}
	return nil
}

// optional tells an absent field from a null field. An edit keeps the old
// value of the first and clears the second.
type optional[T any] struct {
	value T
	set   bool
}

func some[T any](v T) optional[T] { return optional[T]{v, true} }

func (o *optional[T]) UnmarshalJSON(data []byte) error {
	o.set = true
	return json.Unmarshal(data, &o.value)
}

func (o optional[T]) or(kept T) T {
	if o.set {
		return o.value
	}
	return kept
}

// list makes a nil slice encode as [], as Discord's do.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// null is a field that Discord sends and the sandbox has no value for.
type null = *struct{}

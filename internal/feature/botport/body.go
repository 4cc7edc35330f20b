package botport

import (
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"

	"postern/adapters"
	"postern/internal/chat"
)

const (
	maxJSON    = 1 << 20
	maxRequest = adapters.MaxFileBytes + maxJSON
)

// body reads a request's JSON, and the files that come with it.
func (c *call) body() (body object, files []chat.File, _ error) {
	var data []byte
	form, err := c.MultipartReader()
	if err == nil {
		data, files, err = readForm(form)
	} else {
		data, err = io.ReadAll(c.Body)
	}
	size := 0
	for _, f := range files {
		size += len(f.Data)
	}
	switch _, cut := errors.AsType[*http.MaxBytesError](err); {
	case cut, len(data) > maxJSON, len(files) > adapters.MaxFiles, size > adapters.MaxFileBytes:
		return nil, nil, errTooLarge
	case err != nil, json.Unmarshal(data, &body) != nil, body == nil:
		return nil, nil, invalid("send a JSON object, or a form with payload_json and files[n]")
	}
	return body, files, nil
}

// readForm keeps the files in the order in which they come, which every library numbers them by.
func readForm(form *multipart.Reader) (payload []byte, files []chat.File, _ error) {
	payload = []byte("{}")
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short wraps it.
			return payload, files, nil
		} else if err != nil {
			return nil, nil, err
		}
		data, err := io.ReadAll(part)
		switch {
		case err != nil:
			return nil, nil, err
		case part.FormName() == "payload_json":
			payload = data
		case part.FileName() == "":
			return nil, nil, errors.New("a field that is no file")
		default:
			files = append(files, chat.File{Name: part.FileName(), Data: data})
		}
	}
}

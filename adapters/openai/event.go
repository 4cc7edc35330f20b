package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"postern/adapters"
)

// maxChunk is room for the longest reply in one chunk, with every byte escaped.
const maxChunk = 8 * adapters.MaxReply

// An event is a server-sent event, or the whole body of a server that does not stream.
type event struct {
	name string
	data []byte // Good until the next event.
}

// isChunk tells a part of the completion from an event of a server's own kind.
func (e event) isChunk() bool { return e.name == "" || e.name == "message" || e.name == "error" }

// tool returns the tool that Hermes Agent says it has begun to use, or "" for one that has ended.
func (e event) tool() (name string, ok bool) {
	var p struct{ Tool, Label, Status string }
	switch {
	case e.name != "hermes.tool.progress" || json.Unmarshal(e.data, &p) != nil:
		return "", false
	case p.Status != "" && p.Status != "running":
		return "", true
	case p.Label == "" || p.Label == p.Tool:
		return p.Tool, true
	}
	return strings.TrimPrefix(p.Tool+": "+p.Label, ": "), true
}

// approval returns what Hermes Agent asks permission for. Chat completions have no way to answer.
func (e event) approval() (_ adapters.Approval, ok bool) {
	const name = "approval.request"
	get := func(field string) string { return gjson.GetBytes(e.data, field).Str }
	if !strings.HasSuffix(e.name, name) && get("event") != name {
		return adapters.Approval{}, false
	}
	return adapters.Approval{Title: cmp.Or(get("description"), "Use a tool"), Detail: get("command")}, true
}

func events(response *http.Response) iter.Seq2[event, error] {
	if !hasType(response, "application/json") {
		return serverSent(response.Body)
	}
	return func(yield func(event, error) bool) {
		data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxChunk))
		yield(event{data: data}, err)
	}
}

// serverSent yields events up to [DONE], and skips comments.
func serverSent(body io.Reader) iter.Seq2[event, error] {
	return func(yield func(event, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, maxChunk)
		name := ""
		for lines.Scan() {
			field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
			value = bytes.TrimSpace(value)
			switch {
			case len(lines.Bytes()) == 0:
				name = ""
			case string(field) == "event":
				name = string(value)
			case string(field) != "data" || len(value) == 0:
			case string(value) == "[DONE]" || !yield(event{name, value}, nil):
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(event{}, err)
		}
	}
}

func hasType(response *http.Response, mediaType string) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), mediaType)
}

func isOversized(err error) bool {
	_, tooBig := errors.AsType[*http.MaxBytesError](err)
	return tooBig || errors.Is(err, bufio.ErrTooLong)
}

package toolbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

var errNoObject = errors.New("the arguments are not a JSON object")

// normalize returns arguments in one form, so that equal arguments are equal bytes.
func normalize(arguments json.RawMessage, schema *jsonschema.Schema) (json.RawMessage, error) {
	if text := string(bytes.TrimSpace(arguments)); text == "" || text == "null" {
		arguments = json.RawMessage("{}")
	}
	value, _ := decode(arguments)
	fields, ok := coerce(value, schema).(map[string]any)
	if !ok {
		return nil, errNoObject
	}
	return json.Marshal(fields)
}

// decode keeps every digit of a number, which may be an id.
func decode(data []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if !json.Valid(data) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return value, true
}

// coerce mends the slips of small models that have only one meaning: a number for a string, a
// value inside a string, one item without its list, and null or "" for a field that is left out.
func coerce(value any, s *jsonschema.Schema) any {
	if s == nil {
		return value
	}
	if text, ok := value.(string); ok && s.Type != "string" {
		if strings.TrimSpace(text) == "" {
			return nil
		} else if inner, ok := decode([]byte(text)); ok {
			value = inner
		}
	}
	switch s.Type {
	case "string":
		if n, ok := value.(json.Number); ok {
			return n.String()
		}
	case "integer":
		if n, ok := value.(json.Number); ok {
			if whole, err := strconv.ParseInt(strings.TrimSuffix(n.String(), ".0"), 10, 64); err == nil {
				return whole
			}
		}
	case "array":
		return coerceItems(value, s.Items)
	case "object":
		if fields, ok := value.(map[string]any); ok {
			coerceFields(fields, s.Properties)
		}
	}
	return value
}

func coerceItems(value any, s *jsonschema.Schema) any {
	if value == nil {
		return nil
	}
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	for i, item := range items {
		items[i] = coerce(item, s)
	}
	return items
}

func coerceFields(fields map[string]any, schemas map[string]*jsonschema.Schema) {
	for name, value := range fields {
		if fields[name] = coerce(value, schemas[name]); fields[name] == nil {
			delete(fields, name)
		}
	}
}

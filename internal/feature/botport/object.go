package botport

import (
	"bytes"
	"encoding/json"

	"postern/internal/chat"
)

// An object is a JSON object of Discord's, with its fields left as they came.
type object map[string]json.RawMessage

// parse returns an empty object for any other JSON value.
func parse(data json.RawMessage) object {
	if o := read[object](data); o != nil {
		return o
	}
	return object{}
}

// read returns the zero value for what is absent or of another type.
func read[T any](data json.RawMessage) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

func (o object) id(key string) chat.ID     { return chat.ID(read[looseID](o[key])) }
func (o object) set(key string, value any) { o[key] = encode(value) }

// has reports whether a field is there and not null.
func (o object) has(key string) bool { return o[key] != nil && string(o[key]) != "null" }

// nonEmpty reports whether a field holds more than an empty list or object.
func (o object) nonEmpty(key string) bool { return len(read[[]any](o[key]))+len(parse(o[key])) > 0 }

// encode is for values of this package's own making, which cannot fail.
func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// A looseID is an id as a string or, as discord.py sends some, a number.
type looseID chat.ID

func (id *looseID) UnmarshalJSON(data []byte) error {
	return (*chat.ID)(id).UnmarshalText(bytes.Trim(data, `"`))
}

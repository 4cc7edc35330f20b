package toolbox

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"postern/adapters"
	"postern/internal/markdown"
	"postern/internal/tool"
)

// problemLength bounds a validator's message, which quotes the value. It is in characters.
const problemLength = 300

// An entry is a tool that is ready to be listed and called.
type entry struct {
	adapters.Tool
	schema *jsonschema.Resolved
	run    func(context.Context, tool.Call, json.RawMessage) (string, error)
}

// newEntry panics if the tool's schema is not valid.
func newEntry(t tool.Tool) entry {
	schema := t.Schema.CloneSchemas()
	simplify(schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(fmt.Sprintf("toolbox: the schema of %s: %v", t.Name, err))
	}
	encoded, _ := json.Marshal(schema) // A schema that resolves also encodes.
	return entry{adapters.Tool{Name: t.Name, Description: t.Description, Schema: encoded, ReadOnly: t.ReadOnly}, resolved, t.Run}
}

// simplify rewrites a schema in the form that every provider takes: each field
// has one type, where a Go slice or pointer may also be null, and each object lists its properties.
func simplify(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) == 2 && s.Types[0] == "null" {
		s.Type, s.Types = s.Types[1], nil
	}
	if s.Type == "object" && s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	simplify(s.Items)
	for _, field := range s.Properties {
		simplify(field)
	}
}

// check returns the arguments in their normal form.
// Its error says what is wrong, and shows the model what is right.
func (e entry) check(arguments json.RawMessage) (json.RawMessage, error) {
	normal, err := normalize(arguments, e.schema.Schema())
	if err != nil {
		return nil, e.invalid(err.Error())
	}
	var value any
	if err = json.Unmarshal(normal, &value); err == nil {
		err = e.schema.Validate(value)
	}
	if err != nil {
		return nil, e.invalid(explain(err))
	}
	return normal, nil
}

func (e entry) invalid(problem string) error {
	return fmt.Errorf("%s. Nothing was done. Call %s again with arguments of this form: %s", problem, e.Name, formOf(e.schema.Schema()))
}

// validatorStep matches each step of the validator's way to a field, as in "validating /properties/to: ".
var validatorStep = regexp.MustCompile(`^validating (?:root|(\S+)): `)

// explain shortens a validator's error to the field and its problem.
func explain(err error) string {
	problem, field := err.Error(), "the arguments"
	for m := validatorStep.FindStringSubmatch(problem); m != nil; m = validatorStep.FindStringSubmatch(problem) {
		if problem = problem[len(m[0]):]; m[1] != "" {
			field = strings.NewReplacer("/properties/", ".", "/items", "[]").Replace(m[1])[1:]
		}
	}
	problem = strings.TrimPrefix(strings.TrimPrefix(problem, "type: "), "required: ")
	return "a mistake in " + field + ": " + markdown.Clip(problem, problemLength)
}

// formOf shows a schema as the shape of a value, as in {"to": string, "files" (optional): [string]}.
func formOf(s *jsonschema.Schema) string {
	switch {
	case s.Type == "array" && s.Items != nil:
		return "[" + formOf(s.Items) + "]"
	case s.Type != "object":
		return s.Type
	}
	names := s.PropertyOrder
	if len(names) != len(s.Properties) {
		names = slices.Sorted(maps.Keys(s.Properties))
	}
	fields := make([]string, len(names))
	for i, name := range names {
		optional := " (optional)"
		if slices.Contains(s.Required, name) {
			optional = ""
		}
		fields[i] = fmt.Sprintf("%q%s: %s", name, optional, formOf(s.Properties[name]))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

package toolbox

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"postern/internal/markdown"
)

// argumentLength is how much of each argument a call's description has.
const argumentLength = 160

// describe returns a call as one line by which its agent will know it again. Each
// argument is shortened by itself, so that a long text does not hide where it went.
func describe(name string, arguments json.RawMessage) string {
	var values map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &values) // They have been checked, and are an object.
	var shown []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		shown = append(shown, key+": "+markdown.Clip(string(values[key]), argumentLength))
	}
	return name + " " + strings.Join(shown, ", ")
}

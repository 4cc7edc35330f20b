package answer

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	fenced     = regexp.MustCompile("(?s)^```(\\w*)\\s(.*)```$")
	dataStart  = regexp.MustCompile("^(?:\\[\\s*(?:\\{|$)|\\{|```(?:\\w*$|tool_|(?:json)?\\s+(?:\\{|$)))")
	tokenValue = regexp.MustCompile(`(?i)^"(?:no_reply|\[silent\])"$`)
	toolFences = []string{"tool_call", "tool_code"}
)

// unfence returns the language and the code of a text that is one code block, or else the text.
func unfence(text string) (language, code string) {
	if m := fenced.FindStringSubmatch(text); m != nil && !strings.Contains(m[2], "```") {
		return m[1], m[2]
	}
	return "", text
}

// A call is a tool call as models print it in JSON.
type call struct {
	Name       string          `json:"name"`
	Arguments  json.RawMessage `json:"arguments"`
	Parameters json.RawMessage `json:"parameters"`
	// A tool's definition looks the same but for this field, and may well be an answer.
	Description string `json:"description"`
	Function    *call  `json:"function"`
	ToolCalls   []call `json:"tool_calls"`
}

func (c call) valid() bool {
	return c.Name != "" && c.Description == "" && len(c.Arguments)+len(c.Parameters) > 0 ||
		c.Function != nil && c.Function.valid() || len(c.ToolCalls) > 0 && c.ToolCalls[0].valid()
}

// isToolCall reports whether text is nothing but tool calls without tags.
func isToolCall(text string) bool {
	if language, _ := unfence(text); slices.Contains(toolFences, language) {
		return true
	}
	if strings.HasPrefix(text, "{") {
		text = "[" + text + "]"
	}
	var calls []call
	return json.Unmarshal([]byte(text), &calls) == nil && len(calls) > 0 && calls[0].valid()
}

// isSilentData reports whether text is a JSON object whose action, or whose only value, is a silence token.
func isSilentData(text string) bool {
	_, text = unfence(text)
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &fields) != nil {
		return false
	}
	for name, value := range fields {
		if (len(fields) == 1 || strings.EqualFold(name, "action")) && tokenValue.Match(value) {
			return true
		}
	}
	return false
}

// mayBeData reports whether a text that starts so may prove to be a tool call or a silence token in JSON.
func mayBeData(text string) bool { return dataStart.MatchString(text) }

package answer

import (
	"regexp"
	"strings"
)

// A block is a kind of text that models mark with tags, and that is not for people.
type block int

const (
	reasoning block = iota + 1
	toolCall
	framing // No text of its own: only the tag is left out.
)

// A tag opens or closes a block.
type tag struct {
	block   block // Zero if there is no tag.
	name    string
	closes  bool
	element bool // It is written as in XML, and so might be a word in a sentence.
	length  int
}

// elements are the blocks that are written as in XML, in any case, and maybe with a prefix or attributes.
var elements = map[string]block{
	"think": reasoning, "thinking": reasoning, "thought": reasoning, "thoughts": reasoning, "antthinking": reasoning,
	"reasoning": reasoning, "reflection": reasoning, "scratchpad": reasoning, "reasoning_scratchpad": reasoning,
	"inner_monologue": reasoning,

	"tool_call": toolCall, "tool_calls": toolCall, "toolcall": toolCall, "tool_use": toolCall, "tool_code": toolCall,
	"function_call": toolCall, "function_calls": toolCall, "invoke": toolCall, "function": toolCall,
}

// markers are the blocks that a family of models spells in its own way.
// One without a closer lasts to the end of the output.
var markers = []struct {
	block          block
	opener, closer string
}{
	{reasoning, "[THINK]", "[/THINK]"},
	{reasoning, "◁think▷", "◁/think▷"},
	{reasoning, "<|begin_of_thought|>", "<|end_of_thought|>"},
	{reasoning, "<|START_THINKING|>", "<|END_THINKING|>"},
	{reasoning, "<|channel>thought", "<channel|>"},
	{reasoning, analysis, "<|end|>"},
	{toolCall, "<|channel|>commentary to=", "<|call|>"},
	{toolCall, "[TOOL_CALLS]", ""},
	{toolCall, "[TOOL_REQUEST]", "[END_TOOL_REQUEST]"},
	{toolCall, "<|python_tag|>", "<|eom_id|>"},
	{toolCall, "<|tool_call|>", "<|/tool_call|>"},
	{toolCall, "<|tool_call>", "<tool_call|>"},
	{toolCall, "<|tool_call_start|>", "<|tool_call_end|>"},
	{toolCall, "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"},
	{toolCall, "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"},
	{toolCall, "<｜DSML｜function_calls>", "</｜DSML｜function_calls>"},
	{framing, "<|begin_of_solution|>", "<|end_of_solution|>"},
	{framing, "<|start|>assistant", ""},
	{framing, "<|channel|>final<|message|>", ""},
}

// analysis opens the reasoning of gpt-oss.
const analysis = "<|channel|>analysis"

// tagStarts has the first character of every tag.
const tagStarts = "<[◁"

// maxTag is the length in bytes of the longest tag, with its attributes.
const maxTag = 256

var (
	element      = regexp.MustCompile(`^<(/?)(?:\w+:)?(\w+)([\s=/][^<>]*)?>`)
	elementStart = regexp.MustCompile(`^</?(?:[\w:]+(?:[\s=/][^<>]*)?)?$`)
)

// tagAt returns the tag that text starts with.
func tagAt(text string) tag {
	for _, m := range markers {
		if startsWithMarker(text, m.opener) {
			return tag{block: m.block, name: m.opener, length: len(m.opener)}
		}
		if m.closer != "" && startsWithMarker(text, m.closer) {
			return tag{block: m.block, name: m.opener, closes: true, length: len(m.closer)}
		}
	}
	m := element.FindStringSubmatch(text[:min(len(text), maxTag)])
	if m == nil {
		return tag{}
	}
	name, attributes := strings.ToLower(m[2]), m[3]
	t := tag{block: elements[name], name: name, closes: m[1] != "", element: true, length: len(m[0])}
	switch {
	case name == "function" && !strings.Contains(attributes, "="): // Python prints <function f at 0x1>.
		if !t.closes {
			return tag{}
		}
	case t.block != 0 && strings.HasSuffix(attributes, "/"):
		t.block = framing
	}
	return t
}

// mayBecomeTag reports whether text, which ends the output so far, is the start of a tag.
func mayBecomeTag(text string) bool {
	if len(text) >= maxTag {
		return false
	}
	for _, m := range markers {
		if hasPrefixFold(m.opener, text) || hasPrefixFold(m.closer, text) {
			return true
		}
	}
	return elementStart.MatchString(text)
}

// closedBy reports whether c ends the block that t opens. Models mix up
// the names of reasoning, as in <thinking>…</think>.
func (t tag) closedBy(c tag) bool {
	return c.closes && (c.name == t.name || t.block == reasoning && c.block == reasoning && t.element && !c.inner())
}

// inner reports whether a tag is one that models also use within their reasoning.
func (t tag) inner() bool { return t.name == "reflection" || !t.element }

// startsWithMarker ignores case, except in square brackets: [Think](https://example.com) is a link.
func startsWithMarker(text, marker string) bool {
	return strings.HasPrefix(text, marker) || marker[0] != '[' && hasPrefixFold(text, marker)
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

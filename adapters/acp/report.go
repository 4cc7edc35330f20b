package acp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"postern/adapters"
)

// A span is what the usage in a prompt's result covers.
type span int

const (
	spanTurn     span = iota
	spanLastCall      // OpenCode's.
	spanProcess       // Hermes Agent's: all of the conversation since its process began.
)

func spanOf(agent *sdk.Implementation) span {
	switch {
	case agent == nil:
	case strings.EqualFold(agent.Name, "opencode"):
		return spanLastCall
	case agent.Name == "hermes-agent":
		return spanProcess
	}
	return spanTurn
}

// tokensOf reads the usage in a prompt's result. Agents differ in whether the input
// includes what was cached, and the output what was thought. The total tells.
func tokensOf(report *sdk.Usage) adapters.Usage {
	if report == nil {
		return adapters.Usage{}
	}
	count := func(n *int64) int64 { return adapters.Usage{Input: *cmp.Or(n, new(int64))}.Clamped().Input }
	u := adapters.Usage{
		Input: count(&report.InputTokens), Output: count(&report.OutputTokens),
		Cached: count(report.CachedReadTokens), CacheWrite: count(report.CachedWriteTokens),
	}
	total, thought, cached := count(&report.TotalTokens), count(report.ThoughtTokens), u.Cached+u.CacheWrite
	if included := total == u.Tokens() || total == u.Tokens()+thought; !included || cached > u.Input {
		u.Input += cached
	}
	u.Output += min(thought, max(0, total-u.Tokens()))
	u.Input = max(u.Input, total-u.Output)
	return u
}

// since returns what a running total has gained. One that has fallen has started again.
func since(before, now adapters.Usage) adapters.Usage {
	if now.Input < before.Input || now.Output < before.Output {
		return now
	}
	return adapters.Usage{
		Input: now.Input - before.Input, Output: now.Output - before.Output,
		Cached: now.Cached - before.Cached, CacheWrite: now.CacheWrite - before.CacheWrite,
	}.Clamped()
}

// modelOfSession returns the model that a session's settings name, or "".
func modelOfSession(settings json.RawMessage) string {
	return modelName(cmp.Or(
		gjson.GetBytes(settings, `configOptions.#(category=="model").currentValue`).Str,
		gjson.GetBytes(settings, "models.currentModelId").Str))
}

// modelOfMeta returns the model that the _meta of a report names, or "". Of several, none is named.
func modelOfMeta(meta sdk.Meta) string {
	if used := gjson.GetBytes(meta["quota"], "model_usage.#.model").Array(); len(used) == 1 {
		return modelName(used[0].Str)
	}
	return modelName(gjson.ParseBytes(meta["_claude/model"]).Str)
}

// alias matches what leaves the choice of a model to the agent, such as default, sonnet[1m] or auto-gemini-3.
var alias = regexp.MustCompile(`(?i)^([a-z]*(\[\w+\])?|auto-.*)$`)

func modelName(name string) string {
	if alias.MatchString(name) {
		return ""
	}
	return name
}

package cost

import "github.com/tidwall/gjson"

// FromOpenAI reads the usage object of OpenAI's chat completions or responses, or
// of a server that imitates them. Their input includes what was cached.
func FromOpenAI(usage gjson.Result) Usage {
	first := func(paths ...string) int64 {
		for _, path := range paths {
			if n := usage.Get(path).Int(); n > 0 {
				return min(n, maxTokens)
			}
		}
		return 0
	}
	u := Usage{
		Input:  first("prompt_tokens", "input_tokens"),
		Output: first("completion_tokens", "output_tokens"),
		// The third is DeepSeek's.
		Cached:     first("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "prompt_cache_hit_tokens"),
		CacheWrite: first("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens", "cache_creation_input_tokens"),
	}
	if u.Input > 0 { // Gemini counts its thinking only in the total.
		u.Output = max(u.Output, first("total_tokens")-u.Input)
	}
	return u.withCost(usage).Clamped()
}

// FromAnthropic reads the usage object of Anthropic's messages, whose input leaves out
// what was cached. A stream has several, and each replaces the counts that it has in sofar.
func FromAnthropic(usage gjson.Result, sofar Usage) Usage {
	u, uncached := sofar, sofar.Input-sofar.Cached-sofar.CacheWrite
	for path, count := range map[string]*int64{
		"input_tokens": &uncached, "output_tokens": &u.Output, "cache_read_input_tokens": &u.Cached,
		"cache_creation_input_tokens": &u.CacheWrite, "cache_creation.ephemeral_1h_input_tokens": &u.CacheWriteHour,
	} {
		if n := usage.Get(path).Int(); n > 0 {
			*count = min(n, maxTokens)
		}
	}
	u.Input = uncached + u.Cached + u.CacheWrite
	return u.withCost(usage).Clamped()
}

// FromGemini reads the usageMetadata of Gemini's generateContent.
func FromGemini(usage gjson.Result) Usage {
	count := func(name string) int64 { return clamp(usage.Get(name).Int(), maxTokens) }
	return Usage{
		Input:  count("promptTokenCount") + count("toolUsePromptTokenCount"),
		Output: count("candidatesTokenCount") + count("thoughtsTokenCount"),
		Cached: count("cachedContentTokenCount"),
	}.Clamped()
}

// withCost adds the cost that OpenRouter and LiteLLM put in a usage object. With the
// user's own provider key, OpenRouter's is only its fee, and the rest is given apart.
func (u Usage) withCost(usage gjson.Result) Usage {
	charged := usage.Get("cost")
	if charged.Type != gjson.Number || charged.Num < 0 {
		return u
	}
	u.Cost, u.Reported = FromDollars(charged.Num), true
	// Without is_byok, an upstream cost that the charge covers is taken to be included in it.
	own, upstream := usage.Get("is_byok"), FromDollars(usage.Get("cost_details.upstream_inference_cost").Num)
	if own.Bool() || !own.Exists() && upstream > u.Cost {
		u.Cost += upstream
	}
	return u
}

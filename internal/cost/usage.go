package cost

import "cmp"

// maxTokens keeps an absurd count from overflowing a total.
const maxTokens = 1 << 40

// Usage is what a model call or a turn has used, as far as that is known.
type Usage struct {
	// Input counts every token that the model read, from a cache or not. Output includes its reasoning.
	Input, Output int64
	// Cached is the part of Input that was read from the provider's cache.
	Cached int64
	// CacheWrite is the part of Input that was written to that cache, and
	// CacheWriteHour the part of CacheWrite that stays for an hour, which costs more.
	CacheWrite, CacheWriteHour int64

	Model string // Empty if the agent does not name it.
	// Cost is what the provider or the agent says was charged. It counts only if Reported is set.
	Cost     USD
	Reported bool
	// Estimated means that the tokens are a guess, as when a call was cut off before its report.
	Estimated bool
}

// Tokens returns the input and the output together.
func (u Usage) Tokens() int64 { return u.Input + u.Output }

// Fresh returns the input that did not come from a cache.
func (u Usage) Fresh() int64 { return u.Input - u.Cached }

// IsZero reports whether nothing is known to have been used.
func (u Usage) IsZero() bool { return u.Tokens() == 0 && !u.Reported }

// Plus returns the sum of two usages. It has a reported cost only if each that used anything has one.
func (u Usage) Plus(v Usage) Usage {
	if u.IsZero() {
		u.Reported = v.Reported
	} else if !v.IsZero() {
		u.Reported = u.Reported && v.Reported
	}
	u.Input += v.Input
	u.Output += v.Output
	u.Cached += v.Cached
	u.CacheWrite += v.CacheWrite
	u.CacheWriteHour += v.CacheWriteHour
	u.Cost += v.Cost
	u.Model, u.Estimated = cmp.Or(v.Model, u.Model), u.Estimated || v.Estimated
	return u
}

// Clamped returns the usage with no count below zero, absurdly large, or above the count that it is a part of.
func (u Usage) Clamped() Usage {
	u.Input, u.Output = clamp(u.Input, maxTokens), clamp(u.Output, maxTokens)
	u.Cached = clamp(u.Cached, u.Input)
	u.CacheWrite = clamp(u.CacheWrite, u.Input-u.Cached)
	u.CacheWriteHour = clamp(u.CacheWriteHour, u.CacheWrite)
	u.Cost = clamp(u.Cost, maxUSD)
	return u
}

func clamp[T ~int64](n, most T) T { return min(max(n, 0), most) }

// EstimateTokens guesses how many tokens a text of so many bytes has. Four bytes to
// a token is about right for English and for code.
func EstimateTokens(bytes int64) int64 { return (bytes + 3) / 4 }

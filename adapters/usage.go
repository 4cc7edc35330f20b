package adapters

import "postern/internal/cost"

// Usage is what a turn has used, where the agent reports it: Input and Output in
// tokens and, if it knows them, the cached part, the model and the cost.
type Usage cost.Usage

// Tokens returns the input and the output together.
func (u Usage) Tokens() int64 { return cost.Usage(u).Tokens() }

// IsZero reports whether nothing is known to have been used.
func (u Usage) IsZero() bool { return cost.Usage(u).IsZero() }

// Plus returns the sum of two usages. It has a reported cost only if each that used anything has one.
func (u Usage) Plus(v Usage) Usage { return Usage(cost.Usage(u).Plus(cost.Usage(v))) }

// Clamped returns the usage with no count below zero, absurdly large, or above the count that it is a part of.
func (u Usage) Clamped() Usage { return Usage(cost.Usage(u).Clamped()) }

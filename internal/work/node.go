package work

import "context"

type onNodeKey struct{}

// OnNode marks the context of a Turn.Lease whose process runs on another machine, and so does not count towards POSTERN_MAX_RUNNING.
func OnNode(ctx context.Context) context.Context { return context.WithValue(ctx, onNodeKey{}, true) }

// IsOnNode reports whether OnNode has marked ctx.
func IsOnNode(ctx context.Context) bool { return ctx.Value(onNodeKey{}) != nil }

package work

import (
	"context"
	"time"
)

// A Stall is a stretch in which an agent's turn has made no progress.
type Stall struct {
	For  time.Duration
	Tool string // What the agent says that it is running, or "".
	Away string // The node that the turn waits for, if that is the cause. For is then zero.
}

// A StallReporter tells people of a stall of ctx's actor. It is called on a goroutine
// of its own, and may block. end must be called once the turn moves or ends.
type StallReporter func(ctx context.Context, s Stall) (end func())

type stallKey struct{}

// WithStallReporter returns a context whose stalls ReportStall passes to report.
func WithStallReporter(ctx context.Context, report StallReporter) context.Context {
	return context.WithValue(ctx, stallKey{}, report)
}

// ReportStall calls ctx's StallReporter, if it has one.
func ReportStall(ctx context.Context, s Stall) (end func()) {
	if report, ok := ctx.Value(stallKey{}).(StallReporter); ok {
		return report(ctx, s)
	}
	return func() {}
}

package route

import (
	"context"
	"strings"
	"sync/atomic"

	"postern/adapters"
)

// A watchedOutput notes whether an agent has shown anything. From then on the
// agent may have acted, so a fallback must not repeat the turn.
type watchedOutput struct {
	out   adapters.Output
	acted atomic.Bool
}

func (w *watchedOutput) Draft(text string) {
	if strings.TrimSpace(text) != "" {
		w.acted.Store(true)
	}
	w.out.Draft(text)
}

func (w *watchedOutput) Status(text string) {
	w.acted.Store(true)
	w.out.Status(text)
}

func (w *watchedOutput) Approve(ctx context.Context, a adapters.Approval) string {
	w.acted.Store(true)
	return w.out.Approve(ctx, a)
}

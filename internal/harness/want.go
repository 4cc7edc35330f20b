package harness

import (
	"slices"
	"strings"

	"postern/internal/harness/assert"
)

// WantWoken settles, and checks whose turns have run, in order.
func (r *Rig) WantWoken(want ...string) {
	r.t.Helper()
	r.Settle()
	if got := r.Agents.Woken(); !slices.Equal(got, want) {
		r.t.Fatalf("woken: %v, want %v", got, want)
	}
}

// WantLines settles, and checks all that has been said in a channel.
func (r *Rig) WantLines(channel string, want ...string) {
	r.t.Helper()
	r.Settle()
	if got := r.Lines(channel); !slices.Equal(got, want) {
		r.t.Fatalf("the channel holds\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// WantNotice settles, and checks that #general has exactly one notice, which holds each of parts.
func (r *Rig) WantNotice(parts ...string) {
	r.t.Helper()
	r.Settle()
	notices := r.By("Postern", r.General)
	if len(notices) != 1 {
		r.t.Fatalf("there are %d notices, want 1", len(notices))
	}
	assert.Contains(r.t, notices[0].Content, parts...)
}

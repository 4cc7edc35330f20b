// Package test drives the real binary through the sandbox.
package test

import (
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// newRig returns a rig that is not started yet. Every test has its own, so all run side by side.
func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

func wantWoken(t *testing.T, r *rig.Rig, want ...string) {
	t.Helper()
	r.WantWoken(want...)
}

func wantLines(t *testing.T, r *rig.Rig, channel string, want ...string) {
	t.Helper()
	r.WantLines(channel, want...)
}

func wantNotice(t *testing.T, r *rig.Rig, parts ...string) {
	t.Helper()
	r.WantNotice(parts...)
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	assert.Equal(t, what, got, want)
}

var wantText, wantNoText, wantNoError = assert.Contains, assert.NotContains, assert.NoError

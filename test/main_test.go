// Package test drives the real binary through the sandbox.
package test

import (
	"testing"

	"postern/internal/web/webtest"
	"postern/test/internal/rig"
)

func TestMain(m *testing.M) { webtest.WithBrowser(func() { rig.Main(m) }) }

// newRig returns a rig that is not started yet. Every test has its own, so all run side by side.
func newRig(t *testing.T) *rig.Rig {
	t.Helper()
	t.Parallel()
	return rig.New(t)
}

// noReports keeps an agent from being woken again when its hand-off gets no answer.
const noReports = "AGENT_HEAR_FAILURES=false"

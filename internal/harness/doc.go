// Package harness runs Postern inside a test: the real wiring on real SQLite,
// with the sandbox as Discord and a stand-in server for the agents. Only tests
// may import it, and since it links every package, only external test packages can.
//
// A whole test file:
//
//	package gateway_test
//
//	import (
//		"testing"
//
//		"postern/internal/harness"
//	)
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestOneAgentWakesAnother(t *testing.T) {
//		r := harness.NewParallel(t)
//		r.Agents.Answer("stella", harness.Say("@Bob what do you think?"))
//		r.Agents.Answer("bob", harness.Say("Ship it."))
//		r.Start().Say("@Stella is it ready?")
//		r.Hear("Bob", r.General, "Ship it.")
//		r.WantWoken("stella", "bob", "stella") // Stella hears the answer.
//	}
//
// Wait for what should happen with [Rig.Hear], [Rig.Wait] or [Rig.Until]. To show
// that something never happens, call [Rig.Settle] first, as the Want methods do.
//
// A test that needs SIGKILL, a signal, an exit code or the command line belongs
// in the folder test, where test/internal/rig runs the real binary under the same methods.
package harness

package acp_test

import (
	"os"
	"testing"

	"postern/adapters"
)

func TestAModeThatTheAgentLeftInAFailedTurnIsNotSetAgain(t *testing.T) {
	b := newBench(t)
	b.config.Environ = append(b.config.Environ,
		`SETTINGS=,"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}`)
	b.restart()
	choose := turnOf("/mode plan")
	choose.Command = adapters.Command{Name: adapters.CommandMode, Input: "plan"}
	if reply := b.want(choose, "My mode in this conversation is now `plan`."); reply.ChosenMode != "plan" {
		t.Errorf("the reply has the mode %q, want plan", reply.ChosenMode)
	}

	const leaveAndFail = `update '{"sessionUpdate":"current_mode_update","currentModeId":"ask"}'; exit 3`
	if err := os.WriteFile(b.path("orders"), []byte(leaveAndFail), 0o600); err != nil {
		t.Fatal(err)
	}
	b.wantFailure("obey", "exit status 3")
	if reply := b.want(turnOf("ping"), "pong"); reply.ChosenMode != "" {
		t.Errorf("the reply has the mode %q, want none", reply.ChosenMode)
	}
	if times := len(b.lines("heard", "session/set_mode")); times != 1 {
		t.Errorf("the mode was set %d times, want once", times)
	}
}

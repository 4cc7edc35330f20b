package nodeagent_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/node/link"
)

// shortLease also makes a node count as away after two seconds.
const shortLease = "POSTERN_NODES_LEASE=4s"

func (r rig) prompts() int { return strings.Count(r.node.Read("profiles/bob/heard"), "session/prompt") }

func TestARestartedGatewayTakesTheTurnUp(t *testing.T) {
	r := withACP(t)
	r.node.Order("bob", `say Looking.; ask; say " I was told $(field optionId)."`)
	r.Say("@Bob obey")
	for asked := 1; ; asked++ { // A turn on the gateway would not survive its second restart.
		r.Wait("the request", func() bool { return len(r.By("Postern", r.General)) == asked })
		if asked == 3 {
			break
		}
		r.Restart()
	}
	r.Press(r.You, r.By("Postern", r.General)[2], "Allow")
	assert.Contains(t, r.Hear("Bob", r.General, "I was told yes.").Content, "Looking.")
	r.Settle()
	assert.Equal(t, "prompts", r.prompts(), 1)
	assert.Equal(t, "replies", len(r.By("Bob", r.General)), 1)
}

func TestAMessageWaitsForANodeThatIsAway(t *testing.T) {
	r := newRig(t, shortLease)
	r.node.AddACP("bob")
	r.Say("@Bob ping")
	r.Hear("Postern", r.General, "waits for the node laptop, which is away")
	r.node.Start()
	r.Hear("Bob", r.General, "pong")
	r.Wait("the notice to go", func() bool { return len(r.By("Postern", r.General)) == 0 })
}

func TestAWaitForANodeEnds(t *testing.T) {
	r := newRig(t, shortLease, "AGENT_NODE_WAIT=10ms")
	r.Say("@Bob ping")
	r.Hear("Postern", r.General, "its node laptop has been away for 10ms")
}

func TestAFallbackAnswersForANodeThatIsAway(t *testing.T) {
	r := newRig(t, shortLease)
	r.Agents.Answer("kimmy", harness.Say("In Bob's place."))
	r.SetAndReload("bob", "AGENT_FALLBACK=kimmy")
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "In Bob's place.")
	assert.Contains(t, r.Status(), "its node laptop is away")
}

func TestATurnOutlastsABreakInTheLine(t *testing.T) {
	r := withACP(t)
	finish := r.work()
	r.line.setDown(true)
	finish()
	r.Hear("Postern", r.General, "waits for the node laptop")
	r.line.setDown(false)
	r.Hear("Bob", r.General, "Done.")
	assert.Equal(t, "prompts", r.prompts(), 1)
}

func TestAReplyIsRefusedOnceAFallbackHasTakenOver(t *testing.T) {
	r := withACP(t, shortLease)
	r.Agents.Answer("kimmy", harness.Say("In Bob's place."))
	r.SetAndReload("bob", "AGENT_FALLBACK=kimmy")
	r.node.Order("bob", `: >began; until [ -e finish ]; do sleep 0.02; done; say Stale.`)
	r.Until("Bob to be up", func() bool { return !strings.Contains(r.Status(), "is away") })
	r.Say("@Bob obey")
	r.Until("the agent to begin", func() bool { return r.node.Exists("profiles/bob/began") })
	r.line.setDown(true)
	r.node.Write("profiles/bob/finish", "")
	r.Hear("Bob", r.General, "In Bob's place.")
	r.line.setDown(false)
	r.Until("Bob to be up again", func() bool { return !strings.Contains(r.Status(), "away") })
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	assert.Equal(t, "the stale reply is posted", r.says("Stale."), false)
}

func TestHaltEndsWhatRunsOnANodeAndWhatWasLeftThere(t *testing.T) {
	r := newRig(t)
	r.node.Script("bob", `test -e daemon || { setsid sleep 600 >/dev/null 2>&1 </dev/null & echo $! >daemon; echo Started.; exit; }`+"\n"+harness.Stubborn)
	r.node.Start()
	r.Say("@Bob start a daemon")
	r.Hear("Bob", r.General, "Started.")
	r.Say("@Bob work")
	pids := append(r.node.StubbornPIDs("profiles/bob"), strings.TrimSpace(r.node.Read("profiles/bob/daemon")))
	r.Say("HALT")
	r.Until("the processes to end", func() bool { return !harness.AnyAlive(pids) })
}

func TestHaltHoldsAcrossAPartitionAndNamesTheNode(t *testing.T) {
	r := withACP(t, shortLease)
	r.work()
	r.line.setDown(true)
	r.Say("HALT")
	assert.Contains(t, r.Hear("Postern", r.General, "The node laptop has not confirmed the stop").Content, "within 4s")
	r.node.AwaitEnd("bob")
}

func TestANodeThatStopsFailsItsTurnAndDoesNotRepeatIt(t *testing.T) {
	r := withACP(t)
	r.work()
	r.node.Stop()
	r.Hear("Postern", r.General, "the node was shut down in mid-work")
	r.node.AwaitEnd("bob")
	r.node.Start()
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	assert.Equal(t, "prompts", r.prompts(), 2)
}

func TestRevokingANodeEndsItsTurn(t *testing.T) {
	r := withACP(t)
	r.work()
	harness.Call(r.Rig, link.OrderRevoke, "laptop")
	r.Hear("Postern", r.General, "has been revoked")
	r.node.AwaitEnd("bob")
}

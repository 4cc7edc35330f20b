package nodeagent_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestAnAgentOnANodeStreamsAsksAndKeepsItsProcess(t *testing.T) {
	r := withACP(t, "POSTERN_MAX_RUNNING=1")
	r.work()()
	r.Hear("Bob", r.General, "Done.")

	r.Say("@Bob ask")
	r.Press(r.You, r.Hear("Postern", r.General, "asks for permission"), "Allow")
	r.Hear("Bob", r.General, "I was told yes.")

	r.Script("kimmy", "echo Here.")
	r.SetAndReload("kimmy", "# A process on the gateway, for which Bob's need not make room.")
	r.Say("@Kimmy hello")
	r.Hear("Kimmy", r.General, "Here.")
	r.Say("@Bob ping")
	r.Hear("Bob", r.General, "pong")
	r.Settle()
	assert.Equal(t, "processes", len(strings.Fields(r.node.Read("profiles/bob/pids"))), 1)
	assert.Equal(t, "turns with the agent's own usage", r.Count("ledger WHERE route = 'bob' AND output = 2"), 3)
}

func TestFilesPassBothWaysAndAreReadOnTheNode(t *testing.T) {
	r := newRig(t)
	ours := r.Write("profiles/bob/ours.txt", "of the gateway")
	r.node.Write("profiles/bob/chart.txt", "of the node")
	r.node.Script("bob", `cp "$(grep -o '/[^ ]*big.bin' | grep -v '^//' | head -n 1)" "$POSTERN_OUTBOX/back.bin"; printf 'Here.\nMEDIA:chart.txt\nMEDIA:`+ours+`\n'`)
	r.node.Start()
	big := strings.Repeat("\x00\xff\x07", 1<<20)
	r.Say("@Bob look", sandbox.WithFile("big.bin", []byte(big)))
	r.Hear("Postern", r.General, `"ours.txt" was not attached`)
	r.Settle()
	files := r.Hear("Bob", r.General, "Here.").Files
	if len(files) != 2 || string(files[0].Data) != big || string(files[1].Data) != "of the node" {
		t.Errorf("got %d files, want the large one back and the node's own", len(files))
	}
}

func TestTheNodesSecretsStayThere(t *testing.T) {
	const key = "sk-a-key-that-only-the-node-has"
	r := newRig(t)
	r.node.AddACP("bob", "KEY="+key, "SOME_API_KEY="+key)
	r.node.Order("bob", `say "It is sk-a-key-that"; say "-only-the-node-has, and"; until [ -e finish ]; do sleep 0.02; done; say " no more."; echo $KEY >"$POSTERN_OUTBOX/key.txt"`)
	r.node.Start()
	r.Say("@Bob obey")
	assert.NotContains(t, r.Hear("Bob", r.General, ", and").Content, "sk-a-key")
	r.node.Write("profiles/bob/finish", "")
	r.Hear("Postern", r.General, "which its node masked")
	r.Settle() // A draft has no files.
	reply := r.Hear("Bob", r.General, "no more.")
	r.Say("@Bob crash")
	failure := r.Hear("Postern", r.General, "Out of memory")
	assert.NotContains(t, reply.Content+string(reply.Files[0].Data)+failure.Content+r.Log(), "sk-a-key")
}

func TestToolsRunOnTheGateway(t *testing.T) {
	r := newRig(t, "AGENT_TOOLS=all")
	r.node.Set("bob", "AGENT_ADAPTER=openai", "AGENT_URL="+r.Agents.URL(), "AGENT_MODEL=bob")
	r.Agents.Answer("bob", func(t harness.Turn) string { return "I read: " + t.CallTool("read_messages", `{"channel": "general"}`) })
	r.node.Start()
	r.Say("The word is plum.")
	r.Say("@Bob look")
	assert.Contains(t, r.Hear("Bob", r.General, "plum").Content, "I read: ")
}

func TestWhatAnAgentOnANodeSaysBetweenTurnsIsATurn(t *testing.T) {
	r := withACP(t)
	r.Say("@Bob watch")
	r.Hear("Bob", r.General, "Watching.")
	for _, text := range []string{"The tests failed.", "They pass now."} {
		r.Settle()
		r.node.BetweenTurns("bob", "say '"+text+"'; done_for_now")
		r.Hear("Bob", r.General, text)
	}
	r.Settle()
	assert.Equal(t, "counted turns", r.Count("turns WHERE NOT direct AND started > 0 AND state = 'replied'"), 2)
	r.Say("HALT")
	r.node.AwaitEnd("bob")
}

func TestALimitStopsAnAgentByItsOwnReports(t *testing.T) {
	r := withACP(t, "AGENT_MAX_COST_PER_DAY=0.50")
	r.node.Order("bob", "spent 9 0.3; call 9; until [ -e finish ]; do sleep 0.02; done; spent 9 0.4; call 9; spent 9 0.6; call 9; sleep 600")
	r.Say("@Bob obey")
	r.Until("the first report", func() bool { return r.Count("ledger") == 1 })
	r.Restart()
	r.node.Write("profiles/bob/finish", "")
	assert.Contains(t, r.Hear("Postern", r.General, "Stopped").Content, "has used $0.60 today", "AGENT_MAX_COST_PER_DAY")
	r.node.AwaitEnd("bob")
	r.Settle()
	assert.Equal(t, "rows", r.Count("ledger"), 1)
}

func TestTheNodesMeterAnswersToTheGatewaysLimits(t *testing.T) {
	r := newRig(t, "AGENT_MAX_COST_PER_DAY=2", harness.DollarPrice)
	r.node.Script("bob", "echo $$ >pids; "+harness.ShowGrant+"; exec sleep 600")
	r.node.Meter("bob")
	r.node.Start()
	r.Say("@Bob work")
	assert.Equal(t, "the first call", r.node.CallModel(), http.StatusOK)
	r.Restart()
	assert.Equal(t, "a call after the gateway's restart", r.node.CallModel(), http.StatusOK)
	assert.Equal(t, "the call past the limit", r.node.CallModel(), http.StatusPaymentRequired)
	assert.Contains(t, r.Hear("Postern", r.General, "Stopped").Content, "AGENT_MAX_COST_PER_DAY")
	r.node.AwaitEnd("bob")
	r.Settle()
	r.Until("two calls at a dollar", func() bool { return r.Count("ledger WHERE route = 'bob' AND cost = 1000000 AND turn != ''") == 2 })
	assert.Equal(t, "rows", r.Count("ledger"), 2)
}

func TestANodeConfinesItsAgentInTheThreadsWorktree(t *testing.T) {
	harness.NeedConfinement(t)
	r := newRig(t)
	r.node.Script("bob", `git branch --show-current; cat "$POSTERN_HOME/node/node.json" >/dev/null 2>&1 || echo The key is hidden.`)
	r.node.Set("bob", "AGENT_CONFINE=on", "AGENT_WORKDIR="+harness.NewRepository(t), "AGENT_WORKTREE=thread")
	r.node.Start()
	thread := r.Discord.StartThread(r.You, r.General, "Search")
	r.Discord.Post(r.You, thread, "@Bob go")
	assert.Contains(t, r.Hear("Bob", thread, "The key is hidden.").Content, "postern/search-"+thread)
}

func TestAMistakeInEitherHomeIsNamed(t *testing.T) {
	r := newRig(t)
	r.node.Start()
	r.Say("@Bob hello")
	r.Hear("Postern", r.General, "home has no profile bob")
	r.SetAndReload("kimmy", "AGENT_ADAPTER=node", "AGENT_NODE=gpu")
	r.Say("@Kimmy hello")
	r.Hear("Postern", r.General, "the node gpu has not joined")
	for i, c := range []struct{ settings, want string }{
		{"", "AGENT_NODE is not set"},
		{"AGENT_NODE=laptop\nAGENT_COMMAND=claude", "AGENT_COMMAND does nothing here"},
	} {
		r.Set("new"+strconv.Itoa(i), "AGENT_ADAPTER=node", c.settings)
		r.Until(c.want, func() bool { return strings.Contains(r.Status(), c.want) })
	}
}

func TestARestartBeforeTheFirstMeteredCallLeavesNoUnknownCost(t *testing.T) {
	r := newRig(t, harness.DollarPrice)
	r.node.Script("bob", harness.ShowGrant+"; until [ -e finish ]; do sleep 0.02; done; echo Done.")
	r.node.Meter("bob")
	r.node.Start()
	r.Say("@Bob work")
	r.Until("the process's lease", func() bool { return r.Count("agent_keys") == 1 })
	r.Restart()
	assert.Equal(t, "the call", r.node.CallModel(), http.StatusOK)
	r.node.Write("profiles/bob/finish", "")
	r.WantLines(r.General, "you: @Bob work", "Bob: Done.")
	r.Until("the call's row", func() bool { return r.Count("ledger WHERE cost = 1000000") == 1 })
	assert.Equal(t, "rows", r.Count("ledger"), 1)
}

func TestWhatATurnHasReportedOutlivesTwoRestarts(t *testing.T) {
	r := withACP(t)
	r.node.Order("bob", "spent 9 0.3; call 9; say Working; say ...; sleep 600")
	r.Say("@Bob obey")
	reported := func() bool { return r.Count("ledger WHERE cost = 300000") == 1 }
	r.Until("the report", reported)
	r.Hear("Bob", r.General, "Working")
	r.Restart()
	r.Until("the process's new lease", func() bool { return r.Count("agent_keys") == 2 })
	r.Stop()
	assert.Equal(t, "the report is kept", reported(), true)
}

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// startACP makes Bob the scripted ACP agent, which acts on a prompt's last word.
func startACP(t *testing.T, settings ...string) *rig.Rig {
	t.Helper()
	r := newRig(t)
	r.AddACP("bob", settings...)
	return r.Start()
}

// heardByBob returns all that the agent has been sent.
func heardByBob(r *rig.Rig) string { return r.Read("profiles/bob/heard") }

func lastPrompt(r *rig.Rig) string {
	heard := heardByBob(r)
	return heard[strings.LastIndex(heard, "session/prompt"):]
}

func askForPermission(r *rig.Rig) sandbox.Message {
	r.Say("@Bob ask")
	return r.Hear("Postern", r.General, "asks for permission")
}

func choose(t *testing.T, r *rig.Rig, by sandbox.User, request sandbox.Message, button, answer string) {
	t.Helper()
	if _, err := r.Discord.Press(t.Context(), by, request.ID, button); err != nil {
		t.Fatal(err)
	}
	r.Wait("the answer "+answer, func() bool {
		return slices.ContainsFunc(r.Discord.Ephemeral(by), func(m sandbox.Message) bool { return strings.Contains(m.Content, answer) })
	})
}

// wantClosed waits for a request to show its outcome in place of its buttons, with only those in live to press.
func wantClosed(t *testing.T, r *rig.Rig, request sandbox.Message, outcome string, live ...string) {
	t.Helper()
	closed := r.Hear("Postern", r.General, outcome)
	assert.Equal(t, "the message with the outcome", closed.ID, request.ID)
	var enabled []string
	for _, b := range closed.Buttons {
		if !b.Disabled {
			enabled = append(enabled, b.Label)
		}
	}
	assert.Equal(t, "the buttons that work", strings.Join(enabled, ", "), strings.Join(live, ", "))
}

func TestOnlyAnOperatorGivesPermission(t *testing.T) {
	r := startACP(t, "DISCORD_ALLOWED_USERS=*", "KEY=sk-not-for-chat")
	r.Discord.Post(r.Guest, r.General, "@Bob ask")
	request := r.Hear("Postern", r.General, "asks for permission")
	assert.Contains(t, request.Content, "<@"+r.You.ID+">", "Clean the build", `rm -r "build"`)
	assert.NotContains(t, request.Content, "sk-not-for-chat")

	choose(t, r, r.Guest, request, "Allow", "Only an operator")
	choose(t, r, r.You, request, "Never", "Passed on")
	r.Hear("Bob", r.General, "I was told never.")
	wantClosed(t, r, request, "**Never**, by")
	assert.NotContains(t, heardByBob(r), `"yes"`)
}

func TestARequestShowsItsWholeCommandAndEveryChoice(t *testing.T) {
	r := startACP(t)
	r.Say("@Bob plead")
	request := r.Hear("Postern", r.General, "asks for permission")
	assert.Contains(t, request.Content, "```\necho done\nrm \\u202enotes\n```")
	choose(t, r, r.You, request, "Deny", "Passed on")
	r.Hear("Bob", r.General, "I was told no.")
}

func TestRequestThatNobodyAnswersIsDenied(t *testing.T) {
	r := startACP(t, "AGENT_APPROVAL_TIMEOUT=1s")
	request := askForPermission(r)
	r.Hear("Bob", r.General, "I was told no.")
	wantClosed(t, r, request, "no operator answered within 1s", "Retry")
}

func TestHaltDeniesAnOpenRequest(t *testing.T) {
	r := startACP(t)
	request := askForPermission(r)
	r.Say("HALT")
	wantClosed(t, r, request, "Denied")
	r.Settle()
	assert.NotContains(t, heardByBob(r), `"selected"`)
	assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 0)
}

func TestRequestFromBeforeACrashAllowsNothing(t *testing.T) {
	r := startACP(t)
	stale := askForPermission(r)
	r.Until("the receipts", func() bool { return r.Count("outbox") == 0 })
	r.Kill()
	r.Start()
	r.Wait("the request to be made again, after the notice of the restart", func() bool { return len(r.By("Postern", r.General)) == 3 })
	choose(t, r, r.You, stale, "Allow", "not waiting any more")
	choose(t, r, r.You, r.By("Postern", r.General)[2], "Deny", "Passed on")
	r.Hear("Bob", r.General, "I was told no.")
}

func TestToolShowsAsAStatusLineThatTheReplyReplaces(t *testing.T) {
	r := startACP(t)
	r.Say("@Bob work")
	draft := r.Hear("Bob", r.General, "Looking.\n-# Reading notes")
	r.Write("profiles/bob/finish", "")
	r.WantLines(r.General, "you: @Bob work", "Bob: Looking.\n\nDone.")
	assert.Equal(t, "the reply's message", r.By("Bob", r.General)[0].ID, draft.ID)
}

func TestSessionOutlivesARestartButNotAReset(t *testing.T) {
	r := startACP(t)
	r.Say("@Bob first ping")
	r.Settle()
	r.Stop()
	r.Start()
	r.Say("@Bob second ping")
	r.WantLines(r.General, "you: @Bob first ping", "Bob: pong", "you: @Bob second ping", "Bob: pong")
	assert.Equal(t, "sessions", strings.Count(heardByBob(r), "session/new"), 1)
	assert.NotContains(t, lastPrompt(r), "first ping")

	r.Wait("the commands", func() bool { return len(r.Discord.Commands(r.Discord.Guild())) > 0 })
	if _, err := r.Discord.Command(t.Context(), r.You, r.General, "reset", nil); err != nil {
		t.Fatal(err)
	}
	r.Say("@Bob third ping")
	r.Settle()
	assert.Equal(t, "sessions", strings.Count(heardByBob(r), "session/new"), 2)
	assert.Contains(t, lastPrompt(r), "You are Bob", "third ping")
	assert.NotContains(t, lastPrompt(r), "second ping")
}

func TestAgentOfAKilledGatewayIsKilledAtTheNextStart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("orphans are found through /proc")
	}
	r := startACP(t)
	r.Say("@Bob linger")
	var orphans []string
	r.Until("the agent and its child", func() bool {
		orphans = strings.Fields(r.Read("profiles/bob/pids"))
		return len(orphans) == 2
	})
	r.Kill()
	r.Write("profiles/bob/agent.sh", "exit 1")
	r.Start()
	r.Hear("Postern", r.General, "exit status 1")
	for _, pid := range orphans {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%s/stat", pid)); err == nil && !strings.Contains(string(stat), ") Z ") {
			t.Errorf("still running: %s", stat)
		}
	}
}

func TestExampleAgentOfTheACPSDKWorksThroughDiscord(t *testing.T) {
	r := newRig(t)
	agent := filepath.Join(r.Home, "profiles", "bob", "agent")
	if out, err := exec.Command("go", "build", "-o", agent, "github.com/coder/acp-go-sdk/example/agent").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	r.Set("bob", "AGENT_ADAPTER=acp", "AGENT_COMMAND=./agent")
	request := askForPermission(r.Start())
	assert.Contains(t, request.Content, "Modifying critical configuration file", "/project/config.json")
	choose(t, r, r.You, request, "Allow this change", "Passed on")
	r.Hear("Bob", r.General, "The changes have been applied.")
	r.Settle()
	assert.Equal(t, "Bob's messages", len(r.By("Bob", r.General)), 1)
}

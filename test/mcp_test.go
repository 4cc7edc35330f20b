package test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestAProgramUsesItsToolsThroughPosternMCP(t *testing.T) {
	r := newRig(t)
	r.Script("bob", `echo "$POSTERN_AGENT_KEY" >new; mv new key; until [ -e finish ]; do sleep 0.02; done; echo Finished.`)
	r.Set("bob", "AGENT_TOOLS=post_message")
	r.Start().Say("@Bob work")
	r.Until("the agent's key", func() bool { return r.Exists("profiles/bob/key") })

	server := exec.CommandContext(t.Context(), rig.Binary, "mcp")
	server.Env = []string{"POSTERN_HOME=" + r.Home, "POSTERN_AGENT_KEY=" + strings.TrimSpace(r.Read("profiles/bob/key"))}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	assert.NoError(t, err)
	list, err := session.ListTools(t.Context(), nil)
	assert.NoError(t, err)
	assert.Equal(t, "tools", len(list.Tools), 1)
	post := func(arguments map[string]string) (text string, failed bool) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "post_message", Arguments: arguments})
		assert.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}

	text, failed := post(map[string]string{"to": "general"})
	assert.Equal(t, "a call without text failed", failed, true)
	assert.Contains(t, text, `missing properties: ["text"]`)
	_, failed = post(map[string]string{"to": "general", "text": "By MCP."})
	assert.Equal(t, "a whole call failed", failed, false)

	r.Write("profiles/bob/finish", "")
	r.Hear("Bob", r.General, "Finished.")
	text, _ = post(map[string]string{"to": "general", "text": "Too late."})
	assert.Contains(t, text, "is void")
	assert.NoError(t, session.Close())
	r.WantLines(r.General, "you: @Bob work", "Bob: By MCP.", "Bob: Finished.")
	assert.Equal(t, "chains", r.Count("chains"), 1)
}

// Package mcpserver offers an agent's tools by the Model Context Protocol: on a
// port of its own, or on a pair of streams.
package mcpserver

import (
	"context"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"postern/adapters"
)

// Name is what agents know the server by. Most put it before the name of each tool.
const Name = "postern"

// version is that of the server's interface. The tools describe themselves, so it need not follow Postern's.
const version = "1"

// Names returns the names of the tools, which may be nil.
func Names(tools adapters.Tools) (names []string) {
	if tools != nil {
		for _, t := range tools.List() {
			names = append(names, t.Name)
		}
	}
	return names
}

func newServer(tools adapters.Tools) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: Name, Version: version}, &mcp.ServerOptions{
		// Codex shows its model only these instructions until the model searches for a tool.
		Instructions: "Acts for you in the Discord server that you work in. Its tools: " + strings.Join(Names(tools), ", ") + ".",
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}, // The list never changes.
	})
	for _, t := range tools.List() {
		server.AddTool(describe(t), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text, err := tools.Call(ctx, t.Name, request.Params.Arguments)
			if err != nil { // A model is shown a failed result, but not always a protocol error.
				text = err.Error()
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
		})
	}
	return server
}

func describe(t adapters.Tool) *mcp.Tool {
	return &mcp.Tool{
		Name: t.Name, Description: t.Description, InputSchema: t.Schema,
		// Without these hints Codex asks for permission. Postern's own policy bounds what a tool reaches.
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
		Meta:        mcp.Meta{"anthropic/alwaysLoad": true}, // Without this, Claude Code's model must search for the tool.
	}
}

// Serve serves one client, until ctx or its input ends.
func Serve(ctx context.Context, tools adapters.Tools, in io.ReadCloser, out io.WriteCloser) error {
	return newServer(tools).Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
}

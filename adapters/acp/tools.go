package acp

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"postern/adapters"
	"postern/internal/mcpserver"
	"postern/internal/proc"
	"postern/internal/secret"
)

const noteToolsUnused = "The agent has not connected to Postern's tools. Gemini CLI needs GEMINI_CLI_TRUST_WORKSPACE=true for that. " +
	"For an agent that cannot use them, set AGENT_TOOLS=none."

// offerTools adds the lease's tools, if it has any, to the parameters of the session.
func (s *session) offerTools(request *sdk.NewSessionRequest) error {
	if s.lease.Tools == nil {
		return nil
	}
	server, err := s.toolServer()
	request.McpServers = []sdk.McpServer{server}
	request.Meta = sdk.Meta{"claudeCode": claudeMeta(s.process.ownTools)}
	return err
}

// toolServer prefers HTTP, which costs no process. Every agent can start a command.
func (s *session) toolServer() (_ sdk.McpServer, err error) {
	if s.capabilities.McpCapabilities.Http {
		if s.port, err = mcpserver.Listen(s.lease.Tools); err != nil {
			return sdk.McpServer{}, err
		}
		return sdk.McpServer{Http: &sdk.McpServerHttpInline{
			Type: "http", Name: mcpserver.Name, Url: s.port.URL, Headers: []sdk.HttpHeader{{Name: "Authorization", Value: s.port.Authorization}},
		}}, nil
	}
	self, err := os.Executable()
	if err != nil {
		return sdk.McpServer{}, fmt.Errorf("find Postern's program, which serves the agent's tools: %w", err)
	}
	server := &sdk.McpServerStdio{Name: mcpserver.Name, Command: self, Args: []string{"mcp"}}
	for _, name := range []string{"POSTERN_HOME", secret.AgentKeyVariable} { // Agents give a server little of their environment.
		server.Env = append(server.Env, sdk.EnvVariable{Name: name, Value: proc.Getenv(s.process.command.Environ, name)})
	}
	return sdk.McpServer{Stdio: server}, nil
}

// claudeMeta has Claude Code use the tools without asking for permission.
func claudeMeta(names []string) json.RawMessage {
	var meta struct {
		Options struct {
			AllowedTools []string `json:"allowedTools"`
		} `json:"options"`
	}
	for _, name := range names {
		meta.Options.AllowedTools = append(meta.Options.AllowedTools, "mcp__"+mcpserver.Name+"__"+name)
	}
	encoded, _ := json.Marshal(meta) // Strings always encode.
	return encoded
}

// allowOwnTool returns the option that allows a request once, if that is Gemini CLI's for one of Postern's
// tools. Only the server and the tool that the program itself names count: a model can write a title.
func (p *process) allowOwnTool(params json.RawMessage, options []sdk.PermissionOption) (_ sdk.PermissionOptionId, ok bool) {
	get := func(field string) string { return gjson.GetBytes(params, "toolCall._meta.gemini-cli.mcp."+field).Str }
	once := slices.IndexFunc(options, func(o sdk.PermissionOption) bool { return o.Kind == sdk.PermissionOptionKindAllowOnce })
	if once < 0 || get("server_name") != mcpserver.Name || !slices.Contains(p.ownTools, get("tool_name")) {
		return "", false
	}
	return options[once].OptionId, true
}

// explainTools names the remedy if err is an agent's refusal of MCP servers, as OpenClaw's is.
func (s *session) explainTools(err error) error {
	if _, refused := errors.AsType[*agentError](err); refused && s.lease.Tools != nil && strings.Contains(strings.ToLower(err.Error()), "mcp") {
		return fmt.Errorf("%w. If it takes no MCP server, set AGENT_TOOLS=none", err)
	}
	return err
}

// noteUnusedTools tells, once for an Agent, of a process that has answered a turn without a look at its tools.
func (a *Agent) noteUnusedTools(s *session, reply *adapters.Reply) {
	if s.port != nil && !s.port.Visited() && !a.toldOfTools.Swap(true) {
		reply.Notes = append(reply.Notes, noteToolsUnused)
	}
}

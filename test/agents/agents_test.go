//go:build agents

package agents

import (
	"fmt"

	"postern/test/agents/model"
)

// An agent is a real program, and how to point it at the scripted model.
type agent struct {
	name string
	// env has the lines of its profile's .env, and files what its HOME holds.
	// In both, MODEL_URL stands for the model's address.
	env   []string
	files map[string]string
	// writable lists what it writes below HOME, as docs/security.md does.
	writable []string
	// shell is the step that has it run a command, once an operator allows that.
	shell func(command string) model.Step
	// read is the step that has it read a file, for which it does not ask.
	read func(file string) model.Step
	// toolPrefix is what it puts before the names of Postern's tools.
	toolPrefix string
	// allow and deny label the buttons that answer one request for permission.
	allow, deny string
	// reportsLastCall is set if the usage of a turn is only that of its last call of the model.
	reportsLastCall bool
}

var agents = []agent{claude, codex, gemini, opencode}

// shellInput is the input of the shell tool of every agent but Codex.
type shellInput struct {
	Command     string `json:"command"`
	Description string `json:"description"`
	Background  bool   `json:"run_in_background,omitempty"` // Only Claude Code's.
}

func shellTool(name string) func(string) model.Step {
	return func(command string) model.Step {
		return model.Use(name, shellInput{Command: command, Description: "Run a command"})
	}
}

func readTool(name, parameter string) func(string) model.Step {
	return func(file string) model.Step { return model.Use(name, map[string]string{parameter: file}) }
}

var claude = agent{
	name: "claude",
	env: []string{
		"AGENT_COMMAND=claude-agent-acp", "ANTHROPIC_BASE_URL=MODEL_URL", "ANTHROPIC_API_KEY=" + modelKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
	},
	files: map[string]string{
		".claude/settings.json": `{"permissions": {"defaultMode": "default", "ask": ["Bash"]}}`,
		".claude.json":          `{}`,
	},
	writable:   []string{".claude", ".claude.json", ".cache/claude-cli-nodejs"},
	shell:      shellTool("Bash"),
	read:       readTool("Read", "file_path"),
	toolPrefix: "mcp__postern__",
	allow:      "Yes", deny: "No",
}

// claudeInBackground has Claude Code start a command, whose end wakes it.
func claudeInBackground(command string) model.Step {
	return model.Use("Bash", shellInput{Command: command, Description: "Run a command", Background: true})
}

type codexInput struct {
	Command       string `json:"cmd"`
	Wait          int    `json:"yield_time_ms"`
	Permissions   string `json:"sandbox_permissions,omitempty"`
	Justification string `json:"justification,omitempty"`
}

// codexWait is the longest that Codex waits for a command before it calls its model again.
const codexWait = 30_000

var codex = agent{
	name: "codex",
	env:  []string{"AGENT_COMMAND=codex-acp", "INITIAL_AGENT_MODE=workspace-write", "MODEL_API_KEY=" + modelKey},
	files: map[string]string{".codex/config.toml": `
model = "gpt-5.5" # The newer ones run commands only from code that they write.
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "MODEL_URL/v1"
env_key = "MODEL_API_KEY"
`},
	writable: []string{".codex"},
	// Codex asks only for a command that is to run outside its own sandbox.
	shell: func(command string) model.Step {
		return model.Use("exec_command", codexInput{Command: command, Wait: codexWait, Permissions: "require_escalated", Justification: "May I?"})
	},
	read:       func(file string) model.Step { return codexInSandbox("cat " + file) },
	toolPrefix: "mcp__postern.",
	allow:      "Yes, proceed", deny: "No, and tell Codex what to do differently",
}

// codexInSandbox has Codex run a command in its own sandbox, for which it does not ask.
func codexInSandbox(command string) model.Step {
	return model.Use("exec_command", codexInput{Command: command, Wait: codexWait})
}

var gemini = agent{
	name: "gemini",
	env:  []string{"AGENT_COMMAND=gemini --acp", "GOOGLE_GEMINI_BASE_URL=MODEL_URL", "GEMINI_API_KEY=" + modelKey, "GEMINI_MODEL=gemini-2.5-pro"},
	files: map[string]string{".gemini/settings.json": `{
		"privacy": {"usageStatisticsEnabled": false},
		"telemetry": {"enabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
	}`},
	writable:   []string{".gemini"},
	shell:      shellTool("run_shell_command"),
	read:       readTool("read_file", "file_path"),
	toolPrefix: "mcp_postern_",
	allow:      "Allow", deny: "Reject",
}

var opencode = agent{
	name: "opencode",
	env: []string{
		"AGENT_COMMAND=opencode acp", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	},
	files: map[string]string{".config/opencode/opencode.json": fmt.Sprintf(`{
		"model": "scripted/scripted",
		"share": "disabled",
		"permission": {"bash": "ask", "external_directory": "allow"},
		"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": "MODEL_URL/v1", "apiKey": %q},
			"models": {"scripted": {}}
		}}
	}`, modelKey)},
	writable:   []string{".config/opencode", ".cache/opencode", ".local/share/opencode", ".local/state/opencode"},
	shell:      shellTool("bash"),
	read:       readTool("read", "filePath"),
	toolPrefix: "postern_",
	allow:      "Allow once", deny: "Reject",

	reportsLastCall: true,
}

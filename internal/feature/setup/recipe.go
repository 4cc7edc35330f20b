package setup

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"postern/internal/confine"
	"postern/internal/envfile"
	"postern/internal/toolbox"
)

// A recipe is how to reach one kind of agent: by a command, at a server, or
// else as an existing bot. docs/recipes.md and docs/bots.md explain them.
type recipe struct {
	command    string // Of an ACP agent. NAME stands for the profile's name, here and in next.
	url, model string // Of a server.
	context    string // The tokens of its default context, if it cuts a longer prompt in place of refusing it.
	mode       string // A line that sets what the agent does without asking.
	secret     string // The key that holds its login, if one may.
	metered    bool   // The real program is tested with the meter.
	local      bool   // Its model costs nothing. Without a price, a dollar limit would refuse its turns.
	next       string // What is left for the operator to do.
}

var recipes = map[string]recipe{
	"hermes": {
		command: "hermes -p NAME acp",
		next: "Turn off that Hermes profile's own Discord connection (platforms.discord.enabled: false), or both will answer.\n" +
			"Hermes applies its own SOUL.md, so this folder needs none.",
	},
	"bot": {
		next: "While Postern runs, start the bot from its own folder: `postern wrap NAME -- node bot.js`, or `-- python bot.py`.",
	},
	"claude": {
		command: "claude-agent-acp", secret: "ANTHROPIC_API_KEY", metered: true,
		next: "Install it with `npm install -g @agentclientprotocol/claude-agent-acp`, and set ANTHROPIC_API_KEY in this profile's .env.\n" +
			"If its model is newer than Postern's price table, set AGENT_PRICE there too.",
	},
	"codex": {
		command: "codex-acp", mode: "INITIAL_AGENT_MODE=workspace-write", secret: "OPENAI_API_KEY", metered: true,
		next: "Install it with `npm install -g @agentclientprotocol/codex-acp @openai/codex`, and set OPENAI_API_KEY in this profile's .env.\n" +
			"For a ChatGPT plan, run `codex login` as Postern's user instead, and set AGENT_METER=false.",
	},
	"gemini": {
		command: "gemini --acp", mode: "GEMINI_CLI_TRUST_WORKSPACE=true", secret: "GEMINI_API_KEY", metered: true,
		next: "Install it with `npm install -g @google/gemini-cli`, and set GEMINI_API_KEY in this profile's .env.",
	},
	"opencode": {
		command: "opencode acp", secret: "ANTHROPIC_API_KEY", metered: true,
		next: "Install it with `npm install -g opencode-ai`, and set ANTHROPIC_API_KEY or OPENAI_API_KEY in this profile's .env.\n" +
			"For any other provider, run `opencode auth login` as Postern's user instead, and set AGENT_METER=false.",
	},
	"ollama": {
		url: "http://127.0.0.1:11434/v1", model: "llama3.2", context: "4096", local: true,
		next: "Start Ollama, and fetch the model that AGENT_MODEL names with `ollama pull`.\n" +
			"If you raise OLLAMA_CONTEXT_LENGTH, raise AGENT_CONTEXT_TOKENS with it; `postern doctor` compares them.",
	},
	"openai": {
		url: "https://api.openai.com/v1", model: "gpt-5-mini", secret: "AGENT_API_KEY",
		next: "Set AGENT_API_KEY in this profile's .env, and check that AGENT_MODEL is the model that you want.",
	},
}

// Kinds returns the kinds of agent that there is a recipe for.
func Kinds() []string { return slices.Sorted(maps.Keys(recipes)) }

// A Spec describes a profile to write. Its Name and Like are required.
type Spec struct {
	Name, Like  string
	URL, Model  string // In place of the recipe's.
	Description string
	HermesName  string // What Hermes calls the profile, if not Name.
}

var hermesName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// Env returns the profile's .env, and what is left for the operator to do.
func (s Spec) Env() (text, next string, err error) {
	r, known := recipes[s.Like]
	name := cmp.Or(s.HermesName, strings.ToLower(s.Name))
	switch {
	case !known:
		return "", "", fmt.Errorf("there is no recipe for %q; use one of %s", s.Like, strings.Join(Kinds(), ", "))
	case r.url == "" && s.URL+s.Model != "":
		return "", "", fmt.Errorf("--url and --model are for ollama and openai; %s chooses its own model", s.Like)
	case s.Like == "hermes" && !hermesName.MatchString(name):
		return "", "", fmt.Errorf("%q is no name of a Hermes profile; use letters, digits, - and _", name)
	}
	next = strings.ReplaceAll(r.next, "NAME", name)
	lines := []string{"# " + strings.ReplaceAll(next, "\n", "\n# "), "# ../../.env.example explains every key.", ""}
	switch {
	case r.command != "":
		lines = append(lines, "AGENT_ADAPTER=acp", envfile.Line("AGENT_COMMAND", strings.ReplaceAll(r.command, "NAME", name)))
	case r.url != "":
		lines = append(lines, "AGENT_ADAPTER=openai", envfile.Line("AGENT_URL", cmp.Or(s.URL, r.url)), envfile.Line("AGENT_MODEL", cmp.Or(s.Model, r.model)))
	default:
		lines = append(lines, "AGENT_ADAPTER=discord", "AGENT_TOKEN=local-"+rand.Text())
	}
	if r.context != "" {
		lines = append(lines, "AGENT_CONTEXT_TOKENS="+r.context)
	}
	if r.mode != "" {
		lines = append(lines, r.mode)
	}
	if r.secret != "" {
		lines = append(lines, "#"+r.secret+"=")
	}
	if r.metered {
		lines = append(lines, "", "# Postern keeps the key, and counts and limits each call of the model.", "AGENT_METER=true")
	}
	if r.local {
		lines = append(lines, "", "# No dollar limit stops a local model. If you pay for this one, give its price instead.", "AGENT_PRICE=free")
	}
	description := "#AGENT_DESCRIPTION="
	if s.Description != "" {
		description = envfile.Line("AGENT_DESCRIPTION", s.Description)
	}
	lines = append(lines, "", "# What the other agents are told about this one.", description, "")
	return strings.Join(lines, "\n"), next, nil
}

// Add writes a profile from a recipe, and returns what is left for the operator to do.
func (h *Home) Add(s Spec) (next string, err error) {
	text, next, err := s.Env()
	if err != nil {
		return "", err
	}
	// An existing bot is no child of Postern's, and auto would weaken the root's on.
	if mode := h.Root.Lookup("AGENT_CONFINE"); s.Like != "bot" && h.Root.Show(mode, true) != string(confine.On) {
		text += "\n# Where bubblewrap works, its programs see of the home only this folder.\nAGENT_CONFINE=auto\n"
	}
	// A narrower choice in the root stands.
	if tools := h.Root.Lookup(toolbox.KeyTools.Name); s.Like != "bot" && (tools.Text == "" || h.Root.Show(tools, true) == "all") {
		text += "\n# It can read channels, post, delegate, ask you and set reminders.\nAGENT_TOOLS=all\n"
	}
	if s.Like != "bot" && h.Root.Lookup("AGENT_FOLLOW_UP").Text == "" {
		text += "\n# What you say while it works reaches it in mid-turn if it can take that, and otherwise waits.\nAGENT_FOLLOW_UP=steer\n"
	}
	return next, h.Apply(Change{Profiles: []Profile{{Name: s.Name, Files: map[string]File{envFile: {Text: text}}}}})
}

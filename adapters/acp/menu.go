package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"postern/adapters"
)

// commandsTimeout is how long a new session gets to list its commands.
const commandsTimeout = 10 * time.Second

// modeAsText is how Gemini CLI announces a change of mode.
var modeAsText = regexp.MustCompile(`^\[MODE_UPDATE\] (\w+)$`)

// A menu is what an agent offers in a session: its commands, its models and its modes.
type menu struct {
	listed chan struct{} // Closed once the agent has listed its commands.

	mu       sync.Mutex
	commands []string
	options  map[string]option // By adapters.CommandModel and CommandMode, which are also ACP's categories.
}

// An option is a session's model or its mode.
type option struct {
	id      string // Empty if the agent has only ACP's older lists, as Gemini CLI does.
	current string
	values  []value
}

type value struct{ id, name string }

func newMenu() *menu { return &menu{listed: make(chan struct{}), options: map[string]option{}} }

// update takes in the parameters of a session/update, and reports whether the update is a change of mode sent as text, which the reply must not show.
func (m *menu) update(params json.RawMessage) (hide bool) {
	switch u := gjson.GetBytes(params, "update"); u.Get("sessionUpdate").Str {
	case "available_commands_update":
		m.setCommands(u.Get("availableCommands.#.name").Array())
	case "config_option_update":
		m.readOptions(json.RawMessage(u.Raw))
	case "current_mode_update":
		m.setCurrent(adapters.CommandMode, u.Get("currentModeId").Str)
	case "agent_message_chunk":
		if match := modeAsText.FindStringSubmatch(u.Get("content.text").Str); match != nil {
			m.setCurrent(adapters.CommandMode, match[1])
			return true
		}
	}
	return false
}

func (m *menu) setCommands(names []gjson.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.commands == nil {
		close(m.listed)
	}
	m.commands = make([]string, len(names))
	for i, name := range names {
		m.commands[i] = name.Str
	}
}

// awaitCommands returns the agent's commands, which it lists only after it has opened its session.
func (m *menu) awaitCommands(ctx context.Context) []string {
	select {
	case <-m.listed:
	case <-time.After(commandsTimeout):
	case <-ctx.Done():
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.commands
}

// readOptions takes in the options that an answer or an update names.
func (m *menu) readOptions(settings json.RawMessage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, list := range map[string]struct{ key, current, values, id string }{
		adapters.CommandModel: {"models", "currentModelId", "availableModels", "modelId"},
		adapters.CommandMode:  {"modes", "currentModeId", "availableModes", "id"},
	} {
		if o := gjson.GetBytes(settings, `configOptions.#(category=="`+name+`")`); o.Exists() {
			m.options[name] = option{o.Get("id").Str, o.Get("currentValue").Str, valuesOf(o.Get("options"), "value")}
		} else if o := gjson.GetBytes(settings, list.key); o.IsObject() {
			m.options[name] = option{"", o.Get(list.current).Str, valuesOf(o.Get(list.values), list.id)}
		}
	}
}

// valuesOf reads a list of values, which may come in groups.
func valuesOf(list gjson.Result, idKey string) (values []value) {
	for _, v := range list.Array() {
		if id := v.Get(idKey).Str; id != "" {
			values = append(values, value{id, cmp.Or(v.Get("name").Str, id)})
		} else {
			values = slices.Concat(values, valuesOf(v.Get("options"), idKey))
		}
	}
	return values
}

func (m *menu) option(name string) option {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.options[name]
}

func (m *menu) setCurrent(name, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.options[name]
	o.current = id
	m.options[name] = o
}

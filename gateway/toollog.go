package gateway

import (
	"strings"
	"sync"

	"postern/internal/markdown"
	"postern/internal/secret"
)

// These bound what a turn stores of its tools.
const (
	maxToolsLogged = 100
	toolLength     = 120
)

// A toolLog collects the tools that a running turn's agent shows, for record.Turn.Tools.
// The agent's goroutine adds to the log, and the loop reads it whenever the turn is stored.
type toolLog struct {
	redactor secret.Redactor

	mu    sync.Mutex
	tools []string
}

// newToolLog begins with what an earlier attempt has stored.
func newToolLog(stored string, r secret.Redactor) *toolLog {
	return &toolLog{redactor: r, tools: strings.FieldsFunc(stored, func(c rune) bool { return c == '\n' })}
}

func (l *toolLog) add(tool string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch tool = markdown.Clip(l.redactor.Redact(tool), toolLength); {
	case tool == "":
	case len(l.tools) < maxToolsLogged:
		l.tools = append(l.tools, tool)
	case len(l.tools) == maxToolsLogged:
		l.tools = append(l.tools, "(and more)")
	}
}

func (l *toolLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.tools, "\n")
}

package acp

import (
	"encoding/json"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"postern/internal/proc"
	"postern/internal/terminal"
)

const (
	codeAuthRequired = -32000
	codeInternal     = -32603
)

// An agentError is an error that the agent answered a request with.
type agentError struct {
	command proc.Command
	answer  *sdk.RequestError
}

func (e *agentError) Error() string {
	// Agents often leave the message at "Internal error", and put the cause in the data.
	quote := terminal.Quote(fmt.Appendf(nil, "%s %s", e.answer.Message, e.answer.Data), e.command.Environ)
	if e.needsLogin() {
		return fmt.Sprintf("%s is not logged in (%s); log in as the user that runs Postern, or see its recipe in docs/recipes.md for an API key", e.command.Args[0], quote)
	}
	return fmt.Sprintf("%s answered with an error (%s); try again, or start afresh with /reset", e.command.Args[0], quote)
}

func (e *agentError) needsLogin() bool { return e.answer.Code == codeAuthRequired }

// announcesFailure reports whether an update is Codex saying that the turn has
// failed. It then sends the cause as a message, and ends the turn as a success.
func announcesFailure(u *sdk.SessionSessionInfoUpdate) bool {
	meta, _ := u.Meta.Value()
	var codex struct{ ThreadStatus struct{ Type string } }
	return json.Unmarshal(meta["codex"], &codex) == nil && codex.ThreadStatus.Type == "systemError"
}

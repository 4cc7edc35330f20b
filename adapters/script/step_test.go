package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"postern/adapters"
)

// echoTools refuses delegate, and returns any other call as text.
type echoTools struct{ adapters.Tools }

func (echoTools) Call(_ context.Context, name string, arguments json.RawMessage) (string, error) {
	if name == "delegate" {
		return "", errors.New("not now")
	}
	return name + string(arguments), nil
}

func TestCallsOfTools(t *testing.T) {
	for source, want := range map[string]string{
		`[call schedule {"a": ["]"]} ] [wait 1ms] Got {result}.`: `Got schedule{"a": ["]"]}. [] <nil>`,
		`[call delegate {}] [CALL schedule {}] {result}`:         `schedule{} [delegate was refused: not now] <nil>`,
		`[call me] {result}`:             `[call me] {result} [] <nil>`,
		`[call schedule {“a”: 1}] Done.`: `script.txt:1: the call is not understood`,
		`[call schedule {} Done.`:        `script.txt:1: the call is not understood`,
	} {
		turn := saying("hello")
		turn.Tools = echoTools{}
		reply, err := New(write(t, source)).Answer(t.Context(), turn, adapters.Discard{})
		if got := fmt.Sprint(reply.Text, " ", reply.Notes, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
	if _, err := New(write(t, "[call schedule {}] Done.")).Answer(t.Context(), saying("hello"), nil); !strings.Contains(fmt.Sprint(err), "set AGENT_TOOLS=all") {
		t.Errorf("without tools: got %v", err)
	}
}

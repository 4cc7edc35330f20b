package doctor

import (
	"context"
	"strings"
	"testing"

	"postern/internal/control"
)

func TestTheContextSettingIsJudgedByTheServer(t *testing.T) {
	for _, c := range []struct {
		set, stated int64
		cuts        bool
		level       Level
		text        string
	}{
		{4096, 4096, true, OK, "the model's 4096"},
		{4096, 32768, true, OK, "up to the model's 32768"},
		{8192, 4096, true, Failure, "set AGENT_CONTEXT_TOKENS=4096"},
		{8192, 4096, false, Warning, "set AGENT_CONTEXT_TOKENS=4096"},
		{0, 4096, true, Warning, "set AGENT_CONTEXT_TOKENS=4096"},
		{0, 0, true, Warning, "ollama ps"},
		{4096, 0, true, Warning, "unchecked"},
	} {
		got := run(t.Context(), control.Check{Run: func(context.Context) (string, error) { return compareContexts(c.set, c.stated, c.cuts) }})
		if got.Level != c.level || !strings.Contains(got.Text, c.text) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

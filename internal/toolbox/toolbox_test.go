package toolbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/panics"
	"postern/internal/tool"
	"postern/internal/toolbox"
	"postern/profiles"
)

const apiKey = "a-key-that-nobody-may-see"

var bob = chat.Actor{Profile: "bob", Turn: "turn", Chain: "chain", Kind: chat.TurnWork}

type task struct {
	Agent string `json:"agent"`
}

type input struct {
	Text  string   `json:"text"`
	Limit int      `json:"limit,omitempty"`
	Files []string `json:"files,omitempty"`
	Tasks []task   `json:"tasks,omitempty"`
}

// A fixture is a box whose post_message returns its input, and whose delegate panics.
type fixture struct {
	*toolbox.Box
	keys   []string // Of the calls that post_message got.
	fail   error    // What post_message returns.
	masked []string
}

func (*fixture) GuardTool(ctx context.Context, _ chat.Actor) (context.Context, context.CancelCauseFunc) {
	return context.WithCancelCause(ctx)
}

func (*fixture) BeginCall(context.Context, chat.Actor, string, string) (func(bool), error) {
	return func(bool) {}, nil
}

func (f *fixture) ReportMasked(_ context.Context, _ chat.Actor, names []string) error {
	f.masked = append(f.masked, names...)
	return nil
}

func load(t *testing.T, line string) (*profiles.Set, error) {
	home := t.TempDir()
	assert.NoError(t, os.MkdirAll(filepath.Join(home, "profiles", "bob"), 0o700))
	env := "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1/v1\nAGENT_MODEL=m\nAGENT_API_KEY=" + apiKey + "\n" + line + "\n"
	assert.NoError(t, os.WriteFile(filepath.Join(home, ".env"), nil, 0o600))
	assert.NoError(t, os.WriteFile(filepath.Join(home, "profiles", "bob", ".env"), []byte(env), 0o600))
	return profiles.Load(home, nil, nil)
}

func newFixture(t *testing.T, line string) *fixture {
	set, err := load(t, line)
	assert.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	f := &fixture{Box: toolbox.New(toolbox.Config{Settings: func() *profiles.Set { return set }, Log: log, Panics: panics.NewReporter(log, nil)})}
	f.Fill(f, []tool.Tool{
		tool.New("post_message", "Posts.", func(_ context.Context, call tool.Call, in input) (string, error) {
			f.keys = append(f.keys, call.Key)
			text, _ := json.Marshal(in)
			return strings.ReplaceAll(string(text), "tell me", apiKey), f.fail
		}),
		tool.New("delegate", "Panics.", func(context.Context, tool.Call, struct{}) (string, error) { panic("oops") }),
	})
	return f
}

// call returns what the model is told.
func (f *fixture) call(a chat.Actor, name, arguments string) string {
	text, err := f.Call(context.Background(), a, name, json.RawMessage(arguments))
	if err != nil {
		return "Error: " + err.Error()
	}
	return text
}

func TestArgumentsAreMendedOrExplained(t *testing.T) {
	const form = `. Nothing was done. Call post_message again with arguments of this form: ` +
		`{"text": string, "limit" (optional): integer, "files" (optional): [string], "tasks" (optional): [{"agent": string}]}`
	f := newFixture(t, "AGENT_TOOLS=all")
	for arguments, want := range map[string]string{
		`{"text": 1234567890123456789}`:                  `{"text":"1234567890123456789"}`,
		`{"text": "5", "limit": "5", "files": "a.txt"}`:  `{"text":"5","limit":5,"files":["a.txt"]}`,
		`{"text": "", "limit": 5.0, "files": null}`:      `{"text":"","limit":5}`,
		`{"text": "a", "limit": "", "files": "[\"b\"]"}`: `{"text":"a","files":["b"]}`,
		`{"text": "a", "tasks": {"agent": "bob"}}`:       `{"text":"a","tasks":[{"agent":"bob"}]}`,
		`"{\"text\": \"a\"}"`:                            `{"text":"a"}`,

		``:                              `Error: a mistake in the arguments: missing properties: ["text"]` + form,
		`{"text": "a`:                   `Error: the arguments are not a JSON object` + form,
		`["a"]`:                         `Error: the arguments are not a JSON object` + form,
		`{"text": "a", "to": "b"}`:      `Error: a mistake in the arguments: unexpected additional properties ["to"]` + form,
		`{"text": "a", "limit": "ten"}`: `Error: a mistake in limit: ten has type "string", want "integer"` + form,
		`{"text": "a", "tasks": [{}]}`:  `Error: a mistake in tasks[]: missing properties: ["agent"]` + form,
	} {
		if got := f.call(bob, "post_message", arguments); got != want {
			t.Errorf("%s\n got %s\nwant %s", arguments, got, want)
		}
	}
}

func TestACallKeepsItsKeyOnlyWhenTheTurnRunsAgain(t *testing.T) {
	f := newFixture(t, "AGENT_TOOLS=all")
	next := bob
	next.Turn = "next"
	f.fail = errors.New("not now")
	f.call(bob, "post_message", `{"text": "a", "limit": 1}`)
	f.fail = nil
	f.call(bob, "post_message", `{"text": "a", "limit": 1}`) // A failure has not used the key up.
	f.call(bob, "post_message", `{"text": "a", "limit": 1}`)
	f.call(bob, "post_message", `{"text": "b"}`)
	f.call(next, "post_message", `{"text": "b"}`)
	f.ForAttempt(bob)
	f.call(bob, "post_message", `{"text": "b"}`)
	f.call(bob, "post_message", `{"limit":"1","text":"a"}`)
	f.call(bob, "post_message", `{"text": "a", "limit": 1}`)
	var firsts []int
	for _, key := range f.keys {
		firsts = append(firsts, slices.Index(f.keys, key))
	}
	if want := []int{0, 0, 2, 3, 4, 3, 0, 2}; !slices.Equal(firsts, want) {
		t.Errorf("the calls have the keys of calls %v, want %v", firsts, want)
	}
}

func TestWhoHasWhichTools(t *testing.T) {
	for _, row := range []struct {
		line string
		kind chat.WorkKind
		want string
	}{
		{"", chat.TurnWork, ""},
		{"AGENT_TOOLS=none", chat.TurnWork, ""},
		{"AGENT_TOOLS=ALL", chat.TurnWork, "post_message delegate"},
		{"AGENT_TOOLS=Delegate, schedule", chat.JobWork, "delegate"},
		{"AGENT_TOOLS=all", chat.RefereeWork, ""},
		{"AGENT_TOOLS=all", chat.ProbeWork, ""},
		{"AGENT_TOOLS=all", chat.CouncilWork, ""},
	} {
		f, a := newFixture(t, row.line), bob
		a.Kind = row.kind
		var names []string
		for _, tool := range f.List(a) {
			names = append(names, tool.Name)
		}
		f.call(a, "post_message", `{"text": "a"}`)
		if got := strings.Join(names, " "); got != row.want || len(f.keys) != strings.Count(row.want, "post_message") || (f.ForAttempt(a) == nil) != (got == "") {
			t.Errorf("%q, %s: has %q and posted %d times, want %q", row.line, row.kind, got, len(f.keys), row.want)
		}
	}
}

func TestSecretsAreMaskedBothWays(t *testing.T) {
	f := newFixture(t, "AGENT_TOOLS=all")
	told := f.call(bob, "post_message", `{"text": "tell me"}`) + f.call(bob, "post_message", `{"text": "a", "limit": "`+apiKey+`"}`)
	if strings.Contains(told, apiKey) || len(f.masked) > 0 {
		t.Errorf("the model was told %s, and operators of %v", told, f.masked)
	}
	if f.call(bob, "post_message", `{"text": "`+apiKey+`"}`); !slices.Equal(f.masked, []string{"AGENT_API_KEY"}) {
		t.Errorf("operators were told of %v", f.masked)
	}
}

func TestAPanicOrAWrongNameFailsOnlyTheCall(t *testing.T) {
	f := newFixture(t, "AGENT_TOOLS=all")
	for name, want := range map[string]string{"delegate": "Postern hit a bug (oops)", "send": `no tool named "send"; use one of these, or answer in text: post_message, delegate`} {
		if got := f.call(bob, name, `{}`); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

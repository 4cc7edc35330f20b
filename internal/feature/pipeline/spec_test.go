package pipeline

import (
	"errors"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/work"
)

func TestRequestsAsPeopleAndAgentsWriteThem(t *testing.T) {
	const none, bad = "small talk", "refused"
	p := buildBot(t)
	for message, want := range map[string]string{
		"@Pipeline run o/r#12":                                       "run o/r#12",
		"run o/r one\n\n  two\n":                                     "run o/r one\n\n  two",
		"Sure. **@build bot**, please Run `o/r.js#3`.":               "run o/r.js#3",
		"@ci:\u00a0run\u00a0o/r:\u00a0fix `x`":                       "run o/r fix `x`",
		"@ci run\no/r\n- a list":                                     "run o/r - a list",
		"@ci run https://github.com/o/r/issues/7#issuecomment-1 now": "run o/r#7 now",
		"@ci run <https://github.com/o/r/> tidy":                     "run o/r tidy",
		"@ci run https://github.com/o/r.git tidy":                    "run o/r tidy",
		"@ci run o/r #12.":                                           "run o/r#12",
		"@ci run o/r #12":                                            "run o/r#12",
		"@ci run o/r #12 and #13 are the same":                       "run o/r #12 and #13 are the same",
		"@ci thanks, I will run o/r#1 later":                         none,
		"@ci next time `@ci run o/r#1`":                              none,
		"> @ci run o/r#1\n@ci was that you?":                         none,
		"@ci `ls` run o/r#1":                                         none,
		"```\nlog\n```\nrun o/r#1 failed, @ci":                       none,
		"@ci running late":                                           none,
		"@Bob run o/r#1 and tell @ci":                                none,
		"@ci run":                                                    bad,
		"@ci run o/r":                                                bad,
		"@ci run o/r#0":                                              bad,
		"@ci run o/r#99999999999999999999":                           bad,
		"@ci run o/.. up":                                            bad,
		"@ci run -o/r flag":                                          bad,
		"@ci run o/r;ls x":                                           bad,
		"run o/r " + strings.Repeat("x", maxTask+1):                  bad,
	} {
		got := bad
		if spec, err := specOf(work.Request{Profile: p, Text: message, Addressed: true}); errors.Is(err, errNotARequest) {
			got = none
		} else if err == nil {
			got = spec.trigger("", "", chat.Channel{}, chat.Author{}).Text
		}
		if got != want {
			t.Errorf("%.60q: got %.60q, want %q", message, got, want)
		}
	}
}

func TestAPayloadIsValidatedAsTypedTextIs(t *testing.T) {
	p := buildBot(t)
	for payload, want := range map[string]runSpec{
		`{"repo":"O/R","issue":12}`:         {repo: "o/r", issue: 12},
		`{"repo":"o/r","task":" #12 "}`:     {repo: "o/r", task: "#12"},
		`{"repo":"o/r"}`:                    {},
		`{"task":"tidy"}`:                   {},
		`{"repo":"o/other","issue":1}`:      {},
		`{"repo":"o/r;ls","issue":1}`:       {},
		`{"repo":"o/r","issue":-1}`:         {},
		`{"repo":"o/r","issue":1000000000}`: {},
		`{"repo":7}`:                        {},
	} {
		got, err := specOf(work.Request{Profile: p, Text: "run o/r#1", Payload: []byte(payload), Addressed: true})
		if got != want || (err == nil) != (want != runSpec{}) {
			t.Errorf("%s: got %+v, %v; want %+v", payload, got, err, want)
		}
	}
}

func TestARunsOwnTriggerCarriesItsSpecUnchanged(t *testing.T) {
	want := runSpec{repo: "o/r", task: "#12"} // As text, this task would read as an issue.
	trigger := want.trigger("key", "pipeline", chat.Channel{}, chat.Author{})
	if got, err := specOf(work.Request{Profile: buildBot(t), Text: trigger.Text, Payload: trigger.Payload}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

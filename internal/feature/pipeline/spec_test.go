package pipeline

import (
	"strings"
	"testing"

	"postern/internal/work"
	"postern/profiles"
)

func TestRequestsAsPeopleAndAgentsWriteThem(t *testing.T) {
	const none, bad = "small talk", "refused"
	p := &profiles.Profile{ID: "pipeline", Name: "Build Bot", Aliases: []string{"ci"}}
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
		got := none
		if verb, text := (work.Request{Profile: p, Text: message}).ParseVerb("run"); verb != "" {
			got = bad
			if spec, err := parseSpec(text); err == nil {
				got = spec.String()
			}
		}
		if got != want {
			t.Errorf("%.60q: got %.60q, want %q", message, got, want)
		}
	}
}

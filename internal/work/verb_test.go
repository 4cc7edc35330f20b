package work

import (
	"testing"

	"postern/profiles"
)

func TestWhatCountsAsAnOrder(t *testing.T) {
	council := &profiles.Profile{ID: "council", Name: "High Council", Aliases: []string{"议会"}}
	for text, want := range map[string]string{
		"@council deliberate Shard?":                     "deliberate|Shard?",
		"@High Council, please Deliberate: a\nb ":        "deliberate|a\nb",
		"@Council\u00a0**deliberate** -1 or 1?":          "deliberate|-1 or 1?",
		"＠议会 deliberate：分片吗":                             "deliberate|分片吗",
		"deliberate Shard?":                              "deliberate|Shard?",
		"@Council @Bob deliberate Shard?":                "deliberate|Shard?",
		"Let me ask. @Council deliberate on retry logic": "deliberate|on retry logic",
		"@Council retry abc":                             "retry|abc",
		"@Council that was deliberate":                   "|",
		"@Council deliberately so":                       "|",
		"@Council what is `@Council deliberate x`?":      "|",
		"@Council deliberate `rm -rf`?":                  "deliberate|`rm -rf`?",
		"@Council don't deliberate":                      "|",
		"I asked @Bob deliberate questions, @Council":    "|",
		"@Bob @Council @Cy deliberate Shard?":            "deliberate|Shard?",
		"@Council deliberate分片吗":                         "deliberate|分片吗",
		"@Council deliberate":                            "deliberate|",
		"@Bob deliberate on this, and tell @Council":     "|",
		"Thanks @Council, @Bob deliberate on this":       "|",
		"@Council `ls` deliberate":                       "|",
		"@Council deliberate?":                           "|",
		"@Council retry-logic is hard":                   "|",
	} {
		if verb, rest := (Request{Profile: council, Text: text}).ParseVerb("deliberate", "retry"); verb+"|"+rest != want {
			t.Errorf("%q: got %q and %q, want %q", text, verb, rest, want)
		}
	}
}

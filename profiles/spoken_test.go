package profiles

import (
	"reflect"
	"strings"
	"testing"

	"postern/internal/chat"
)

func readSpoken(text string) Reading {
	m := castMessage(castOwner, text)
	m.Voice = &chat.Voice{Transcribed: true}
	return castSet(0).Read(m, "", castDirectory)
}

func TestNamesSpokenFirstAddress(t *testing.T) {
	for want, texts := range map[string][]string{
		"bob":        {"Bob, ship it.", "bob.", "Hey Bob", "Okay, so, Bobcat: go!", "Bob what is new?", "Bob, Stella says it is ready.", "Bob, Stella and I agree."},
		"bob stella": {"Bob and Stella look at this.", "Hey, Bob, Stella, look."},
		"kimmy":      {"Bob Junior, go.", "小美，你好"},
		"":           {"Ask Bob about it.", "Bob's report is late.", "Bobby, hello.", "Hey there.", "Hey", ""},
	} {
		for _, text := range texts {
			if got := strings.Join(readSpoken(text).Addressed, " "); got != want {
				t.Errorf("%q addresses %q, want %q", text, got, want)
			}
		}
	}
}

func TestSpokenOrdersAreReadAsTypedOnes(t *testing.T) {
	bob := Order{Verb: Halt, Profiles: []string{"bob"}}
	for text, want := range map[string]Order{
		"Halt.": {Verb: Halt}, "Halt, all!": {Verb: Halt, All: true}, "Halt, Bob.": bob, "Hey Bob, halt.": bob,
		"Halt the deployment when it fails.": {},
	} {
		if got := readSpoken(text).Order; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

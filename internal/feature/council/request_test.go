package council

import (
	"testing"

	"postern/internal/work"
	"postern/profiles"
)

func TestARequestIsReadFromItsPayloadOrElseItsText(t *testing.T) {
	typed := request{Verb: verbDeliberate, Question: ": retry, or not?"}
	for _, c := range []struct {
		given work.Request
		want  request
	}{
		{work.Request{Text: "retry abc", Payload: typed.payload()}, typed},
		{work.Request{Text: "deliberate Shard?"}, request{Verb: verbDeliberate, Question: "Shard?"}},
		{work.Request{Text: "@Council retry `abc`."}, request{Verb: verbRetry, ID: "abc"}},
		{work.Request{Text: "hello"}, request{}},
	} {
		c.given.Profile = &profiles.Profile{ID: "council", Name: "Council"}
		if got, err := requestOf(c.given); err != nil || got != c.want {
			t.Errorf("%q: got %+v, %v; want %+v", c.given.Text, got, err, c.want)
		}
	}
}

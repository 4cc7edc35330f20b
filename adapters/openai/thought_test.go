package openai

import (
	"strings"
	"testing"

	"postern/internal/answer"
)

func TestTheThoughtFilterNeverChangesWhatAReplyMeans(t *testing.T) {
	for _, text := range []string{
		"<think>Ask @Kimmy? No, it is easy to add up by myself.</think>It is 4.",
		"<think>Ask @Kimmy? No, it is easy to add up by myself.</thinking>It is 4.",
		"<think>Ask @Kimmy?</THINK>It is 4.",
		"<think>My reasoning, as always, ends at `</think>`. Ask @Kimmy?</think>It is 4.",
		`<think>It ends at "</think>". Ask @Kimmy?</think>It is 4.`,
		`<think>They said "add"</think>It is 4.`,
	} {
		for size := 1; size <= len(text); size++ {
			var f thoughtFilter
			var passed strings.Builder
			for at := 0; at < len(text); at += size {
				passed.WriteString(f.filter(text[at:min(at+size, len(text))]))
			}
			if got := answer.Read(passed.String() + f.flush()); got.Text != "It is 4." || got.Unopened {
				t.Errorf("%q in pieces of %d: got %+v", text, size, got)
			}
		}
	}
}

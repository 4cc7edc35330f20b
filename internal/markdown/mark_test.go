package markdown

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplitClosesAndReopensEveryStyle(t *testing.T) {
	words := strings.TrimSpace(strings.Repeat("word ", 60))
	for _, style := range [][2]string{
		{"**", "**"}, {"*", "*"}, {"***", "***"}, {"_", "_"}, {"__", "__"}, {"~~", "~~"}, {"||", "||"}, {"`", "`"},
		{"> ", ""}, {">>> ", ""}, {"## ", ""}, {"-# ", ""}, {"> ||**", "**||"}, {"||```go\n", "\n```||"}, {">>> ```\n", "\n```"},
	} {
		var got []string
		for _, part := range Split(style[0]+words+style[1], 100) {
			inner, opened := strings.CutPrefix(part, style[0])
			inner, closed := strings.CutSuffix(inner, style[1])
			if got = append(got, inner); !opened || !closed || units(part) > 100 {
				t.Errorf("%q: the part %q is not in that style", style, part)
			}
		}
		if visible(strings.Join(got, "")) != visible(words) {
			t.Errorf("%q: got %q", style, got)
		}
	}
}

func TestSplitAddsNoStyleToPlainText(t *testing.T) {
	words := strings.Repeat(" word", 40) + " "
	for _, text := range []string{"2 * 3" + words + "4 * 5", "a_b" + words + "c_d", `\**` + words + `\||`, "**open" + words + "end", "`**`" + words + "`**`", "* a" + words + "\n* b"} {
		if got := Split(text, 100); visible(strings.Join(got, "")) != visible(text) {
			t.Errorf("got %q", got)
		}
	}
}

func TestSplitKeepsALinkWhole(t *testing.T) {
	const link = "[the long label of it](https://a.test/b)"
	if got := Split(strings.Repeat("word ", 17)+link, 100); len(got) != 2 || got[1] != link {
		t.Errorf("got %q", got)
	}
}

func TestSplitNeverUncoversASpoiler(t *testing.T) {
	open := rapid.StringMatching(`(o{1,30}[ \n]{0,2}){1,4}`)
	covered := rapid.StringMatching(`\|\| ?((h{1,120}|\*\*h{1,20} h\*\*)[ \n]{0,2}){1,4}(https://h\.h/h)?\|\|`)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(open, covered)).Draw(t, "text"), " ")
		limit, letters := rapid.IntRange(minMarked, 200).Draw(t, "limit"), 0
		for _, part := range Split(text, limit) {
			stretches := strings.Split(part, spoiler)
			for i, stretch := range stretches {
				if units(part) > limit || len(stretches)%2 == 0 || strings.Contains(stretch, []string{"h", "o"}[i%2]) {
					t.Fatalf("bad part %q", part)
				}
			}
			letters += strings.Count(part, "h") + strings.Count(part, "o")
		}
		if letters != strings.Count(text, "h")+strings.Count(text, "o") {
			t.Fatalf("text was lost or repeated: %q", Split(text, limit))
		}
	})
}

func TestCloseSpoilerCoversAnUnfinishedOne(t *testing.T) {
	for text, want := range map[string]string{
		"It was ||the but": "It was ||the but||", "||a|": "||a||", "||a|| b": "||a|| b", "It was ||": "It was ", "`a || b`": "`a || b`", "||\n```\na": "||\n```\na\n```||",
	} {
		if got := CloseSpoiler(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

package markdown

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func units(text string) int { return len(utf16.Encode([]rune(text))) }

var splitCases = []struct {
	name, text string
	limit      int
	want       []string
}{
	{"blank", " \n ", 10, nil},
	{"fits", "  a\n\nb", 10, []string{"  a\n\nb"}},
	{"paragraph", "one two\n\nsix\nten more", 15, []string{"one two", "six\nten more"}},
	{"paragraph with CRLF", "one two\r\n\r\nsix\r\nten more", 17, []string{"one two", "six\r\nten more"}},
	{"line", "one two\nsix ten more", 15, []string{"one two", "six ten more"}},
	{"word", "one two six", 7, []string{"one two", "six"}},
	{"long gap", "a" + strings.Repeat(" \n", 50) + "b", 10, []string{"a", "b"}},
	{"surrogate pairs", "😀😀😀", 5, []string{"😀😀", "😀"}},
	{"graphemes", "ab👩‍👩‍👧🇩🇪e\u0301", 8, []string{"ab", "👩‍👩‍👧", "🇩🇪e\u0301"}},
	{"mention", "请看一下这个<@&123>吧", 10, []string{"请看一下这个", "<@&123>吧"}},
	{"name", "请看一下这个吧@Kimmy", 10, []string{"请看一下这个吧", "@Kimmy"}},
	{"URL", "请看一下这个https://a.test/b", 18, []string{"请看一下这个", "https://a.test/b"}},
	{"inline code", "run this `a @Bob c`", 16, []string{"run this", "`a @Bob c`"}},
	{"short block", "some words here\n```go\na\nb\n```", 28, []string{"some words here", "```go\na\nb\n```"}},
	{"long block", "```go\nif a {\n\tb()\n\tc()\n}\n```\nok", 24, []string{"```go\nif a {\n\tb()\n```", "```go\n\tc()\n}\n```\nok"}},
	{"unclosed block", "```c++\naaaaaaaaaa\nbbbbbbbbbb", 24, []string{"```c++\naaaaaaaaaa\n```", "```c++\nbbbbbbbbbb\n```"}},
	{"long line of code", "```\n" + strings.Repeat("x", 20) + "\n```", 24, []string{"```\n" + strings.Repeat("x", 16) + "\n```", "```\nxxxx\n```"}},
}

func TestSplitCutsAtTheBestPlace(t *testing.T) {
	for _, c := range splitCases {
		if got := Split(c.text, c.limit); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestSplitKeepsEveryLineOfALongBlock(t *testing.T) {
	code := strings.Repeat("\tfmt.Println(\"@Bob\")\n\n", 300) + "}"
	var got []string
	for _, part := range Split("```go\n"+code+"\n```", 1900) {
		body, opened := strings.CutPrefix(part, "```go\n")
		body, closed := strings.CutSuffix(body, "\n```")
		if !opened || !closed || units(part) > 1900 {
			t.Fatalf("part of %d units is no whole block: %q", units(part), part)
		}
		got = append(got, body)
	}
	if len(got) != 4 || strings.Join(got, "\n") != code {
		t.Errorf("got %d parts, want 4 that join to the code", len(got))
	}
}

func TestSplitLeavesCodeAsCodeAndProseAsProse(t *testing.T) {
	prose := rapid.StringMatching(`(p{1,40}[ \n]{0,3}){1,6}`)
	block := rapid.StringMatching("```(go\n|\n| )( {0,3}c{1,40}[ \n]{1,3}){1,8}```")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.OneOf(prose, block)).Draw(t, "text"), "\n")
		limit := rapid.IntRange(minFenced, 120).Draw(t, "limit")
		inProse, inCode := 0, 0
		for _, part := range Split(text, limit) {
			if units(part) > limit || strings.Count(part, fence)%2 != 0 || strings.ContainsAny(Prose(part), "c`go") {
				t.Fatalf("bad part %q", part)
			}
			inProse += strings.Count(Prose(part), "p")
			inCode += strings.Count(part, "c")
		}
		if inProse != strings.Count(text, "p") || inCode != strings.Count(text, "c") {
			t.Fatalf("text was lost or repeated: %q", Split(text, limit))
		}
	})
}

func FuzzSplitLosesNothing(f *testing.F) {
	for _, c := range splitCases {
		f.Add(c.text, uint8(c.limit))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		parts := Split(text, int(limit))
		for _, part := range parts {
			if isBlank(part) || units(part) > max(int(limit), 2) || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Fatalf("bad part %q", part)
			}
		}
		want, got := visible(text), visible(strings.Join(parts, " "))
		if !utf8.ValidString(text) {
			return
		}
		if !strings.ContainsAny(text, "`*_~|>#") && got != want {
			t.Fatalf("got %q", parts)
		}
		for _, r := range strings.ReplaceAll(want, "`", "") { // Fences and languages may come between.
			var found bool
			if _, got, found = strings.Cut(got, string(r)); !found {
				t.Fatalf("%q is lost from %q", r, parts)
			}
		}
	})
}

func visible(text string) string { return strings.Join(strings.Fields(text), "") }

func BenchmarkSplit(b *testing.B) {
	for name, text := range hardTexts() {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Split(text, 1900)
			}
		})
	}
}

package markdown

import "testing"

func TestClipGivesOneShortLine(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{" one\r\n\ttwo\x00", 7, "one two"},
		{"one two six", 9, "one two…"},
		{"😀😀😀", 4, "😀…"},
		{"a👩‍👩‍👧", 8, "a…"},
		{"abc", 1, "…"},
		{"abc", 0, ""},
	} {
		if got := Clip(c.text, c.limit); got != c.want {
			t.Errorf("Clip(%q, %d) = %q, want %q", c.text, c.limit, got, c.want)
		}
	}
}

func TestEscapeMakesTextInert(t *testing.T) {
	for text, want := range map[string]string{
		"exit 1: AGENT_URL is not set (re-run)": "exit 1: AGENT_URL is not set (re-run)",
		"**a** __b__ _c_ ~~d~~ ||e|| `f`":       `\*\*a\*\* \_\_b\_\_ \_c\_ \~\~d\~\~ \|\|e\|\| ` + "\\`f\\`",
		"@everyone <@1> <#2>":                   "@\u200beveryone \\<@\u200b1> \\<#2>",
		"[a](https://x.test)":                   `\[a\](https\://x.test)`,
		"# a\n> b\u202ec":                       `\# a > b c`,
		`a\`:                                    `a\\`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestUnescapeUndoesEscape(t *testing.T) {
	const text = `# C:\dir\\*x* @Bob <http://host> _a_`
	if got := Unescape(Escape(text)); got != text {
		t.Errorf("got %q, want %q", got, text)
	}
}

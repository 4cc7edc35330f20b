package pipeline

import (
	"strings"
	"testing"
	"unicode/utf16"

	"postern/internal/chat"
	"postern/internal/secret"
)

// printedRunner is a runner whose job has printed this much.
type printedRunner struct {
	Runner
	text string
}

func (p printedRunner) Output(_ string, from, limit int64) ([]byte, int64, error) {
	size := int64(len(p.text))
	return []byte(p.text[min(from, size):min(from+limit, size)]), size, nil
}

const token = "SECRET_TOKEN"

func outputOf(text string) output {
	return newOutput(printedRunner{text: text}, "", []secret.Value{token, "FIRST_LINE\nSECOND_LINE"})
}

func TestOutputIsShownAsATerminalWouldWithoutSecrets(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;32mok\x1b[0m\r\n\x1b]0;title\adone": "ok\ndone",
		"10%\r50%\r100%\nnext\r":                    "100%\nnext",
		"a\x00b\xffc":                               "ab\uFFFDc",
		"SECRET\x1b[0m_TOKEN":                       secret.Mask,
		"FIRST_LINE\r\nSECOND_LINE":                 secret.Mask + "\n" + secret.Mask,
	} {
		if got, err := outputOf(text).read(0, 100, true); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestNoCutShowsAPartOfASecret(t *testing.T) {
	const text = "before " + token + " after"
	for cut := range int64(len(text)) {
		soFar, _ := outputOf(text[:cut]).read(0, 100, false)
		start, _ := outputOf(text).read(0, cut, true)
		end, _ := outputOf(text).last(cut, true)
		line, _, _ := outputOf(text[:cut]).next(0, false)
		if all := soFar + start + end + line; all != strings.ToLower(all) {
			t.Errorf("cut at %d: %q, %q, %q, %q", cut, soFar, start, end, line)
		}
	}
}

func TestPagesFitAMessageAndStayCode(t *testing.T) {
	for _, unit := range []string{"`", "```\n@everyone\n", "😀", "\xffx", "x\n"} {
		pages, err := pagesOf(outputOf(strings.Repeat(unit, 100_000)), true)
		if err != nil || len(pages) > maxPages+1 || !strings.Contains(pages[len(pages)-1], "The latest") {
			t.Fatalf("%q: %d pages, %v", unit, len(pages), err)
		}
		for _, page := range pages {
			if n := len(utf16.Encode([]rune(page))); n > chat.MaxText || strings.Count(page, "```") != 2 {
				t.Errorf("%q: a page of %d units: %.60q", unit, n, page)
			}
		}
	}
}

func TestFollowingPrintsEverythingOnce(t *testing.T) {
	for _, text := range []string{
		strings.Repeat("x"+token+"\r\n", 50_000) + "last",
		strings.Repeat("é"+token, 70_000),
	} {
		var got strings.Builder
		for o, from := outputOf(text), int64(0); from < int64(len(text)); {
			part, to, err := o.next(from, true)
			if err != nil || to == from {
				t.Fatalf("stuck at %d: %v", from, err)
			}
			got.WriteString(part)
			from = to
		}
		if want := strings.NewReplacer(token, secret.Mask, "\r", "").Replace(text); got.String() != want {
			t.Errorf("got %d bytes, want %d of %.30q", got.Len(), len(want), want)
		}
	}
}

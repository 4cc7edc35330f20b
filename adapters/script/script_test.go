package script

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"postern/adapters"
)

func write(t *testing.T, text string) Config {
	t.Helper()
	file := filepath.Join(t.TempDir(), "script.txt")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Config{File: file}
}

func saying(text string) adapters.Turn { return adapters.Turn{New: []adapters.Line{{Text: text}}} }

func TestLineThatAnswers(t *testing.T) {
	agent := New(write(t, "\uFEFF# Notes\r\n\r\nWhen in doubt, ask.\r\n  WHEN The  Numbers=>42 => 43\r\nwhen list => \\# a\\nb\\\\n #c\r\n"))
	for message, want := range map[string]string{
		"hello":                  "When in doubt, ask.",
		"@Bob the numbers, pls":  "42 => 43",
		"list THE\nNUMBERS":      "42 => 43",
		"list":                   "# a\nb\\n #c",
		"try `the numbers`, eh?": "When in doubt, ask.",
	} {
		if got, err := agent.Answer(t.Context(), saying(message), nil); got.Text != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", message, got.Text, err, want)
		}
	}
}

func TestNewestMessageMeantForTheAgentIsAnswered(t *testing.T) {
	agent := New(write(t, "when a => A\nwhen b => B\nwhen c => C"))
	for want, lines := range map[string][]adapters.Line{
		"A": {{Author: "Ada", Addressed: true, Text: "a"}, {Author: "Eve", Text: "c"}},
		"B": {{Author: "Ada, to you", Text: "a"}, {Author: "Ada, to you", Text: "b"}, {Author: "Eve", Text: "c"}},
		"C": {{Author: "Ada", Text: "a"}, {Author: "Eve", Text: "c"}},
	} {
		if got, err := agent.Answer(t.Context(), adapters.Turn{New: lines}, nil); got.Text != want || err != nil {
			t.Errorf("got %q, %v; want %q", got.Text, err, want)
		}
	}
}

func TestLinesTakeTurnsAcrossRestartsWithAShortHistory(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\nc":                        "abcabcabc",
		"a\nb\na\nc":                     "abacabacab",
		"a\na\nb":                        "aabaabaab",
		"when go => a \nx\nwhen go => b": "ababab",
	} {
		config, turn, got := write(t, text), saying("go"), ""
		for range len(want) {
			reply, err := New(config).Answer(t.Context(), turn, nil)
			if err != nil {
				t.Fatal(err)
			}
			got += reply.Text
			turn.Earlier = append(turn.Earlier, adapters.Line{Own: true, Text: reply.Text}, adapters.Line{Text: "a"})
			turn.Earlier = turn.Earlier[max(0, len(turn.Earlier)-6):]
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestWaitDelaysTheReplyUnlessTheTurnEnds(t *testing.T) {
	agent := New(write(t, "[wait 1m] done"))
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		if got, err := agent.Answer(t.Context(), saying("go"), nil); got.Text != "done" || time.Since(start) != time.Minute {
			t.Errorf("got %q, %v after %v", got.Text, err, time.Since(start))
		}
		cause := errors.New("too slow")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, cause)
		defer cancel()
		if _, err := agent.Answer(ctx, saying("go"), nil); !errors.Is(err, cause) || time.Since(start) != 61*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestErrorsNameFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"ok\n\nwhen a -> b":    "script.txt:3: => is missing",
		"when => b":            "script.txt:1: nothing stands between",
		"# c\nwhen a =>":       "script.txt:2: the reply is missing",
		"[wait 5] a":           "script.txt:1: the pause is not understood",
		"[wait 5s":             "script.txt:1: the pause is not understood",
		"when other => a\n# b": "script.txt has no line for this message",
	} {
		if _, err := New(write(t, text)).Answer(t.Context(), saying("go"), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	_, err := New(Config{File: filepath.Join(t.TempDir(), "gone.txt")}).Answer(t.Context(), saying("go"), nil)
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "gone.txt") {
		t.Errorf("missing file: got %v", err)
	}
}

package fit

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"postern/adapters"
)

func history(n int) (lines []adapters.Line) {
	for i := range n {
		text := fmt.Sprintf("Message %d. %s", i, strings.Repeat("some words ", 15))
		lines = append(lines, adapters.Line{Author: "Ada", Text: text, Optional: true, Pastes: []string{text}})
	}
	return lines
}

func request(text, paste string) adapters.Line {
	return adapters.Line{Author: "Ada", Addressed: true, Text: text + "\n" + paste, Pastes: []string{paste}}
}

func TestHistoryGoesFirstThenPastesThenImages(t *testing.T) {
	asked := request("read this", "START "+strings.Repeat("a line of the log ", 200)+"END")
	asked.Files = []adapters.File{{Type: "image/png"}, {Type: "application/pdf"}}
	turn := adapters.Turn{Instructions: "Be brief.", Earlier: history(20), New: []adapters.Line{asked}}
	for room, want := range map[int64]string{
		4000: "",
		2400: "the 16 oldest messages",
		1800: "the 16 oldest messages and the middle of a long text",
		1250: "the 20 oldest messages and the middle of a long text",
		600:  "the 20 oldest messages and the middle of a long text and an image",
	} {
		got := To(room, turn)
		text := got.Turn.New[0].Text
		if got.Omitted() != want || !got.fits(room) || got.InRequest != (got.Clipped > 0) {
			t.Errorf("in %d tokens, %d remain without %q, want without %q", room, Tokens(got.Turn), got.Omitted(), want)
		}
		if !strings.HasPrefix(text, "read this\nSTART") || !strings.HasSuffix(text, "END") || strings.Contains(text, "left out") != got.InRequest {
			t.Errorf("in %d tokens, the request is %q", room, text)
		}
	}
}

func TestTheStartMovesInSteps(t *testing.T) {
	var starts []int
	for n := range 200 {
		starts = append(starts, To(3000, adapters.Turn{Earlier: history(n), New: []adapters.Line{request("go on", "")}}).Dropped)
	}
	// About 60 messages fit, and a step drops half of them.
	if steps := slices.Compact(starts); len(steps) < 4 || len(steps) > 7 {
		t.Errorf("200 turns began at the messages %v", steps)
	}
}

func TestWhatMustStayStaysAndTheRestFits(t *testing.T) {
	long := func(t *rapid.T) string {
		return strings.Repeat(rapid.StringOfN(rapid.RuneFrom([]rune("aB 1\né漢😀")), 1, 9, -1).Draw(t, "piece"), rapid.IntRange(0, 300).Draw(t, "times"))
	}
	rapid.Check(t, func(t *rapid.T) {
		typed := "<" + long(t) + ">"
		turn := adapters.Turn{Instructions: long(t), New: []adapters.Line{request(typed, "("+long(t)+")")}}
		for _, text := range rapid.SliceOfN(rapid.Custom(long), 0, 12).Draw(t, "history") {
			turn.Earlier = append(turn.Earlier, adapters.Line{Text: text, Optional: true, Pastes: []string{text}})
		}
		before := slices.Concat(turn.Earlier, turn.New)
		room := rapid.Int64Range(1, 12000).Draw(t, "room")
		got := To(room, turn)
		text := got.Turn.New[0].Text
		switch {
		case got.Turn.Instructions != turn.Instructions || !strings.HasPrefix(text, typed) || !utf8.ValidString(text):
			t.Fatalf("the instructions or the request were cut: %+v", got.Turn)
		case !got.fits(room) && Tokens(got.Turn) > Tokens(To(1, turn).Turn):
			t.Fatalf("%d tokens remain, though fewer could", Tokens(got.Turn))
		case Tokens(turn) <= room && got.Omitted() != "":
			t.Fatalf("%s left out of a prompt that fits", got.Omitted())
		case !reflect.DeepEqual(before, slices.Concat(turn.Earlier, turn.New)):
			t.Fatal("the turn itself changed, and a fallback needs it whole")
		}
	})
}

package remote

import (
	"errors"
	"testing"
	"time"
)

func TestReaderDropsCopiesAndNoticesGaps(t *testing.T) {
	var r reader
	for i, step := range []struct {
		part   part
		data   string
		frames int
		err    error
	}{
		{part{Writer: "a", Seq: 1, First: true}, `[{},`, 0, nil},
		{part{Writer: "a", Seq: 1, First: true}, `[{},`, 0, nil},
		{part{Writer: "a", Seq: 2, Last: true}, `{}]`, 2, nil},
		{part{Writer: "a", Seq: 2, Last: true}, `{}]`, 0, nil},
		{part{Writer: "a", Seq: 3, First: true}, `[{},`, 0, nil},
		{part{Writer: "b", Seq: 1, First: true, Last: true}, `[{}]`, 1, nil},            // The writer died in mid-batch.
		{part{Writer: "b", Seq: 3, Oldest: 2, First: true, Last: true}, `[{}]`, 0, nil}, // The second part will come again.
		{part{Writer: "b", Seq: 2, Oldest: 2, First: true, Last: true}, `[{}]`, 1, nil},
		{part{Writer: "b", Seq: 3, Oldest: 2, First: true, Last: true}, `[{}]`, 1, nil},
		{part{Writer: "b", Seq: 5, Oldest: 5, Last: true}, `{}]`, 0, errGap},
		{part{Writer: "b", Seq: 8, Oldest: 7, First: true, Last: true}, `[{}]`, 0, errGap},
		{part{Writer: "b", Seq: 7, Oldest: 7, First: true, Last: true}, `[{}]`, 1, nil},
		{part{Writer: "b", Seq: 9, Oldest: 9, First: true, Last: true}, `[{}]`, 1, errGap},
	} {
		if frames, err := r.add(step.part, []byte(step.data)); len(frames) != step.frames || !errors.Is(err, step.err) {
			t.Errorf("part %d gave %d frames and %v, want %d and %v", i, len(frames), err, step.frames, step.err)
		}
	}
}

func TestHistoryKeepsWhatIsUnreadAndWaitsLongerEachTime(t *testing.T) {
	var h history
	began := time.Now()
	for h.stored = 0; h.stored < 3; h.stored++ {
		h.parts = append(h.parts, keptPart{part: part{Seq: h.stored + 1}, written: began})
	}
	for _, step := range []struct {
		second, read, kept int
		overdue            bool
	}{
		{0, 1, 3, false},
		{11, 1, 3, true},
		{22, 1, 3, false},
		{32, 1, 3, true},
		{60, 2, 1, false},
		{71, 2, 1, true},
		{72, 3, 0, false},
		{999, 3, 0, false},
	} {
		overdue := h.confirm(int64(step.read), began.Add(time.Duration(step.second)*time.Second), time.Minute, 10*time.Second)
		if overdue != step.overdue || len(h.parts) != step.kept {
			t.Errorf("got %v with %d parts kept, want %+v", overdue, len(h.parts), step)
		}
	}
}

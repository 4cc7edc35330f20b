package remote

import (
	"errors"
	"testing"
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
		{part{Writer: "b", Seq: 1, First: true, Last: true}, `[{}]`, 1, nil}, // The writer died in mid-batch.
		{part{Writer: "b", Seq: 3, Last: true}, `{}]`, 0, errGap},
		{part{Writer: "b", Seq: 5, First: true, Last: true}, `[{}]`, 1, errGap},
	} {
		if frames, err := r.add(step.part, []byte(step.data)); len(frames) != step.frames || !errors.Is(err, step.err) {
			t.Errorf("part %d gave %d frames and %v, want %d and %v", i, len(frames), err, step.frames, step.err)
		}
	}
}

package pipeline

import (
	"slices"
	"testing"
)

func TestPipelineNodesAsPeopleTypeIt(t *testing.T) {
	for _, text := range []string{"gpu:4,laptop:1", "GPU:4, laptop", "gpu:4 laptop:1,"} {
		if got, err := parseMachines(text); err != nil || !slices.Equal(got, []machine{{"gpu", 4}, {"laptop", 1}}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"gpu:0", "gpu:101", "gpu=4", "gpu: 4", "gpu 4", ":4", "gpu:1,gpu:2", "a.b:1"} {
		if got, err := parseMachines(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

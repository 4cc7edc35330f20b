package council

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"postern/internal/work"
)

type postRecorder struct {
	work.Host
	said []string
}

func (m *postRecorder) Post(_ context.Context, r work.PostRequest) error {
	m.said = append(m.said, r.Text)
	return nil
}

func TestASlowMemberIsNamedWhileItIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		takes := map[string]time.Duration{"Cy": 20 * time.Second, "Di": 50 * time.Second, "Ed": time.Second}
		var m postRecorder
		err := inParallel(t.Context(), &m, "Round", []*Member{{Name: "Cy"}, {Name: "Di"}, {Name: "Ed"}}, func(_ context.Context, s *Member) error {
			time.Sleep(takes[s.Name])
			return nil
		})
		want := []string{
			"Round: Cy, Di, Ed",
			"Round: Cy, Di, Ed (still waiting for Cy, Di after 15s)",
			"Round: Cy, Di, Ed (still waiting for Di after 30s)",
			"Round: Cy, Di, Ed (ended after 50s)",
		}
		if err != nil || !slices.Equal(m.said, want) {
			t.Errorf("got %q, %v; want %q", m.said, err, want)
		}
	})
}

package council

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/store"
	"postern/profiles"
)

// newSandboxService returns the service of a sandbox, and a deliberation that is ready to be published.
func newSandboxService(t *testing.T) (*Service, *profiles.Profile, *Deliberation) {
	t.Helper()
	set, scratch := loadHome(t, "GITHUB_API_URL=http://127.0.0.1:1\nGITHUB_TOKEN=a-real-token\nCOUNCIL_GITHUB_REPO=octo/site"), t.TempDir()
	db, err := store.Open(t.Context(), filepath.Join(scratch, "postern.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	s := &Service{Settings: func() *profiles.Set { return set }, Store: db, SandboxDir: scratch}
	d := &Deliberation{ID: filepath.Base(filepath.Dir(scratch)), Question: "Shard?"}
	if err := s.begin(t.Context(), set.Get("council"), d); err != nil {
		t.Fatal(err)
	}
	return s, set.Get("council"), d
}

func (s *Service) scratchBranches(t *testing.T) []string {
	t.Helper()
	out, err := repo{filepath.Join(s.SandboxDir, "council.git"), []string{"PATH=" + os.Getenv("PATH")}}.git(t.Context(), "", "branch", "--list", branchPrefix+"*")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(out)
}

// The council's own checkout and its GitHub would both fail, if they were tried.
func TestTheSandboxPublishesToItsScratchRepositoryOnly(t *testing.T) {
	s, council, d := newSandboxService(t)
	if err := s.publish(t.Context(), council, d); err != nil || !d.Publication.Done {
		t.Fatalf("got %v, %v", d.Publication, err)
	}
	if got := s.scratchBranches(t); !slices.Equal(got, []string{d.Publication.Branch()}) {
		t.Errorf("the scratch remote has %v", got)
	}
}

func TestAPushThatLandedBeforeACrashIsNotMadeAgain(t *testing.T) {
	s, council, d := newSandboxService(t)
	for range 2 {
		d.Publication.Pushed, d.Publication.Done = false, false
		if err := s.save(t.Context(), d); err != nil {
			t.Fatal(err)
		}
		if err := s.publish(t.Context(), council, d); err != nil || !d.Publication.Done {
			t.Fatalf("got %v, %v", d.Publication, err)
		}
	}
	if got := s.scratchBranches(t); len(got) != 1 {
		t.Errorf("the remote has %v", got)
	}
}

func TestTheCommitHasTheDateOfTheQuestionAndNoSecret(t *testing.T) {
	s, council, d := newSandboxService(t)
	d.Began, d.Briefs = time.Unix(1e9, 0), []Brief{{"a-real-token.md", "It is a-real-token."}}
	if err := s.publish(t.Context(), council, d); err != nil {
		t.Fatal(err)
	}
	checkout, _ := s.repoOf(council)
	got, err := checkout.git(t.Context(), "", "show", "--format=%at %ct", d.Publication.Commit)
	if err != nil || !strings.HasPrefix(got, "1000000000 1000000000") || !strings.Contains(got, "It is") || strings.Contains(got, "a-real-token") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPruningForgetsADeliberation(t *testing.T) {
	s, _, d := newSandboxService(t)
	s.Core = &fakeCore{}
	for _, days := range []int{-1, 1} {
		if err := s.Prune(t.Context(), d.Began.AddDate(0, 0, days)); err != nil {
			t.Fatal(err)
		}
		if _, err := s.find(t.Context(), d.ID); (err == nil) != (days < 0) {
			t.Errorf("after pruning up to day %d: %v", days, err)
		}
	}
}

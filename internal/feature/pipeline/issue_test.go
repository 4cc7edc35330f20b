package pipeline

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// The reporter lists the runs that are due a step, and then reads each. A run can be skipped in between.
func TestARunThatWasSkippedAfterItWasListedLeavesItsIssueAlone(t *testing.T) {
	for name, test := range map[string]struct {
		row     string
		reports bool
	}{
		"about to be skipped": {"claim = 5, state = 'queued', ended = 0", false},
		"skipped":             {"claim = 5, state = 'skipped', ended = 1", false},
		"halted in its claim": {"claim = 1, state = 'halted', ended = 1", true},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Bool
			hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				asked.Store(true)
				w.WriteHeader(http.StatusNotFound)
			}))
			defer hub.Close()
			s := newStubbed(t, strings.Replace(pipelineEnv, "http://127.0.0.1:1", hub.URL, 1)+"GITHUB_TOKEN=a-github-token\n")
			s.exec(`INSERT INTO runs (turn, asked, profile, asker, repo, issue, title, labelled, created, thread, task, brief)
				VALUES ('a', 1, 'pipeline', 'writer', 'o/r', 1, '', 1, 1, '{"id": "2"}', '', '')`)
			s.exec("UPDATE runs SET " + test.row)

			err := (&reporter{Pipeline: s.Pipeline}).reportRun(t.Context(), 1)
			if err != nil || asked.Load() != test.reports {
				t.Errorf("GitHub was asked: %t, want %t; error: %v", asked.Load(), test.reports, err)
			}
		})
	}
}

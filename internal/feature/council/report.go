package council

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"postern/internal/rpc"
	"postern/profiles"
)

// A Report is what `postern deliberate` prints.
type Report struct {
	ID        string    `json:"id"`
	Synthesis string    `json:"synthesis"`
	Reviewed  bool      `json:"reviewed"`
	Verdict   string    `json:"verdict"`
	Answered  int       `json:"critics_answered"`
	Critics   int       `json:"critics"`
	Failures  []Failure `json:"failures"`

	Branch      string `json:"branch,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`
	Published   string `json:"published"` // Where the transcript is, or why it is not there.
	Transcript  string `json:"transcript"`

	Repos []string `json:"repos,omitempty"` // Where it may be built.
	// Auto means that COUNCIL_HANDOFF wants it built now, in the one repository.
	Auto bool `json:"-"`
}

// A Failure is a member that did not answer.
type Failure struct {
	Member string `json:"member"`
	Role   Role   `json:"role"`
	Cause  string `json:"cause"`
}

// String returns the synthesis over its verdict, so that no copy is without one.
func (r Report) String() string { return strings.TrimSpace(r.Synthesis+"\n\n"+r.Verdict) + "\n" }

func (t *Terminal) reportOn(ctx context.Context, council *profiles.Profile, d *Deliberation) (Report, error) {
	sure, err := t.choose(ctx, council, d)
	auto := keyHandOff.Get(council.Settings) == handOffAuto
	if auto && d.Reviewed() && len(d.Offers) == 0 {
		fmt.Fprintln(t.Progress, noPipeline)
	}
	r := Report{
		ID: d.ID, Synthesis: d.Synthesis(), Reviewed: d.Reviewed(), Verdict: d.Verdict(), Failures: []Failure{},
		Branch: d.Publication.Branch(), PullRequest: d.Publication.URL, Published: d.Publication.String(),
		Transcript: string(d.transcript(t.Settings()).Data), Auto: auto && sure,
	}
	r.Answered, r.Critics = d.Critics()
	for _, seat := range d.seats((*Seat).failed) {
		r.Failures = append(r.Failures, Failure{seat.Name, seat.Role, seat.Failure})
	}
	for _, target := range d.Offers {
		r.Repos = append(r.Repos, target.Repo)
	}
	return r, err
}

// A BuildOrder hands a stored synthesis off from the command line.
type BuildOrder struct{ ID, Repo string }

// OrderBuild is answered by Service.Build.
const OrderBuild rpc.Method[BuildOrder, string] = "council.build"

// Build queues the run, and says so.
func (s *Service) Build(ctx context.Context, order BuildOrder) (string, error) {
	d, err := s.Find(ctx, order.ID)
	if err != nil {
		return "", err
	}
	targets := s.Targets(s.Settings())
	i := slices.IndexFunc(targets, func(t Target) bool { return strings.EqualFold(t.Repo, order.Repo) })
	if i < 0 {
		return "", errNoTarget(order.Repo)
	}
	summary, _, err := s.build(ctx, d, targets[i], commandLine)
	return summary, err
}

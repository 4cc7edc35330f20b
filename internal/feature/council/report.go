package council

import (
	"strings"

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

func (d *Deliberation) report(set *profiles.Set) *Report {
	r := &Report{
		ID: d.ID, Synthesis: d.Synthesis(), Reviewed: d.Reviewed(), Verdict: d.Verdict(), Failures: []Failure{},
		Branch: d.Publication.Branch(), PullRequest: d.Publication.URL, Published: d.Publication.String(),
		Transcript: string(d.transcript(set).Data),
	}
	r.Answered, r.Critics = d.Critics()
	for _, member := range d.membersWhere((*Member).failed) {
		r.Failures = append(r.Failures, Failure{member.Name, member.Role, member.Failure})
	}
	for _, target := range d.Offers {
		r.Repos = append(r.Repos, target.Repo)
	}
	return r
}

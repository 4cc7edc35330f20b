package harness

import (
	"fmt"
	"strings"
	"time"
)

// The job that WriteJob writes.
const (
	JobName = "stella/price-check"
	JobFile = "profiles/stella/jobs/price-check.md"
)

// WriteJob writes Stella's job, with these lines as its header.
func (r *Rig) WriteJob(header ...string) {
	r.t.Helper()
	r.Write(JobFile, "---\n"+strings.Join(header, "\n")+"\n---\nCheck the prices.\n")
}

// AwaitJobRuns waits until at least n runs of jobs are in a state.
func (r *Rig) AwaitJobRuns(state string, n int) {
	r.t.Helper()
	r.Until(fmt.Sprintf("%d runs to be %s", n, state), func() bool { return r.Count("job_runs WHERE state = '"+state+"'") >= n })
}

// RewindJobs makes it as if Postern, which is stopped, had last looked at its jobs a while ago.
func (r *Rig) RewindJobs(by time.Duration) {
	r.t.Helper()
	r.Exec("UPDATE job_places SET since = since - ?1, handled = handled - ?1", by.Milliseconds())
}

package jobs

import (
	"context"
	"slices"

	"postern/internal/feature/jobs/db"
	"postern/internal/work"
)

const (
	// scriptBegun is the stored Detail of an unfinished run, from the start of its script.
	scriptBegun = "its script has begun"
	// rerunVariable tells a script that it has been started before, in the same run.
	rerunVariable = "POSTERN_RERUN=1"
)

// storeScriptBegun lets the next process know, should this one stop, that the script may have acted.
func (e *execution) storeScriptBegun(ctx context.Context) error {
	r := e.run
	r.Detail = scriptBegun
	return e.tables.Write(ctx, func(q *db.Queries) error { return r.put(ctx, q) })
}

func (e *execution) rerunWarning() string {
	return "Postern restarted during the job " + e.run.Job + ", so its script starts over. Anything that the script did before may have taken effect."
}

// announceRerun warns in the job's channels, or else in the home channel.
func (e *execution) announceRerun(ctx context.Context) {
	e.Log.Warn("a job's script starts over after a restart", "job", e.run.Job)
	targets := slices.DeleteFunc(slices.Clone(e.job.deliver), work.Target.IsMail)
	if len(targets) == 0 {
		targets = []work.Target{work.HomeChannel}
	}
	for _, to := range e.openTargets(ctx, e.profile.ID, targets) {
		_ = e.Delivery.Announce(ctx, e.profile.ID, to, e.run.key()+" rerun", "", []string{e.rerunWarning()}) // The log has the warning too.
	}
}

package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"postern/internal/feature/jobs/db"
	"postern/internal/work"
)

// personAsked is the stored Detail of an unfinished run, from its first wait for an answer.
const personAsked = "it has asked a person"

var errDueAgain = errors.New("a question has had no answer, and the job is due again")

// awaitChain waits for the end of the run's chain. That includes the wait for a person's answer,
// but only until the job's next slot, so that an unanswered question cannot suspend the job.
func (e *execution) awaitChain(ctx context.Context) (work.Outcome, error) {
	for {
		outcome, err := e.Core.AwaitChain(ctx, e.turn())
		if e.run.asked && outcome.Reply == e.run.askedWith {
			outcome.Unanswered = cmp.Or(outcome.Unanswered, "a question led to no further reply")
		}
		if err != nil || !outcome.Asking || e.job.here { // The gateway posts all of a reminder's replies.
			return outcome, err
		}
		if err := e.storeAsked(ctx, outcome.Reply); err != nil {
			return outcome, err
		}
		if err := e.awaitAnswers(ctx); errors.Is(err, errDueAgain) {
			outcome.Unanswered = err.Error()
			return outcome, nil
		} else if err != nil {
			return outcome, err
		}
	}
}

// storeAsked stores the profile's last reply before the wait for an answer, so that
// the run can tell, even after a restart, whether the answer led to a new reply.
func (e *execution) storeAsked(ctx context.Context, reply string) error {
	e.run.asked, e.run.askedWith = true, reply
	r := e.run
	r.Detail, r.Output = personAsked, reply
	return e.tables.Write(ctx, func(q *db.Queries) error { return r.put(ctx, q) })
}

// awaitAnswers returns errDueAgain if the job's next slot comes before the answers.
func (e *execution) awaitAnswers(ctx context.Context) error {
	if slot := e.nextSlot(e.run.Job); !slot.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, slot, errDueAgain)
		defer cancel()
	}
	if err := e.Core.AwaitAnswers(ctx, e.run.chain()); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// nextSlot is next for a caller that does not hold s.mu.
func (s *Scheduler) nextSlot(name string) (slot time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f := s.files[name]; f != nil && !s.inSandbox() {
		slot = s.next(name, f)
	}
	return slot
}

package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"postern/internal/record"
)

var errInterruptedTwice = errors.New("Postern stopped twice during this turn, so it is not run a third time; ask again") //nolint:staticcheck // A name, so capitalised.

var errReplyLost = errors.New("the stored copy of its reply was damaged; ask again")

// recoverState takes up what the last process left. A turn that it was running
// runs again, if its executor agrees.
func (s *scheduler) recoverState(ctx context.Context) error {
	unfinished, err := s.store.Unfinished(ctx)
	if err != nil {
		return err
	}
	hasLastPart, stored := make(map[string]bool), slices.Clone(unfinished.Turns)
	for _, p := range unfinished.Posts {
		hasLastPart[p.Turn] = hasLastPart[p.Turn] || p.Last
	}
	for i, t := range stored {
		if t.State == record.Running {
			unfinished.Turns[i].State = record.Waiting // In memory only, and in its old place in line.
		}
	}
	s.apply(unfinished, time.Time{})

	c := s.newChange()
	for _, t := range stored {
		if t.State == record.Posting && !hasLastPart[t.ID] {
			c.fail(t, errReplyLost)
		}
		if t.State == record.Waiting && t.ByPerson() && c.profile(t.Profile).FollowUpMode != "" {
			s.queue.setMidTurn(t.ID, midTurnQueued) // It may have a notice to withdraw.
		}
		if t.State != record.Running || awaitsPermit(t) {
			continue
		}
		c.withdrawOldStall(t)
		if err := s.panics.Catch("turn", func() error { return s.executorFor(c.view, t).interrupted(t) }); err != nil {
			c.fail(t, err)
		} else {
			s.log.Info("an interrupted turn will run again", "profile", t.Profile, "turn", t.ID)
		}
	}
	for _, h := range unfinished.Halts {
		s.log.Warn("a HALT is in force", "scope", h.Label, "by", h.By)
	}
	c.essential = true
	return c.commit(ctx)
}

// onceMore is the restart rule for a turn that starts over: a second
// interruption suggests that the turn itself is the cause.
func onceMore(t record.Turn) error {
	if t.Attempts > 1 {
		return errInterruptedTwice
	}
	return nil
}

// notifyOfRerun tells people that an agent begins a turn for the second time. The prompt tells the agent.
func (c *change) notifyOfRerun(t record.Turn) {
	c.notifyOf(t, "🔁 Postern restarted while "+c.bold(t.Profile)+" was working, so this turn runs again. What it did before may have taken effect.")
}

// reap kills what a dead process left running for a turn.
func (k *core) reap(agents Agents, profile, turn string) {
	if err := agents.Reap(turn); err != nil {
		k.log.Warn("cannot kill what is left of an interrupted turn", "profile", profile, "turn", turn, "err", err)
	}
}

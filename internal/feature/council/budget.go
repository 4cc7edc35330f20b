package council

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/breaker"
	"postern/internal/work"
	"postern/profiles"
)

// reserve spends the budgets for every answer that is still to come, so that no deliberation
// runs out halfway. A member that may not be asked has failed. If that is for want
// of budget, and leaves no hope of a reviewed result, nobody is asked.
func (s *Service) reserve(ctx context.Context, h work.Host, d *Deliberation) error {
	set, failures := s.Settings(), map[string]string{} // By profile.
	for {
		var calls []*profiles.Profile
		for _, m := range d.membersWhere(func(m *Member) bool { return !m.settled() && failures[m.Profile] == "" }) {
			if p := set.Get(m.Profile); p != nil {
				calls = append(calls, p)
			}
		}
		if len(calls) == 0 {
			break
		}
		err := h.Reserve(ctx, calls)
		if err == nil {
			break
		}
		refused, ok := errors.AsType[*work.RefusedError](err)
		if !ok {
			return err
		}
		failures[refused.Profile] = set.Redactor().Line(refused.Error())
		if refused.Rule != "" && (refused.Rule != breaker.Hourly || !d.canDoWithout(failures)) {
			return fmt.Errorf("no member was asked, since there is no room for %d answers: %w", len(calls), refused)
		}
	}
	if ctx.Err() != nil { // A halt of everything is no failure of each member.
		return context.Cause(ctx)
	}
	for _, m := range d.membersWhere(func(m *Member) bool { return !m.settled() }) {
		m.Failure = failures[m.Profile]
	}
	return s.save(ctx, d)
}

// canDoWithout reports whether the result can still be reviewed if some profiles answer no more.
func (d *Deliberation) canDoWithout(failures map[string]string) bool {
	lost := d.membersWhere(func(m *Member) bool { return m.failed() || m.Answer == "" && failures[m.Profile] != "" })
	_, critics := d.Critics()
	return critics-len(lost) >= d.Quorum && !slices.ContainsFunc(lost, func(m *Member) bool { return m.Role != Critic })
}

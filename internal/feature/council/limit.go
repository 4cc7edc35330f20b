package council

import (
	"errors"

	"postern/internal/work"
)

// pausesFor reports whether a member's failure is a limit on spending that the deliberation must wait
// at, and if so notes it. It does without a critic that has met a limit of its own, if a quorum is left.
func (r *roundRunner) pausesFor(cause error, member *Member) bool {
	limit, ok := errors.AsType[*work.LimitError](cause)
	if !ok {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	own := limit.Rule == work.DailyCost || limit.Rule == work.DailyTokens
	if own && r.canDoWithout(map[string]string{member.Profile: limit.Error()}) {
		return false
	}
	r.limit = limit
	return true
}

package gateway

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"postern/internal/chat"
)

// blockedFor is how long an agent counts as blocked after its command last asked
// about the work that it waits for. A command asks several times a second.
const blockedFor = 2 * time.Second

var errGaveWay = errors.New("its idle process was ended to stay within POSTERN_MAX_RUNNING")

// A permit is a lease's share of POSTERN_MAX_RUNNING. It is held from before the
// process starts until the process has gone.
type permit struct {
	lease   *lease
	actor   chat.Actor // Who asked for it.
	person  bool
	asked   chat.ID       // When, for its place in line.
	granted chan struct{} // Closed once the process may start.
	queued  chan struct{} // Has a value once it must wait for more than an idle process to end.

	// permits.mu guards the rest.
	idle    bool
	blocked time.Time // When its process was last seen waiting for other work.
}

// leaving reports whether the process is on its way out, with no turn to finish first.
func (p *permit) leaving() bool { return p.idle && p.lease.ctx.Err() != nil }

// permits keeps the agents' processes within POSTERN_MAX_RUNNING. Any goroutine may use it.
type permits struct {
	mu      sync.Mutex
	limit   int                  // Zero for none.
	held    []*permit            // The idle ones are in the order in which they became idle.
	line    []*permit            // People first, then oldest first.
	awaited map[string]time.Time // The turns and chains that blocked agents wait for, and when they last did.
}

// update makes a change, and then grants and revokes what follows from it.
func (ps *permits) update(change func()) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	change()
	for len(ps.line) > 0 && (ps.limit == 0 || len(ps.held) < ps.limit) {
		ps.grant(0)
	}
	if ps.limit == 0 {
		return
	}
	ps.breakDeadlock()
	room := min(max(ps.makeRoom(), 0), len(ps.line))
	for _, p := range ps.line[room:] {
		select {
		case p.queued <- struct{}{}:
		default:
		}
	}
}

func (ps *permits) grant(i int) {
	close(ps.line[i].granted)
	ps.held = append(ps.held, ps.line[i])
	ps.line = slices.Delete(ps.line, i, i+1)
}

// breakDeadlock allows one process past the limit if all that hold a permit are
// blocked, and it does the work that one of them waits for.
func (ps *permits) breakDeadlock() {
	maps.DeleteFunc(ps.awaited, func(_ string, at time.Time) bool { return time.Since(at) > blockedFor })
	if slices.ContainsFunc(ps.held, func(p *permit) bool { return p.idle || time.Since(p.blocked) > blockedFor }) {
		return
	}
	isAwaited := func(id string) bool { return !ps.awaited[id].IsZero() }
	if i := slices.IndexFunc(ps.line, func(p *permit) bool { return isAwaited(p.actor.Turn) || isAwaited(p.actor.Chain) }); i >= 0 {
		ps.grant(i)
	}
}

// makeRoom revokes as many idle processes as the line needs, longest idle first.
// It returns how many permits will be free once they have gone.
func (ps *permits) makeRoom() int {
	room := ps.limit
	for _, p := range ps.held {
		if !p.leaving() {
			room--
		}
	}
	for _, p := range ps.held {
		if room < len(ps.line) && p.idle && !p.leaving() {
			p.lease.revoke(errGaveWay)
			room++
		}
	}
	return room
}

func (ps *permits) setLimit(limit int) { ps.update(func() { ps.limit = limit }) }

// request puts a permit in line, and grants it if there is room.
func (ps *permits) request(p *permit) {
	rank := map[bool]int{true: 0, false: 1}
	ps.update(func() {
		ps.line = append(ps.line, p)
		slices.SortStableFunc(ps.line, func(a, b *permit) int {
			return cmp.Or(cmp.Compare(rank[a.person], rank[b.person]), cmp.Compare(a.asked, b.asked))
		})
	})
}

// release gives up a permit, or its place in line.
func (ps *permits) release(p *permit) {
	ps.update(func() { ps.held, ps.line = withoutPermit(ps.held, p), withoutPermit(ps.line, p) })
}

// setIdle lets a permit's process give way to others.
func (ps *permits) setIdle(p *permit) {
	ps.update(func() {
		if slices.Contains(ps.held, p) {
			p.idle, ps.held = true, append(withoutPermit(ps.held, p), p)
		}
	})
}

// claim undoes setIdle, and reports false if that comes too late.
func (ps *permits) claim(p *permit) (ok bool) {
	ps.update(func() {
		if ok = p.lease.ctx.Err() == nil; ok {
			p.idle = false
		}
	})
	return ok
}

// noteBlocked notes that the processes of some leases wait for some turns and chains.
func (ps *permits) noteBlocked(blocked []*lease, awaited []string) {
	ps.update(func() {
		for _, p := range ps.held {
			if slices.Contains(blocked, p.lease) {
				p.blocked = time.Now()
			}
		}
		for _, id := range awaited {
			ps.awaited[id] = time.Now()
		}
	})
}

func withoutPermit(list []*permit, p *permit) []*permit {
	return slices.DeleteFunc(list, func(other *permit) bool { return other == p })
}

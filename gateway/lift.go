package gateway

import (
	"cmp"
	"slices"

	"postern/gateway/internal/admit"
	"postern/internal/chat"
	"postern/internal/record"
)

// lifts are the latest resumes, oldest first. With them, HALT, RESUME and the messages
// that they cover have the same effect in whichever order their channels are read.
type lifts []record.Lift

// with returns a copy that has more lifts.
func (all lifts) with(more []record.Lift) lifts {
	all = slices.Concat(all, more)
	slices.SortFunc(all, func(a, b record.Lift) int { return cmp.Compare(a.Resumed, b.Resumed) })
	return all[max(len(all)-record.MaxLifts, 0):]
}

// endOf returns the first RESUME that lifts a halt given at some time, or zero.
func (all lifts) endOf(halted record.Scope, at chat.ID) chat.ID {
	for _, l := range all {
		if l.Halted == 0 && l.Resumed >= at && l.Lifts(halted) {
			return l.Resumed
		}
	}
	return 0
}

// since returns the halts that were lifted after a message was written.
func (all lifts) since(message chat.ID) (halts []record.Halt) {
	for i := len(all) - 1; i >= 0 && all[i].Resumed > message; i-- {
		if l := all[i]; l.Halted != 0 {
			halts = append(halts, record.Halt{Scope: l.Scope, At: l.Halted})
		}
	}
	return halts
}

// rememberResume adds the lifts of a RESUME of some scopes, which ended some halts.
func (c *change) rememberResume(scopes, ended []record.Halt, at chat.ID) {
	if at == admit.Now {
		// This machine's clock may be ahead, and a lift that is dated too late would void a later HALT.
		at = c.core.gate.lastHeard()
		for _, gap := range c.core.reading.Load().gaps {
			at = max(at, gap.Until)
		}
	}
	for _, s := range scopes {
		c.Lifts = append(c.Lifts, record.Lift{Scope: s.Scope, Resumed: at})
	}
	for _, h := range ended {
		c.Lifts = append(c.Lifts, record.Lift{Scope: h.Scope, Halted: h.At, Resumed: at})
	}
}

// skipLifted takes the halts of a HALT that is read late, and returns those that no RESUME has followed.
// Each of the others leaves no halt, but ends the turns that were asked for before its RESUME.
func (c *change) skipLifted(halts []record.Halt) (left []record.Halt) {
	for _, h := range halts {
		resumed := c.core.reading.Load().lifts.endOf(h.Scope, h.At)
		if resumed == 0 {
			left = append(left, h)
			continue
		}
		c.Lifts = append(c.Lifts, record.Lift{Scope: h.Scope, Halted: h.At, Resumed: resumed})
		c.endTurns(func(t record.Turn) bool { return t.Message < resumed && h.CoversTurn(t) }, record.Halted, "halted by "+h.By)
	}
	return left
}

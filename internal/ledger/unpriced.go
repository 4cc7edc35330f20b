package ledger

import (
	"fmt"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/work"
	"postern/profiles"
)

// An unpricedRoute has used a model and shown no cost for it, which no dollar limit can bound.
type unpricedRoute struct {
	settings *profiles.Profile // As they were then. Any reload gives the route another chance.
	usage    cost.Usage
}

// notePrice remembers a route whose finished work has no cost. The caller holds l.mu.
func (l *Ledger) notePrice(c work.Charge, r row) {
	switch {
	case !c.Final || r.source != cost.Unknown:
	case r.usage.Estimated: // The report that was cut off may have had a cost.
	case c.Route.Metered && r.usage.IsZero(): // The meter could not read this one answer.
	case c.Route.Metered && r.kind == chat.ProbeWork: // The probes of `postern doctor` bypass the meter, which would have learned the model's name.
	default:
		l.unpriced[r.route] = unpricedRoute{c.Route, r.usage}
	}
}

// checkPriced returns why a dollar limit cannot bound a route, or nil.
func (l *Ledger) checkPriced(route string, limit work.Limit) error {
	l.mu.Lock()
	u := l.unpriced[route]
	l.mu.Unlock()
	if u.settings == nil || u.settings != l.settings().Get(route) {
		return nil
	}
	why := "its agent reports neither tokens nor a cost; set AGENT_METER=true, or AGENT_PRICE=free if it calls no paid model"
	if !u.usage.IsZero() {
		model := "its model"
		if u.usage.Model != "" {
			model += " " + u.usage.Model
		}
		why = model + " has no known price; set AGENT_PRICE=input=3, cached=0.3, output=15 with its dollars for a million tokens, or AGENT_PRICE=free"
	}
	return fmt.Errorf("%s cannot limit %s, since %s", work.LimitKeys[limit.Rule], u.settings.Name, why)
}

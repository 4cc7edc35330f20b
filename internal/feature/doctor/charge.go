package doctor

import (
	"context"
	"sync"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/route"
	"postern/internal/rpc"
	"postern/internal/work"
	"postern/profiles"
)

// recordCharges has the home's gateway, which alone may write the ledger, add what the prompts have used.
const recordCharges rpc.Method[[]charge, struct{}] = "doctor.charges"

type charge struct {
	ID, Route string
	Usage     cost.Usage
}

// Charges is the route.Ledger of the doctor's own routes. It only collects.
type Charges struct {
	mu  sync.Mutex
	all []charge
}

// Record implements route.Ledger.
func (c *Charges) Record(_ context.Context, latest work.Charge) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if latest.Final {
		c.all = append(c.all, charge{latest.ID, latest.Route.ID, latest.Usage})
	}
}

// Exhausted implements route.Ledger. No limit keeps an operator from trying an agent.
func (*Charges) Exhausted(string) error { return nil }

// ServeCharges takes the doctor's charges on server, and puts them in the ledger.
func ServeCharges(server rpc.Server, settings func() *profiles.Set, ledger route.Ledger) {
	recordCharges.Serve(server, func(ctx context.Context, charges []charge) (none struct{}, _ error) {
		for _, c := range charges {
			p := settings().Get(c.Route)
			if p == nil { // It loads for the command, and not for the gateway.
				p = &profiles.Profile{ID: c.Route}
			}
			ledger.Record(ctx, work.Charge{ID: c.ID, Actor: chat.Actor{Profile: p.ID, Kind: chat.ProbeWork}, Route: p, Usage: c.Usage, Final: true})
		}
		return none, nil
	})
}

// reportCharges passes on what the prompts have used, once they have all ended.
func (e *examination) reportCharges(ctx context.Context) (found Findings) {
	if e.Charges == nil || len(e.Charges.all) == 0 || e.askErr != nil { // That error is a finding already.
		return nil
	}
	err := e.Query(ctx, func(gateway rpc.Caller) error {
		_, err := recordCharges.Call(ctx, gateway, e.Charges.all)
		return err
	})
	if err != nil {
		found.warn("what these prompts cost is not in the ledger: %v", err)
	}
	return found
}

package digest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"postern/internal/control"
	"postern/internal/cost"
	"postern/internal/ledger"
)

// dearChains is how many of the dearest chains a digest names.
const dearChains = 3

// A Report is one digest. Its texts hold no secrets.
type Report struct {
	TotalUSD float64   `json:"total_usd"` // Of the costs that are known.
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until"`
	// Waiting is as things stand now, and ends with the items that have failed in the period.
	Waiting  []control.Wait     `json:"waiting"`
	Agents   []control.Activity `json:"agents"`
	Jobs     []control.Item     `json:"jobs"`
	Runs     []control.Item     `json:"runs"`
	Councils []control.Item     `json:"councils"`
	Cost     Costs              `json:"cost"`
}

// Costs are what was spent in a digest's period, dearest first. A turn that is
// not metered and outlasts a digest may have its earlier cost in the next digest too.
type Costs struct {
	Total    cost.Figures `json:"total"`
	Profiles []Share      `json:"profiles"`
	Chains   []Share      `json:"chains"`
}

// A Share is what one profile or chain has spent.
type Share struct {
	ID    string   `json:"id"`
	Names []string `json:"names"` // Of the profile, or of the chain's profiles.
	cost.Figures
	control.Origin // A chain's, while it is retained.
}

// The kinds of Wait that are failed items.
const (
	jobWait     control.WaitKind = "job"
	runWait     control.WaitKind = "run"
	councilWait control.WaitKind = "council"
)

func (s *Service) report(ctx context.Context, since, until time.Time) (r Report, err error) {
	r.Since, r.Until = since.In(until.Location()), until
	if r.Waiting, err = s.Control.Waits(ctx); err != nil {
		return r, fmt.Errorf("find what waits: %w", err)
	}
	if r.Agents, err = s.Control.Activities(ctx, since, until); err != nil {
		return r, fmt.Errorf("read the turns: %w", err)
	}
	if r.Runs, err = s.items(ctx, &r, runWait, s.Runs); err != nil {
		return r, err
	}
	if r.Jobs, err = s.items(ctx, &r, jobWait, s.Jobs); err != nil {
		return r, err
	}
	if r.Councils, err = s.items(ctx, &r, councilWait, s.Councils); err != nil {
		return r, err
	}
	r.Cost, err = s.costs(ctx, since, until)
	r.TotalUSD = r.Cost.Total.Total().Cost.Dollars()
	return r, err
}

// items returns a feature's items in r's period, and adds those that have failed to what waits.
func (s *Service) items(ctx context.Context, r *Report, kind control.WaitKind, history control.History) ([]control.Item, error) {
	items, err := history(ctx, r.Since, r.Until)
	if err != nil {
		return nil, fmt.Errorf("list the %ss: %w", kind, err)
	}
	redact := s.Settings().Redactor().Line
	for i := range items {
		item := &items[i]
		item.Name, item.Text, item.Detail = redact(item.Name), redact(item.Text), redact(item.Detail)
		for j, fact := range item.Facts {
			item.Facts[j] = redact(fact)
		}
		if item.Failed {
			r.Waiting = append(r.Waiting, control.Wait{Kind: kind, Text: describeFailure(kind, *item), Link: item.Link})
		}
	}
	return append([]control.Item{}, items...), nil
}

func (s *Service) costs(ctx context.Context, since, until time.Time) (Costs, error) {
	profiles, err := s.Ledger.Groups(ctx, ledger.ByProfile, since, until)
	if err != nil {
		return Costs{}, err
	}
	c := Costs{Total: ledger.Merge(profiles).Figures(), Profiles: []Share{}, Chains: []Share{}}
	for _, g := range profiles {
		c.Profiles = append(c.Profiles, s.shareOf(g))
	}
	chains, err := s.Ledger.Groups(ctx, ledger.ByChain, since, until)
	chains = slices.DeleteFunc(chains, func(g ledger.Group) bool { return g.Name == "" || g.Cost == 0 })
	for _, g := range chains[:min(len(chains), dearChains)] {
		share := s.shareOf(g)
		if share.Origin, err = s.Control.Origin(ctx, g.Name); err != nil {
			break
		}
		c.Chains = append(c.Chains, share)
	}
	return c, err
}

func (s *Service) shareOf(g ledger.Group) Share {
	share := Share{ID: g.Name, Figures: g.Figures()}
	for _, id := range g.Profiles {
		share.Names = append(share.Names, control.NameOf(s.Settings(), id))
	}
	return share
}

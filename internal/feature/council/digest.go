package council

import (
	"cmp"
	"context"
	"errors"
	"time"

	"postern/internal/control"
	"postern/internal/feature/council/db"
	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/store/column"
)

// History describes to the digest the deliberations that last changed in a period, newest first.
func (s *Service) History(ctx context.Context, since, until time.Time) (items []control.Item, _ error) {
	rows, err := store.Read(ctx, s.tables(), func(q *db.Queries) ([]db.UpdatedSinceRow, error) { return q.UpdatedSince(ctx, column.MillisOf(since)) })
	for _, row := range rows {
		if !row.Updated.Time().Before(until) {
			continue
		}
		item, err := s.ItemOfTurn(ctx, row.ID)
		if _, damaged := errors.AsType[*record.DamagedError](err); damaged {
			item = control.Item{Name: "Deliberation " + row.ID, State: "damaged", Failed: true}
		} else if err != nil {
			return nil, err
		}
		item.Time = row.Updated.Time()
		items = append(items, item)
	}
	return items, err
}

// ItemOfTurn describes the deliberation that a turn has begun, or returns record.ErrNotFound.
func (s *Service) ItemOfTurn(ctx context.Context, id string) (control.Item, error) {
	d, err := s.load(ctx, id)
	if err != nil {
		return control.Item{}, err
	}
	item := control.Item{
		Name: control.NameOf(s.Settings(), d.Council), Text: d.Title, Facts: []string{"asked by " + d.Asker},
		State: "concluded", Link: cmp.Or(d.Thread, d.Channel).Link(0), Turn: d.ID,
	}
	if d.Members[len(d.Members)-1].Answer != "" {
		return item, nil
	}
	turn := d.turn()
	outcome, err := s.Core.Outcome(ctx, turn)
	if item.State = string(outcome.State); !outcome.State.Open() && outcome.State != record.Halted && outcome.State != record.Stopped {
		item.State, item.Failed, item.Detail = "failed", true, outcome.Detail
		item.Remedy.Buttons = []control.Button{{Label: "Ask again", Press: control.Press{Name: control.RetryButton, Arg: d.ID}}}
		for _, m := range d.Members {
			if item.Detail == "" && m.Failure != "" {
				item.Detail = m.Name + ": " + m.Failure
			}
		}
	}
	return item, err
}

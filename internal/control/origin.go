package control

import (
	"cmp"
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/record"
)

// An Origin says who started a chain, and where.
type Origin struct {
	Starter string  `json:"started_by,omitempty"`
	Channel chat.ID `json:"channel,omitempty"`
	Link    string  `json:"link,omitempty"`
}

// Origin returns the zero Origin for a chain that retention has deleted.
func (s *Service) Origin(ctx context.Context, id string) (Origin, error) {
	chain, err := record.OrZero(s.Store.Chain(ctx, id))
	if err = unlessDamaged(err); err != nil || chain.ID == "" {
		return Origin{}, err
	}
	o := Origin{Starter: s.Settings().Redactor().Line(chain.Starter.Name)}
	if chain.Starter.Kind == chat.Job {
		o.Starter = "job " + o.Starter
	}
	if chain.Origin == 0 {
		return o, nil
	}
	turns, err := s.Store.TurnsOf(ctx, chain.Origin)
	if len(turns) > 0 {
		o.Channel, o.Link = turns[0].Source().ID, LinkTo(turns[0])
	}
	return o, unlessDamaged(err)
}

// LinkTo returns the address of what woke a turn or, if that is no message in its channel, of its reply or its channel.
func LinkTo(t record.Turn) string {
	if t.Kind() != record.AgentTurn || t.By.Kind == chat.Job || t.By.Kind == chat.Event || t.Message == t.Channel.ID && !t.OpensThread {
		return t.Channel.Link(t.Posted)
	}
	return t.Source().Link(cmp.Or(t.Message, t.Posted))
}

// unlessDamaged drops the error of a damaged row, which a report shows as it would be after its repair.
func unlessDamaged(err error) error {
	if _, damaged := errors.AsType[*record.DamagedError](err); damaged {
		return nil
	}
	return err
}

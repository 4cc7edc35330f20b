package council

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"postern/adapters"
	"postern/internal/markdown"
	"postern/internal/secret"
	"postern/internal/work"
	"postern/profiles"
)

// maxAsked keeps a gateway that restarts again and again from paying for one answer each time.
const maxAsked = 3

var (
	errNoCase      = errors.New("it was not asked, since the analyst made no case")
	errSilent      = errors.New("its agent had nothing to say")
	errRemoved     = errors.New("its profile is off or has been removed; see `postern status`")
	errInterrupted = fmt.Errorf("it was interrupted %d times, and is not asked again", maxAsked)
)

// A floor is where members are asked and heard: a work.Host, or a terminal.
type floor interface {
	Post(ctx context.Context, r work.PostRequest) error
	Consult(ctx context.Context, p *profiles.Profile, turn adapters.Turn) (adapters.Reply, error)
	Probe(ctx context.Context, p *profiles.Profile) error
}

// A sitting takes a deliberation on from wherever it stands. A member's failure
// is a result; a method's error means that the sitting itself must end.
type sitting struct {
	*Deliberation
	floor    floor
	settings func() *profiles.Set
	save     func(context.Context, *Deliberation) error
	checkout string

	mu sync.Mutex // Guards the seats while members work side by side.
}

// run holds the rounds that are still to be held.
func (s *sitting) run(ctx context.Context) error {
	// What is settled is shown again, since a crash may have come between storing and showing.
	for _, seat := range s.seats((*Seat).settled) {
		if err := s.show(ctx, seat); err != nil {
			return err
		}
	}
	if err := s.checkHealth(ctx); err != nil {
		return err
	}
	for i, role := range rounds {
		if err := s.hold(ctx, i+1, role); err != nil {
			return err
		}
	}
	return nil
}

// checkHealth probes each member once, side by side, however many seats it has.
func (s *sitting) checkHealth(ctx context.Context) error {
	if s.Checked {
		return nil
	}
	members := map[string][]*Seat{}
	var firsts []*Seat
	for _, seat := range s.seats(func(seat *Seat) bool { return !seat.settled() }) {
		if members[seat.Profile] == nil {
			firsts = append(firsts, seat)
		}
		members[seat.Profile] = append(members[seat.Profile], seat)
	}
	err := together(ctx, s.floor, "Health check", firsts, func(ctx context.Context, seat *Seat) error {
		cause := errRemoved
		if p := s.settings().Get(seat.Profile); p != nil {
			cause = s.floor.Probe(ctx, p)
		}
		if cause == nil {
			return nil
		}
		return s.fail(ctx, fmt.Errorf("the health check failed: %w", cause), members[seat.Profile]...)
	})
	if err != nil {
		return err
	}
	return s.update(ctx, func() { s.Checked = true })
}

// hold has the members of one role answer, side by side.
func (s *sitting) hold(ctx context.Context, round int, role Role) error {
	due := s.seats(func(seat *Seat) bool { return seat.Role == role && !seat.settled() })
	if role == Critic && s.Seats[0].Answer == "" {
		return s.fail(ctx, errNoCase, due...)
	}
	return together(ctx, s.floor, fmt.Sprintf("Round %d of %d", round, len(rounds)), due, s.ask)
}

func (s *sitting) ask(ctx context.Context, seat *Seat) error {
	member := s.settings().Get(seat.Profile)
	switch {
	case member == nil:
		return s.fail(ctx, errRemoved, seat)
	case seat.Asked >= maxAsked:
		return s.fail(ctx, errInterrupted, seat)
	}
	if err := s.update(ctx, func() { seat.Asked++ }); err != nil {
		return err
	}
	reply, err := s.floor.Consult(ctx, member, s.prompt(seat, member, s.checkout))
	// An answer goes on to other providers, to the pipeline and into logs.
	text := secret.Redact(strings.TrimSpace(reply.Text), s.settings().Secrets())
	switch {
	case err != nil:
		return s.fail(ctx, err, seat)
	case text == "" || markdown.Silent(text):
		return s.fail(ctx, errSilent, seat)
	case len(reply.Notes) > 0:
		text += "\n\n(Postern: " + secret.RedactLine(strings.Join(reply.Notes, "; "), s.settings().Secrets()) + ")"
	}
	if err := s.update(ctx, func() { seat.Answer, seat.Files = text, reply.Files }); err != nil {
		return err
	}
	return s.show(ctx, seat)
}

// fail settles seats with a cause, unless that is the end of the sitting itself.
func (s *sitting) fail(ctx context.Context, cause error, seats ...*Seat) error {
	for _, seat := range seats {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.update(ctx, func() { seat.Failure = secret.RedactLine(cause.Error(), s.settings().Secrets()) }); err != nil {
			return err
		}
		if err := s.show(ctx, seat); err != nil {
			return err
		}
	}
	return nil
}

// show posts what a seat came to. The remark has a name, so it never appears twice.
func (s *sitting) show(ctx context.Context, seat *Seat) error {
	remark := work.PostRequest{Key: fmt.Sprint("seat ", s.number(seat))}
	if seat.Failure != "" {
		remark.Text = "⚠️ " + markdown.Escape(seat.excuse())
	} else {
		remark.Text, remark.Files = seat.Answer, seat.Files
		remark.Profile, remark.Name = seat.Profile, seat.Name
	}
	return s.floor.Post(ctx, remark)
}

// update makes a change and stores it.
func (s *sitting) update(ctx context.Context, change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return s.save(ctx, s.Deliberation)
}

package control

import (
	"context"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
)

// A Target is what to halt or resume. The zero Target is everything.
type Target struct {
	Profile string `json:"profile,omitempty"`
	Channel string `json:"channel,omitempty"` // An id or a name.
	// Unwritten says that Profile names a profile's folder that is yet to be written.
	Unwritten bool `json:"unwritten,omitempty"`
}

// A Result says what a halt or a resume did.
type Result struct {
	Summary string `json:"summary"`
}

func (r Result) String() string { return r.Summary + "\n" }

// Halt stops the target. by names who asked, such as "the console".
func (s *Service) Halt(ctx context.Context, by string, t Target) (Result, error) {
	return s.apply(ctx, by, t, s.Core.Halt)
}

// Resume lifts the target's halt. Resuming everything lifts every halt.
func (s *Service) Resume(ctx context.Context, by string, t Target) (Result, error) {
	return s.apply(ctx, by, t, s.Core.Resume)
}

func (s *Service) apply(ctx context.Context, by string, t Target, haltOrResume func(context.Context, ...record.Halt) (string, error)) (Result, error) {
	h, err := s.resolve(t)
	if err != nil {
		return Result{}, err
	}
	h.By, h.At = by, chat.IDAt(time.Now())
	summary, err := haltOrResume(ctx, h)
	switch {
	case s.Sandbox:
		summary = "In the sandbox only: " + summary
	case s.Started.IsZero():
		summary += " Postern is not running; this holds when it starts."
	}
	return Result{Summary: summary}, err
}

// resolve returns a halt with the target's scope and label.
func (s *Service) resolve(t Target) (record.Halt, error) {
	if t.Unwritten {
		return record.Halt{Scope: record.Scope{Kind: record.OneProfile, Profile: strings.ToLower(t.Profile)}, Label: t.Profile}, nil
	}
	// A halt can be lifted even if its profile or its channel is gone.
	for _, h := range s.Core.Halts() {
		if h.HasName(strings.TrimPrefix(t.Profile, "@")) || t.Channel != "" && h.Label == "#"+strings.TrimPrefix(t.Channel, "#") {
			return h, nil
		}
	}
	switch {
	case t.Profile != "":
		p, err := FindProfile(s.Settings(), t.Profile)
		if err != nil {
			return record.Halt{}, err
		}
		return record.Halt{Scope: record.Scope{Kind: record.OneProfile, Profile: p.ID}, Label: p.Name}, nil
	case t.Channel != "":
		c, err := s.Channel(t.Channel)
		return record.Halt{Scope: record.Scope{Kind: record.OneChannel, Channel: c.ID}, Label: c.Label()}, err
	}
	return record.Halt{Scope: record.Scope{Kind: record.Everything}, Label: "everything"}, nil
}

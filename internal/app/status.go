package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/record"
	"postern/internal/secret"
)

// countPatience is how long a status waits for a loop that may be stuck on the disk.
const countPatience = 2 * time.Second

func (in *instance) status(ctx context.Context, _ struct{}) (control.Status, error) {
	set := in.settings.Load()
	s := control.Status{
		Running: !in.started.IsZero(), Sandbox: in.sandbox != nil, Version: in.Version, Started: in.started,
		Connected: in.discord.Connected(), Profiles: in.profileStates(),
		Halts: []control.Halt{}, Problems: []string{}, Warnings: append([]string{}, in.warnings(set)...),
	}
	ctx, cancel := context.WithTimeout(ctx, countPatience)
	defer cancel()
	turns, err := in.gateway.Turns(ctx)
	if notReady := in.gateway.Ready(); notReady != nil {
		err = notReady
	}
	if s.Ready = err == nil; s.Running && !s.Ready {
		s.NotReady = err.Error()
	}

	halts := in.gateway.Halts()
	for _, h := range halts {
		halt := control.Halt{Scope: string(h.Kind), Profile: h.Profile, Label: h.Label, By: h.By, Since: h.At.Time()}
		if h.Channel != 0 {
			halt.Channel = h.Channel.String()
		}
		s.Halts = append(s.Halts, halt)
	}
	for i := range s.Profiles {
		p := &s.Profiles[i]
		count := turns[p.ID]
		p.Running, p.Waiting, p.Held = count[record.Running]+count[record.Posting], count[record.Waiting], count[record.Held]
		p.Halted = slices.ContainsFunc(halts, func(h record.Halt) bool { return h.Kind != record.OneChannel && h.Covers(p.ID, chat.Channel{}) })
	}
	for _, p := range set.Problems {
		s.Problems = append(s.Problems, p.Err.Error())
	}
	return s, nil
}

// profileStates lists every profile, those that do not load included.
func (in *instance) profileStates() []control.Profile {
	set := in.settings.Load()
	states := []control.Profile{}
	for _, p := range set.Routes() {
		state := control.Profile{ID: p.ID, Name: p.Name, Adapter: p.Adapter, Up: true}
		if err := cmp.Or(in.port.Health(p), in.routes.Health(p)); err != nil {
			state.Up, state.Down = false, secret.RedactLine(err.Error(), set.Secrets())
			if id := in.routes.StandIn(p); id != "" {
				state.Down += " (its fallback " + id + " is up)"
			}
		}
		states = append(states, state)
	}
	for _, p := range set.Problems {
		if id := strings.ToValidUTF8(p.Profile, "?"); id != "" && set.Get(id) == nil {
			states = append(states, control.Profile{ID: id, Name: id, Down: "its settings do not load"})
		}
	}
	return states
}

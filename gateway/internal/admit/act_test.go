package admit

import (
	"testing"

	"postern/internal/record"
)

func TestAnActInEverySituation(t *testing.T) {
	halt := func(scope record.Scope) change {
		return func(_ *Request, s *State) { s.Halts = []record.Halt{{Scope: scope, At: 50}} }
	}
	channelHalt := halt(record.Scope{Kind: record.OneChannel, Channel: general.ID})
	cause := func(state record.TurnState) change { return func(r *Request, _ *State) { r.Cause.State = state } }
	for _, row := range []struct {
		want, situation string
		changes         []change
	}{
		{"ok", "nothing is against it", nil},
		{"halted", "the profile is halted", all(cause(record.Running), halt(record.Scope{Kind: record.OneProfile, Profile: "bob"}))},
		{"halted", "the channel is halted", all(channelHalt)},
		{"ok", "its turn began in the channel after the halt", all(channelHalt, cause(record.Running))},
		{"halted", "its turn is in another channel", all(channelHalt, cause(record.Running), func(r *Request, _ *State) { r.Cause.Channel.ID++ })},
		{"place", "the channel is ignored", all(func(r *Request, _ *State) { r.Channel.Name = "ignored" })},
		{"ok", "the budget is spent", all(func(r *Request, _ *State) { r.LastHour = r.Profile.Limits.MaxTurnsPerHour })},
	} {
		r, s := request(Act, settings(t))
		for _, apply := range row.changes {
			apply(&r, &s)
		}
		if got := word(r, Admit(r, s)); got != row.want {
			t.Errorf("%s: %s, want %s", row.situation, got, row.want)
		}
	}
}

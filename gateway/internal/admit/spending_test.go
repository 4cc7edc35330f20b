package admit

import (
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
)

func TestSpendingInEverySituation(t *testing.T) {
	halt := func(scope record.Scope) change {
		return func(_ *Request, s *State) { s.Halts = []record.Halt{{Scope: scope, At: 50}} }
	}
	channelHalt := halt(record.Scope{Kind: record.OneChannel, Channel: general.ID})
	cause := func(state record.TurnState) change { return func(r *Request, _ *State) { r.Cause.State = state } }
	byPerson := func(r *Request, _ *State) { r.Cause.By.Kind = chat.Person }
	limit := func(spent, base int64) change {
		return func(r *Request, _ *State) {
			r.Limits = []work.Limit{{Rule: work.DailyTokens, Max: 1000}, {Rule: work.ChainCost, Spent: spent, Base: base, Max: 10}}
		}
	}
	for _, row := range []struct {
		want      string
		situation string
		changes   []change
	}{
		// Spend     Call
		{"ok         ok", "there is no limit", nil},
		{"ok         ok", "a limit has room", all(limit(9, 0))},
		{"chain_cost chain_cost", "a limit is reached", all(limit(10, 0))},
		{"chain_cost chain_cost", "a person asks past a limit", all(limit(10, 0), byPerson)},
		{"ok         ok", "the limit is renewed", all(limit(21, 12))},
		{"chain_cost halted", "all is halted, at a limit", all(limit(10, 0), halt(record.Scope{Kind: record.Everything}))},
		{"ok         halted", "the profile is halted", all(halt(record.Scope{Kind: record.OneProfile, Profile: "bob"}))},
		{"ok         halted", "the fallback is halted", all(halt(record.Scope{Kind: record.OneProfile, Profile: "spare"}))},
		{"ok         halted", "the channel is halted", all(channelHalt)},
		{"ok         ok", "a turn runs in a halted channel", all(channelHalt, cause(record.Running))},
		{"ok         ok", "a person has asked there since the halt", all(channelHalt, byPerson)},
		{"ok         ended", "the turn was stopped", all(cause(record.Stopped))},
	} {
		t.Run(row.situation, func(t *testing.T) {
			set := settings(t)
			for i, kind := range []Kind{Spend, Call} {
				r, s := request(kind, set)
				r.Route = "spare"
				for _, apply := range row.changes {
					apply(&r, &s)
				}
				if got, want := word(r, Admit(r, s)), strings.Fields(row.want)[i]; got != want {
					t.Errorf("column %d: %s, want %s", i+1, got, want)
				}
			}
		})
	}
}

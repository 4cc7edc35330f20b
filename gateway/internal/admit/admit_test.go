package admit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

var (
	general  = chat.Channel{ID: 10, Guild: 1, Name: "general"}
	operator = chat.Author{Kind: chat.Person, ID: 7}
	kinds    = []Kind{Wake, Start, Post, Copy, Answer, BotPost, Consult, Referee, Script, Prepare, Reserve, Late}
)

// Each row is a situation, and has the verdict on every kind of request in it.
// So every way in which the kinds differ stands here.
func TestEveryKindOfRequestInEverySituation(t *testing.T) {
	const haltedAt = 50
	halt := func(scope record.Scope) change {
		return func(_ *Request, s *State) { s.Halts = []record.Halt{{Scope: scope, At: haltedAt}} }
	}
	channelHalt := halt(record.Scope{Kind: record.OneChannel, Channel: general.ID})
	by := func(kind chat.Kind) change { return func(r *Request, _ *State) { r.Cause.By.Kind = kind } }
	cause := func(state record.TurnState) change { return func(r *Request, _ *State) { r.Cause.State = state } }
	chain := func(state record.ChainState) change { return func(r *Request, _ *State) { r.Chain.State = state } }
	backlog := func(n int) change { return func(_ *Request, s *State) { s.Backlog = n } }
	rules := func(reason chat.Reason) change {
		return func(r *Request, _ *State) {
			if r.Kind == Wake {
				r.Decision = chat.Decision{Reason: reason}
			}
		}
	}
	earlier := func(r *Request, _ *State) { r.Cause.Message = haltedAt - 1 }
	elsewhere := func(r *Request, _ *State) { r.Cause.Channel.ID++ }
	inThread := func(r *Request, _ *State) { r.Channel.ID, r.Channel.Parent = 99, r.Channel.ID }
	ignored := func(r *Request, _ *State) { r.Channel.Name = "ignored" }
	guest := func(r *Request, _ *State) { r.Chain.Starter.ID++ }
	answered := func(r *Request, _ *State) { r.Chain.Guests = chat.Principals{{Kind: chat.Person, ID: 8}} }
	awaited := func(r *Request, _ *State) { r.Awaited = true }
	late := func(r *Request, _ *State) { r.Late = r.Kind == Wake }
	spent := func(r *Request, _ *State) { r.Chain.Breaker.Admit(r.Profile.Limits, 0) }
	busy := func(r *Request, _ *State) { r.LastHour = r.Profile.Limits.MaxTurnsPerHour }

	for _, row := range []struct {
		want      string
		situation string
		changes   []change
	}{
		// Wake  Start  Post   Copy   Answer BotPost Consult Referee Script  Prepare Reserve Late
		{"ok     ok     spends ok     ok     spends  ok      ok      ok      ok      spends  ok", "another agent asked", nil},
		{"ok     ok     spends ok     ok     spends  ok      ok      ok      ok      ok      ok", "a person asked", all(by(chat.Person))},

		{"halted ok     halted halted halted halted  halted  halted  halted  halted  halted  halted", "all is halted", all(by(chat.Person), halt(record.Scope{Kind: record.Everything}))},
		{"halted ok     halted halted halted halted  halted  halted  halted  halted  halted  halted", "the profile is halted", all(by(chat.Person), halt(record.Scope{Kind: record.OneProfile, Profile: "bob"}))},
		{"ok     ok     spends ok     ok     spends  ok      ok      ok      ok      ok      ok", "another profile is halted", all(by(chat.Person), halt(record.Scope{Kind: record.OneProfile, Profile: "ann"}))},

		{"halted ok     halted halted halted halted  ok      halted  halted  halted  spends  halted", "the channel is halted", all(channelHalt)},
		{"halted ok     halted halted halted halted  ok      halted  halted  halted  spends  halted", "the thread's channel is halted", all(channelHalt, inThread)},
		{"ok     ok     halted halted ok     halted  ok      halted  halted  halted  ok      ok", "a person asks in a halted channel", all(channelHalt, by(chat.Person))},
		{"halted ok     halted halted halted halted  ok      halted  halted  halted  ok      halted", "a job asks in a halted channel", all(channelHalt, by(chat.Job))},
		{"ok     ok     spends halted ok     halted  ok      halted  halted  halted  ok      ok", "a person's turn runs in a halted channel", all(channelHalt, by(chat.Person), cause(record.Running))},
		{"ok     ok     halted halted halted halted  ok      halted  halted  halted  ok      halted", "that turn runs elsewhere", all(channelHalt, by(chat.Person), cause(record.Running), elsewhere)},
		{"halted ok     halted halted halted halted  ok      halted  halted  halted  ok      halted", "the channel's halt overtook a person", all(channelHalt, by(chat.Person), earlier)},
		{"halted ok     halted halted ok     halted  ok      halted  halted  halted  ok      ok", "a person addresses nobody in a halted channel", all(channelHalt, by(chat.Person), rules(chat.FreeResponse))},
		{"own    ok     halted halted halted halted  ok      halted  halted  halted  spends  halted", "the profile's own message in a halted channel", all(channelHalt, rules(chat.OwnMessage))},

		{"ended  ok     ended  ended  ended  ended   ok      ok      ok      ok      spends  ended", "the chain is stopped", all(chain(record.ChainStopped))},
		{"ended  ok     ended  ended  ended  ended   ok      ok      ok      ok      spends  ended", "the chain was halted", all(chain(record.ChainHalted))},
		{"ended  ok     spends ok     ended  ended   ok      ok      ok      ok      spends  ended", "a turn outlives its chain", all(chain(record.ChainHalted), cause(record.Running))},
		{"ok     ok     ended  ended  ok     spends  ok      ok      ok      ok      spends  ok", "the turn alone was stopped", all(cause(record.Stopped))},

		{"user   ok     spends ok     ok     spends  ok      ok      ok      ok      spends  ok", "the profile's rules refuse the author", all(rules(chat.UserNotAllowed))},
		{"place  ok     place  place  place  place   ok      ok      ok      ok      spends  place", "the channel is not allowed", all(ignored, rules(chat.ChannelNotAllowed))},
		{"start  ok     spends ok     ok     spends  start   ok      start   start   start   start", "the starter is not allowed", all(guest, rules(chat.StarterNotAllowed))},
		{"start  ok     spends ok     ok     spends  start   ok      start   start   start   start", "a job's starter is not allowed", all(guest, by(chat.Job))},
		{"guest  ok     spends ok     ok     spends  guest   ok      guest   guest   guest   ok", "a guest who has answered is not allowed", all(answered)},
		{"ok     ok     spends ok     ok     spends  guest   ok      guest   guest   guest   ok", "a result returns after that guest's answer", all(answered, awaited)},
		{"ok     ok     spends ok     ok     spends  guest   ok      guest   guest   guest   ok", "a person speaks after that guest's answer", all(answered, by(chat.Person))},
		{"old    ok     spends ok     ok     spends  ok      ok      ok      ok      spends  ok", "catch-up came too late", all(late)},
		{"ok     ok     full   full   full   full    ok      ok      ok      ok      spends  ok", "too much is unsent", all(backlog(MaxUnsent))},
		{"full   ok     full   full   full   full    ok      ok      ok      ok      spends  ok", "too much is waiting", all(backlog(MaxWaiting))},

		{"ok     budget budget ok     ok     budget  ok      ok      ok      budget  budget  ok", "the chain's budget is spent", all(spent)},
		{"ok     hourly hourly ok     ok     hourly  ok      ok      ok      hourly  hourly  ok", "the hourly budget is spent", all(busy)},
		{"ok     stale  spends ok     ok     stale   ok      ok      ok      stale   stale   ok", "the chain is held", all(chain(record.ChainHeld))},
		{"ok     stale  budget ok     ok     stale   ok      ok      ok      stale   stale   ok", "it is held, and its budget is spent", all(chain(record.ChainHeld), spent)},
		{"ok     ok     budget ok     ok     budget  ok      ok      ok      budget  hourly  ok", "a person asks past the budgets", all(spent, busy, by(chat.Person))},
		{"ok     ok     budget ok     ok     budget  ok      ok      ok      budget  ok      ok", "a person asks past the chain's budget", all(spent, by(chat.Person))},
	} {
		t.Run(row.situation, func(t *testing.T) {
			set := settings(t)
			for i, want := range strings.Fields(row.want) {
				r, s := request(kinds[i], set)
				for _, apply := range row.changes {
					apply(&r, &s)
				}
				if want == "ok" && r.Kind == Start && !r.Cause.ByPerson() {
					want = "spends" // Only a person's turn is free.
				}
				if got := word(r, Admit(r, s)); got != want {
					t.Errorf("column %d: %s, want %s", i+1, got, want)
				}
			}
		})
	}
}

type change func(*Request, *State)

func all(changes ...change) []change { return changes }

func settings(t *testing.T) *profiles.Set {
	home := t.TempDir()
	if err := os.MkdirAll(filepath.Join(home, "profiles", "bob"), 0o700); err != nil {
		t.Fatal(err)
	}
	env := "AGENT_ADAPTER=exec\nAGENT_COMMAND=true\nDISCORD_IGNORED_CHANNELS=ignored\nLOOP_MAX_TURNS=1\n"
	if err := os.WriteFile(filepath.Join(home, "profiles", "bob", ".env"), []byte(env), 0o600); err != nil {
		t.Fatal(err)
	}
	set, err := profiles.Load(home, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// request returns a request that follows from another agent's mention of Bob, in the operator's chain.
func request(kind Kind, set *profiles.Set) (Request, State) {
	r := Request{
		Kind: kind, Profile: set.Get("bob"), Channel: general,
		Chain: record.Chain{Starter: operator, State: record.ChainOpen, Rule: breaker.Stale},
		Cause: record.Turn{By: chat.Author{Kind: chat.Profile}, Channel: general, Message: 100, State: record.Replied},
	}
	switch kind {
	case Wake:
		r.Decision = chat.Decision{Reason: chat.Addressed, Addressed: true}
	case Consult, Reserve:
		r.Channel = chat.Channel{}
	}
	return r, State{Settings: set, Directory: &chat.Directory{Owners: []chat.ID{operator.ID}}}
}

func word(r Request, v Verdict) string {
	switch {
	case v.Breaker.Turns() > r.Chain.Breaker.Turns():
		return "spends" + string(v.Refusal)
	case v.Refusal == OverBudget:
		return string(v.Rule)
	}
	return map[chat.Reason]string{
		"": "ok", chat.Halted: "halted", chat.ChainEnded: "ended", chat.OwnMessage: "own", chat.UserNotAllowed: "user",
		chat.ChannelNotAllowed: "place", chat.StarterNotAllowed: "start", chat.GuestNotAllowed: "guest", chat.TooOld: "old", chat.QueueFull: "full",
	}[v.Refusal]
}

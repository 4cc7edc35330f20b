package profiles

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/chat"
)

// A twist changes Bob's policy, the gateway or the situation for one case.
type twist func(*policy, *Gateway, *Situation)

func TestDecideAppliesTheFirstRuleThatFits(t *testing.T) {
	var (
		general = channelList{names: []string{"general"}}

		free       twist = func(p *policy, _ *Gateway, _ *Situation) { p.freeResponse.value = general }
		anywhere   twist = func(p *policy, _ *Gateway, _ *Situation) { p.requireMention.value = false }
		ignored    twist = func(p *policy, _ *Gateway, _ *Situation) { p.ignored.value = general }
		elsewhere  twist = func(p *policy, _ *Gateway, _ *Situation) { p.allowed.value.ids = []chat.ID{101} }
		none       twist = func(p *policy, _ *Gateway, _ *Situation) { p.allowBots.value = botsNone }
		all        twist = func(p *policy, _ *Gateway, _ *Situation) { p.allowBots.value = botsAll }
		listed     twist = func(p *policy, _ *Gateway, _ *Situation) { p.bots.value.ids = []chat.ID{30} }
		everyone   twist = func(p *policy, _ *Gateway, _ *Situation) { p.users.value.all = true }
		admins     twist = func(p *policy, _ *Gateway, _ *Situation) { p.roles.value.ids = []chat.ID{29} }
		otherRole  twist = func(p *policy, _ *Gateway, _ *Situation) { p.roles.value.ids = []chat.ID{28} }
		otherGuild twist = func(_ *policy, g *Gateway, _ *Situation) { g.Guilds = []chat.ID{6} }
		operator   twist = func(_ *policy, g *Gateway, _ *Situation) { g.Operators = []chat.ID{11} }
		haltAll    twist = func(_ *policy, _ *Gateway, in *Situation) { in.HaltedAll = true }
		haltHere   twist = func(_ *policy, _ *Gateway, in *Situation) { in.HaltedHere = true }
		haltBob    twist = func(_ *policy, _ *Gateway, in *Situation) { in.HaltedProfiles = []string{"bob"} }
		toBob      twist = func(_ *policy, _ *Gateway, in *Situation) { in.HandBack = []string{"bob"} }
		toKimmy    twist = func(_ *policy, _ *Gateway, in *Situation) { in.HandBack = []string{"kimmy"} }
		byStranger twist = func(_ *policy, _ *Gateway, in *Situation) { in.Starter = castStranger }
		byBot      twist = func(_ *policy, _ *Gateway, in *Situation) { in.Starter = castBot }
		spokeLast  twist = func(_ *policy, _ *Gateway, in *Situation) { in.LastSpeaker = "bob" }
		thread     twist = func(_ *policy, _ *Gateway, in *Situation) {
			in.Message.Channel = chat.Channel{ID: 200, Parent: 100, ParentName: "general"}
		}
	)
	for i, c := range []struct {
		by     chat.Author
		text   string
		twists []twist
		want   chat.Reason
		key    string
	}{
		{chat.Author{Kind: chat.Profile, Profile: "bob"}, "@Bob", []twist{all, free}, chat.OwnMessage, ""},
		{chat.Author{Kind: chat.Self}, "@Bob", nil, chat.NoticeOrSystem, ""},
		{chat.Author{Kind: chat.System}, "@Bob", nil, chat.NoticeOrSystem, ""},

		{castOwner, "@Bob", []twist{otherGuild}, chat.ChannelNotAllowed, "POSTERN_GUILDS"},
		{castOwner, "@Bob", []twist{ignored, thread, haltAll}, chat.ChannelNotAllowed, "ignored"},
		{castOwner, "@Bob", []twist{elsewhere}, chat.ChannelNotAllowed, "allowed"},

		{castOwner, "@Bob", []twist{haltAll}, chat.Halted, ""},
		{castOwner, "@Bob", []twist{haltBob}, chat.Halted, ""},
		{castOwner, "@Bob", []twist{haltHere}, chat.Addressed, "users"},
		{castOwner, "hi", []twist{haltHere, free}, chat.Halted, ""},
		{castStella, "@Bob", []twist{haltHere}, chat.Halted, ""},

		{castStranger, "@Bob", nil, chat.UserNotAllowed, "users"},
		{castStranger, "@Bob", []twist{otherRole}, chat.UserNotAllowed, "roles"},
		{castStranger, "@Bob", []twist{everyone}, chat.Addressed, "users"},
		{castStranger, "@Bob", []twist{admins}, chat.Addressed, "roles"},
		{castStranger, "@Bob", []twist{operator}, chat.Addressed, "users"},
		{castOwner, "@Bob", []twist{operator}, chat.UserNotAllowed, "users"},
		{castOwner, "hi", nil, chat.NotAddressed, "requireMention"},
		{castOwner, "hi", []twist{free, thread}, chat.FreeResponse, "freeResponse"},
		{castOwner, "hi", []twist{anywhere}, chat.FreeResponse, "requireMention"},
		{castOwner, "hi <@11>", []twist{free}, chat.OtherAddressed, ""},
		{castOwner, "hi <@1>", []twist{free}, chat.OtherAddressed, ""},
		{castOwner, "hi", []twist{thread, spokeLast}, chat.OwnThread, "users"},
		{castOwner, "hi", []twist{spokeLast}, chat.NotAddressed, "requireMention"},
		{castOwner, "@Kimmy what do you think?", []twist{thread, spokeLast}, chat.OtherAddressed, ""},

		{castStella, "@bob, take over", nil, chat.Addressed, "allowBots"},
		{castStella, "@Bob", []twist{none}, chat.BotsOff, "allowBots"},
		{castStella, "hi", []twist{free, anywhere, thread, spokeLast}, chat.NotAddressed, "allowBots"},
		{castStella, "hi", []twist{all, free}, chat.FreeResponse, "freeResponse"},
		{castStella, "hi", []twist{all, thread, spokeLast}, chat.NotAddressed, "requireMention"},
		{castStella, "@Kimmy", []twist{all, free}, chat.OtherAddressed, "allowBots"},
		{castStella, "42", []twist{toBob}, chat.HandedBack, "allowBots"},
		{castStella, "42", []twist{toBob, none}, chat.BotsOff, "allowBots"},
		{castStella, "42", []twist{toKimmy, all, free}, chat.OtherAddressed, "allowBots"},
		{castStella, "@Bob", []twist{byStranger}, chat.StarterNotAllowed, "users"},
		{castStella, "hi", []twist{byStranger, all, free}, chat.StarterNotAllowed, "users"},
		{castStella, "@Bob", []twist{byBot}, chat.StarterNotAllowed, "bots"},
		{castBot, "@Bob", []twist{byBot}, chat.BotNotAllowed, "bots"},
		{castBot, "@Bob", []twist{byBot, listed}, chat.Addressed, "allowBots"},
		{castBot, "@Bob", []twist{byBot, listed, none}, chat.BotsOff, "allowBots"},
	} {
		s := castSet(0)
		in := Situation{Message: castMessage(c.by, c.text), Starter: castOwner}
		for _, apply := range c.twists {
			apply(&s.Get("bob").policy, &s.Gateway, &in)
		}
		in.Reading = s.Read(in.Message, "", castDirectory)
		if got := s.Decide(in, castDirectory)[0]; got.Reason != c.want || got.Key != c.key {
			t.Errorf("case %d, %s writes %q: got %+v, want %s by %q", i, c.by.Kind, c.text, got, c.want, c.key)
		}
	}
}

func TestDecideAnswersForEveryProfileInOneAllocation(t *testing.T) {
	s := castSet(0)
	s.Get("bob").policy.allowBots = sourced[botMode]{botsNone, "DISCORD_ALLOW_BOTS", "profiles/bob/.env"}
	in := Situation{Message: castMessage(castStella, "@Bob"), Reading: Reading{Addressed: []string{"bob"}}, Starter: castOwner}
	want := [...]chat.Decision{
		{Profile: "bob", Reason: chat.BotsOff, Addressed: true, Key: "DISCORD_ALLOW_BOTS", File: "profiles/bob/.env"},
		{Profile: "kimmy", Reason: chat.OtherAddressed, Key: "allowBots", File: ".env"},
		{Profile: "stella", Reason: chat.OwnMessage},
	}
	var got []chat.Decision
	allocations := testing.AllocsPerRun(10, func() { got = s.Decide(in, castDirectory) })
	if len(got) != len(want) || [3]chat.Decision(got) != want || allocations != 1 {
		t.Errorf("got %+v in %v allocations", got, allocations)
	}
}

func TestAllowsFiltersHistoryByAuthor(t *testing.T) {
	s := castSet(0)
	bob := s.Get("bob")
	bob.policy.bots.value.ids = []chat.ID{30}
	for _, c := range []struct {
		author             chat.Author
		onMentions, onNone bool
	}{
		{castOwner, true, true},
		{castStranger, false, false},
		{chat.Author{Kind: chat.Profile, Profile: "bob"}, true, true},
		{castStella, true, false},
		{castBot, true, false},
		{chat.Author{Kind: chat.Bot, ID: castOwner.ID}, false, false},
		{chat.Author{Kind: chat.Self}, false, false},
		{chat.Author{Kind: chat.System, ID: castOwner.ID}, false, false},
	} {
		for mode, want := range map[botMode]bool{botsMentions: c.onMentions, botsNone: c.onNone} {
			bob.policy.allowBots.value = mode
			if got := s.Allows(bob, c.author, castDirectory); got != want {
				t.Errorf("on %s, Allows(%+v) = %v", mode, c.author, got)
			}
		}
		if got := s.IsOperator(c.author, castDirectory); got != (c.author.Name == castOwner.Name) {
			t.Errorf("IsOperator(%+v) = %v", c.author, got)
		}
	}
}

func TestAThreadFollowsItsParentAndNotItsOwnName(t *testing.T) {
	s := castSet(0)
	bob := s.Get("bob")
	bob.policy.allowed.value = channelList{ids: []chat.ID{100}, names: []string{"ops"}}
	for c, want := range map[chat.Channel]bool{
		{ID: 100}:              true,
		{ID: 101, Name: "Ops"}: true,
		{ID: 200, Parent: 100}: true,
		{ID: 200, Parent: 101, ParentName: "ops"}: true,
		{ID: 200, Parent: 102, Name: "ops"}:       false,
	} {
		if got := s.AllowsChannel(bob, c); got != want {
			t.Errorf("AllowsChannel(%+v) = %v", c, got)
		}
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, extras := range []int{7, 97} {
		b.Run(fmt.Sprintf("profiles=%d", 3+extras), func(b *testing.B) {
			s := castSet(extras)
			in := Situation{Message: castMessage(castOwner, "hi"), Starter: castOwner}
			b.ReportAllocs()
			for b.Loop() {
				s.Decide(in, castDirectory)
			}
		})
	}
}

func TestADirectMessageGoesToItsBotsProfileUnlessThatIsInDoubt(t *testing.T) {
	const root, bobs, shared = 70, 71, 72
	dir := *castDirectory
	dir.Self, dir.Bots = root, map[chat.ID][]string{bobs: {"bob"}, shared: {"bob", "kimmy"}}
	for _, c := range []struct {
		bot                        chat.ID
		defaultProfile, text, want string
	}{
		{bobs, "stella", "hello", "bob"},
		{bobs, "", "@Kimmy hello", "kimmy"},
		{shared, "kimmy", "hello", "kimmy"},
		{shared, "stella", "hello", ""},
		{root, "stella", "hello", "stella"},
		{root, "", "hello", ""},
		{root, "", "<@71> hello", "bob"},
	} {
		s, m := castSet(0), castMessage(castOwner, c.text)
		s.Gateway.DefaultProfile, m.Channel = c.defaultProfile, chat.Channel{ID: 80, Bot: c.bot}
		var got []string
		for _, d := range s.Decide(Situation{Message: m, Reading: s.Read(m, "", &dir), Starter: m.Author}, &dir) {
			if d.Reason.Wakes() {
				got = append(got, d.Profile)
			}
		}
		if strings.Join(got, "") != c.want {
			t.Errorf("%+v: woke %q", c, got)
		}
	}
}

package profiles

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"postern/internal/chat"
)

var (
	castDirectory = &chat.Directory{
		Self: 1, SelfRoles: []chat.ID{2}, Owners: []chat.ID{10},
		Roles: map[chat.ID]string{21: "Stella", 22: "BOB", 29: "Admins"},
	}
	castOwner    = chat.Author{Kind: chat.Person, ID: 10, Name: "Olga"}
	castStranger = chat.Author{Kind: chat.Person, ID: 11, Name: "Alice", Roles: []chat.ID{29}}
	castStella   = chat.Author{Kind: chat.Profile, Profile: "stella", Name: "Stella"}
	castBot      = chat.Author{Kind: chat.Bot, ID: 30, Name: "Stella"}
)

// castSet returns Bob, Kimmy, Stella and some extras, all on "mentions".
func castSet(extras int) *Set {
	s := &Set{byID: map[string]*Profile{}, byName: map[string]*Profile{}}
	names := [][]string{{"Bob", "bobcat"}, {"Kimmy", "小美", "Кимми", "Bob Junior"}, {"Stella", "dr. no", "ＡＩ助手"}}
	for i := range extras {
		names = append(names, []string{fmt.Sprintf("X%03d", i)})
	}
	for _, n := range names {
		p := &Profile{ID: strings.ToLower(n[0]), Name: n[0], Aliases: n[1:], policy: policy{
			allowBots:      sourced[botMode]{botsMentions, "allowBots", ".env"},
			bots:           sourced[idList]{key: "bots", file: ".env"},
			users:          sourced[idList]{key: "users", file: ".env"},
			roles:          sourced[idList]{key: "roles", file: ".env"},
			allowed:        sourced[channelList]{key: "allowed", file: ".env"},
			ignored:        sourced[channelList]{key: "ignored", file: ".env"},
			freeResponse:   sourced[channelList]{key: "freeResponse", file: ".env"},
			requireMention: sourced[bool]{true, "requireMention", ".env"},
		}}
		s.Profiles, s.byID[p.ID] = append(s.Profiles, p), p
		for _, name := range n {
			s.byName[strings.ToLower(name)] = p
		}
	}
	return s
}

func castMessage(by chat.Author, text string) chat.Message {
	return chat.Message{
		Author: by, Text: text, Channel: chat.Channel{ID: 100, Guild: 5, Name: "General"},
		Extras: chat.Extras{Mentions: []chat.Author{castStranger, {Kind: chat.Self, ID: 1, Name: "Postern"}}},
	}
}

func TestReadFindsWhoIsAddressed(t *testing.T) {
	bob, kimmy, both := []string{"bob"}, []string{"kimmy"}, []string{"kimmy", "bob"}
	for _, c := range []struct {
		by              chat.Author
		text, repliedTo string
		want            Reading
	}{
		{castOwner, "hello", "", Reading{}},
		{castOwner, "@Kimmy ask @Bob", "", Reading{Addressed: kimmy}},
		{castOwner, "@Kimmy: @Bob is wrong", "", Reading{Addressed: kimmy}},
		{castOwner, "> earlier\n**@Kimmy** ask @Bob", "", Reading{Addressed: kimmy}},
		{castOwner, "@Kimmy, <@&22> ask @Stella", "", Reading{Addressed: both}},
		{castOwner, "@Kimmy and @Bob, ask @Stella", "", Reading{Addressed: both}},
		{castOwner, "@小美和@Bob问@Stella", "", Reading{Addressed: both}},
		{castOwner, "I want @Kimmy to ask @Bob, @kimmy", "", Reading{Addressed: both}},
		{castStella, "@Kimmy ask @Bob", "", Reading{Addressed: both}},
		{castStella, "@Stella here, <@&21>", "", Reading{}},
		{castOwner, "and then?", "bob", Reading{Addressed: bob}},
		{castOwner, "and then?", "removed", Reading{}},
		{castOwner, "@Kimmy is that so?", "bob", Reading{Addressed: kimmy}},
		{castOwner, "tell @Bob", "kimmy", Reading{Addressed: both}},
		{castOwner, "<@11> look", "bob", Reading{Others: true, Users: []chat.ID{11}}},
		{castBot, "a reply with the ping on", "bob", Reading{}},
		{castOwner, "<@!11> ask @Bob", "", Reading{Others: true, Users: []chat.ID{11}}},
		{castOwner, "@Bob ask <@11> <@11> `<@12>`", "", Reading{Addressed: bob, Users: []chat.ID{11}}},
		{castOwner, "hi <@&29>", "", Reading{Others: true}},
		{castOwner, "<@10> is me", "", Reading{}},
		{castOwner, "<@1> hi", "", Reading{Bot: true}},
		{castOwner, "<@&2> hi", "", Reading{Bot: true}},
	} {
		if got := castSet(0).Read(castMessage(c.by, c.text), c.repliedTo, castDirectory); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s writes %q: got %+v, want %+v", c.by.Kind, c.text, got, c.want)
		}
	}
}

func TestMentioningTheBotAddressesTheDefaultProfile(t *testing.T) {
	s := castSet(0)
	s.Gateway.DefaultProfile = "kimmy"
	for _, text := range []string{"<@1> hi", "<@&2> hi"} {
		m := castMessage(castOwner, text)
		if got := s.Read(m, "", castDirectory); !reflect.DeepEqual(got, Reading{Addressed: []string{"kimmy"}}) {
			t.Errorf("%q: got %+v", text, got)
		}
		if got := s.Readable(m, castDirectory); got != "@Kimmy hi" {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func TestReadKeepsTheFirstHundredUsers(t *testing.T) {
	var text strings.Builder
	var want []chat.ID
	for id := range chat.ID(150) {
		fmt.Fprintf(&text, "<@%d>", 1000+id)
		want = append(want, 1000+id)
	}
	if got := castSet(0).Read(castMessage(castStella, text.String()), "", castDirectory); !slices.Equal(got.Users, want[:100]) {
		t.Errorf("got %v", got.Users)
	}
}

func TestReadableNamesWhatItKnows(t *testing.T) {
	m := castMessage(castOwner, "<@&21> a<b <@11> <@!11> <@12> <@&29> <@&28> <@&2> <@")
	if got, want := castSet(0).Readable(m, castDirectory), "@Stella a<b @Alice @Alice <@12> @Admins <@&28> @Postern <@"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadingOrdinaryTextAllocatesNothing(t *testing.T) {
	s, m := castSet(97), castMessage(castOwner, "The numbers for the third quarter are in.")
	if n := testing.AllocsPerRun(10, func() { s.Read(m, "", castDirectory) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkRead(b *testing.B) {
	for name, text := range map[string]string{
		"chatter": "The numbers for the third quarter are in, and they look fine to me.",
		"mention": "@Bob the numbers for the third quarter are in, and they look fine to me.",
		"verb":    "@Bob how do I stop nginx on the second server without losing requests?",
		"long":    strings.Repeat("Some `code` and a word for <@&22> in a longer answer. ", 36),
	} {
		for _, extras := range []int{7, 97} {
			b.Run(fmt.Sprintf("%s/profiles=%d", name, 3+extras), func(b *testing.B) {
				s, m := castSet(extras), castMessage(castOwner, text)
				b.ReportAllocs()
				for b.Loop() {
					s.Read(m, "", castDirectory)
				}
			})
		}
	}
}

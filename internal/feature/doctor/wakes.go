package doctor

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"postern/internal/chat"
	"postern/profiles"
)

// Wakes says whom each kind of author wakes with a mention, row by row.
type Wakes []Wake

// A Wake is one cell of that table.
type Wake struct {
	From   string      `json:"from"` // A profile's ID, or operators, other people or outside bots.
	To     string      `json:"to"`
	Wakes  string      `json:"wakes"` // yes, no, listed (only those on the profile's list), or - for itself.
	Reason chat.Reason `json:"reason"`
	Key    string      `json:"key,omitempty"`
	File   string      `json:"file,omitempty"`

	amongAgents bool
}

// Made-up authors, with ids that Discord will not reach.
var (
	operator    = chat.Author{Kind: chat.Person, ID: math.MaxInt64}
	otherPerson = chat.Author{Kind: chat.Person, ID: math.MaxInt64 - 1}
	outsideBot  = chat.Author{Kind: chat.Bot, ID: math.MaxInt64 - 2}
)

// whoWakesWhom puts mentions to the rules that the gateway applies. An author
// wakes a profile if it does so in any of the channels, which may be unknown.
func whoWakesWhom(set *profiles.Set, channels []chat.Channel) Wakes {
	if len(channels) == 0 {
		channels = []chat.Channel{{}}
	}
	rules := *set
	rules.Gateway.Operators = []chat.ID{operator.ID}
	table := Wakes{}
	row := func(from string, author chat.Author, in []chat.Channel) {
		for i := range rules.Profiles {
			w := mention(&rules, author, i, in)
			w.From, w.amongAgents = from, author.Kind == chat.Profile
			table = append(table, w)
		}
	}
	row("operators", operator, channels)
	row("other people", otherPerson, channels)
	for _, p := range set.Profiles {
		own := slices.DeleteFunc(slices.Clone(channels), func(c chat.Channel) bool { return !set.AllowsChannel(p, c) })
		row(p.ID, chat.Author{Kind: chat.Profile, Profile: p.ID}, own)
	}
	row("outside bots", outsideBot, channels)
	return table
}

// mention tries the profile at an index of set.Profiles.
func mention(set *profiles.Set, author chat.Author, index int, channels []chat.Channel) Wake {
	p := set.Profiles[index]
	decide := func(author chat.Author) chat.Decision {
		i := slices.IndexFunc(channels, func(c chat.Channel) bool { return set.AllowsChannel(p, c) })
		if i < 0 {
			return chat.Decision{Reason: chat.ChannelNotAllowed}
		}
		return set.Decide(profiles.Situation{
			Message: chat.Message{Channel: channels[i], Author: author},
			Reading: profiles.Reading{Addressed: []string{p.ID}}, Starter: operator,
		}, &chat.Directory{})[index]
	}
	d, answer := decide(author), "no"
	switch {
	case author.Profile == p.ID:
		answer = "-"
	case d.Reason.Wakes():
		answer = "yes"
	case d.Reason == chat.UserNotAllowed || d.Reason == chat.BotNotAllowed:
		// The key that refused is a list. Anyone on it will do.
		if list := items(p, d.Key); len(list) > 0 {
			author.ID, _ = chat.ParseID(list[0])
			author.Roles = []chat.ID{author.ID}
			if d = decide(author); d.Reason.Wakes() {
				answer = "listed"
			}
		}
	}
	return Wake{To: p.ID, Wakes: answer, Reason: d.Reason, Key: d.Key, File: d.File}
}

// checkHandOffs finds the profiles that other profiles cannot wake.
func (table Wakes) checkHandOffs() (found Findings) {
	deaf := map[string]bool{}
	for _, w := range table {
		switch {
		case w.Wakes != "no":
		case w.From == "operators" && !w.amongAgents:
			found.fail("nobody can wake %s, since it is allowed in no channel that the bot can see; "+
				"check its DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", w.To)
		case w.amongAgents && w.Reason == chat.BotsOff && !deaf[w.To]:
			deaf[w.To] = true
			found.warn("no agent can wake %s, since its %s is none (from %s); set it to mentions", w.To, w.Key, w.File)
		case w.amongAgents && w.Reason == chat.ChannelNotAllowed && w.From < w.To:
			found.warn("%s and %s share no channel; if they should work together, allow both in one", w.From, w.To)
		}
	}
	return found
}

func (table Wakes) String() string {
	var b strings.Builder
	out := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprint(out, "A mention by")
	for i, w := range table {
		if i > 0 && w.To == table[0].To {
			break
		}
		fmt.Fprint(out, "\twakes ", w.To)
	}
	for _, w := range table {
		if w.To == table[0].To {
			fmt.Fprint(out, "\n  ", w.From)
		}
		if w.amongAgents && w.Wakes == "no" {
			w.Wakes = "NO" // In capitals, since it blocks a hand-off.
		}
		fmt.Fprint(out, "\t", w.Wakes)
	}
	fmt.Fprintln(out)
	_ = out.Flush() // A Builder takes everything.
	return b.String()
}

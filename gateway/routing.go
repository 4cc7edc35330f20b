package gateway

import (
	"slices"
	"time"

	"postern/internal/chat"
	"postern/internal/record"
	"postern/profiles"
)

// A routing is one message on its way to the profiles.
type routing struct {
	view
	message     record.Message
	reading     profiles.Reading
	chain       record.Chain   // The chain that the message joins or would start.
	lastSpeaker string         // The profile that spoke last in the thread.
	synthetic   bool           // Discord never saw the message: it stands for a trigger.
	awaited     bool           // It tells an asker what came of its requests.
	handOff     handOff        // Set for a profile's reply.
	question    record.Request // The question that a person's message answers, if any.
	settled     []string       // Profiles whose decision about an earlier version of the message stands.
	follows     []record.Turn  // The turns that a person's message follows up on.
	repeatedFor []string       // The profiles for which a bot's post only repeats a person's message.
}

func newRouting(v view, m chat.Message) *routing {
	return &routing{view: v, message: record.Message{Message: m}, chain: newChain(m)}
}

// channel returns where the message wakes profiles. A worker's result returns
// to where the work was asked for.
func (r *routing) channel() chat.Channel {
	if a := r.handOff.from.Activity; a != nil {
		return a.From
	}
	return r.message.Channel
}

// channelFor returns where the message wakes one profile. An answer from the thread of a
// delegated task returns to where that was asked, and a follow-up joins the thread of its turn.
func (r *routing) channelFor(profile string) chat.Channel {
	for _, t := range r.handOff.answered {
		if t.Profile == profile && t.Channel.ID == r.channel().Parent && r.handOff.from.Kind() != record.PostTurn {
			return t.Channel
		}
	}
	if first, ok := r.followedTurn(profile); ok {
		return first.Channel
	}
	return r.channel()
}

// looksLikeOrder reports whether the message is a control word, or is written like one.
func (r *routing) looksLikeOrder() bool { return r.reading.Order.Verb != "" || r.reading.Marked != "" }

// hasEffect reports whether handling the message does more than store it.
func (r *routing) hasEffect() bool {
	return r.looksLikeOrder() || r.reading.Bot || len(r.reading.Off)+len(r.addressedBots()) > 0 || r.reachesProfile()
}

// reachesProfile reports whether the message addresses or wakes a profile.
func (r *routing) reachesProfile() bool {
	return slices.ContainsFunc(r.message.Decisions, func(d chat.Decision) bool { return d.Addressed || d.Reason.Wakes() })
}

// speaksToSomeone reports whether the message is for an agent or another person.
func (r *routing) speaksToSomeone() bool {
	return r.reading.Others || r.message.ReplyTo != nil && r.message.ReplyTo.Author.Kind == chat.Person || r.reachesProfile()
}

// keepEarlier lets the decisions about an earlier version of the message stand,
// but for profiles that only this version addresses.
func (r *routing) keepEarlier(earlier []chat.Decision) {
	for i, d := range r.message.Decisions {
		j := slices.IndexFunc(earlier, func(e chat.Decision) bool { return e.Profile == d.Profile })
		if j >= 0 && (!d.Addressed || earlier[j].Addressed || earlier[j].Reason.Wakes()) {
			r.message.Decisions[i] = earlier[j]
			r.settled = append(r.settled, d.Profile)
		}
	}
}

// refusalEmoji returns the reaction that tells an allowed author that a mention was in vain, or "".
func (r *routing) refusalEmoji(d chat.Decision) string {
	by := r.message.Author
	if !d.Addressed || d.Reason == chat.Halted && by.Kind != chat.Profile && !r.Allows(r.Get(d.Profile), by, r.dir) {
		return ""
	}
	return refusalEmoji[d.Reason]
}

// unansweredNotice returns the notice for a mention that no profile is there to answer, or "".
func (r *routing) unansweredNotice() string {
	switch by, in := r.message.Author, r.message.Channel; {
	case len(r.reading.Off) > 0 && (by.Kind == chat.Profile || r.mayControl(by, in)):
		return r.offNotice(r.reading.Off)
	case r.reading.Bot && len(r.reading.Addressed) == 0 && r.mayControl(by, in):
		return r.roster(in)
	}
	return ""
}

// addressedBots returns the users that the message mentions and that may be
// outside bots. Discord says which they are only in what it delivers.
func (r *routing) addressedBots() (bots []chat.ID) {
	switch r.message.Author.Kind {
	case chat.Profile:
		return slices.Clone(r.reading.Users)
	case chat.Person:
		for _, a := range r.message.Mentions {
			if a.Kind == chat.Bot && slices.Contains(r.reading.Users, a.ID) {
				bots = append(bots, a.ID)
			}
		}
	}
	return bots
}

// links ties outside bots to the message's chain: those that it addresses or
// answers, and its author, if that bot starts the chain by waking a profile.
func (r *routing) links(wakes bool) (links []record.Link) {
	bots := r.addressedBots()
	if by := r.handOff.from.By; by.Kind == chat.Bot {
		bots = append(bots, by.ID)
	}
	if by := r.message.Author; by.Kind == chat.Bot && wakes && r.chain.Origin == r.message.ID {
		bots = append(bots, by.ID)
	}
	for _, bot := range bots {
		links = append(links, record.Link{Channel: r.message.Channel.ID, Bot: bot, Chain: r.chain.ID, At: time.Now()})
	}
	return links
}

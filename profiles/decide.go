package profiles

import (
	"slices"
	"strings"

	"postern/internal/chat"
)

// A Situation is a message and all else that bears on whom it wakes.
type Situation struct {
	Message chat.Message
	Reading Reading
	// Starter is the person or outside bot that started the message's chain.
	// For a person's message it is the author.
	Starter chat.Author
	// HandBack lists the profiles to which this reply returns though it does
	// not name them. They count as addressed.
	HandBack    []string
	LastSpeaker string // The profile that spoke last in this thread, if any.
	// Follows lists the profiles that a person addressed just before this message, which
	// addresses nobody. It is for them alone, but does not pass a channel's halt as a mention does.
	Follows []string

	HaltedAll, HaltedHere bool
	HaltedProfiles        []string
}

// Decide returns one decision for each of s.Profiles, in the same order. The
// breaker may still hold a turn that it grants.
func (s *Set) Decide(in Situation, dir *chat.Directory) []chat.Decision {
	decisions := make([]chat.Decision, len(s.Profiles))
	if in.isUnaddressedDM() {
		if p := s.recipient(in.Message.Channel, dir); p != nil && (len(in.Follows) == 0 || slices.Contains(in.Follows, p.ID)) {
			in.Reading.Addressed = []string{p.ID}
		}
	}
	for i, p := range s.Profiles {
		addressing := in.addressingOf(p)
		v := s.judge(p, &in, addressing, dir)
		decisions[i] = chat.Decision{Profile: p.ID, Reason: v.reason, Addressed: addressing.Wakes(), Key: v.by.key, File: v.by.file}
	}
	return decisions
}

// isUnaddressedDM reports whether a person sent a direct message that names no profile.
func (in *Situation) isUnaddressedDM() bool {
	r, m := &in.Reading, &in.Message
	return m.Channel.Direct() && m.Author.Kind == chat.Person && len(r.Addressed)+len(r.Off) == 0 && !r.Bot
}

// Unclaimed reports whether m is a direct message for which there is no profile.
func (s *Set) Unclaimed(m chat.Message, r Reading, dir *chat.Directory) bool {
	in := Situation{Message: m, Reading: r}
	return in.isUnaddressedDM() && s.recipient(m.Channel, dir) == nil
}

// recipient returns the profile that gets a direct message in c which addresses
// nobody, or nil if that is in doubt.
func (s *Set) recipient(c chat.Channel, dir *chat.Directory) *Profile {
	switch own := dir.Bots[c.Bot]; {
	case own != nil:
		return s.profileForBot(own)
	case len(s.Profiles) == 1:
		return s.Profiles[0]
	}
	return s.Get(s.Gateway.DefaultProfile)
}

// A verdict is a reason and the setting behind it, if there is one.
type verdict struct {
	reason chat.Reason
	by     origin
}

// An origin is the key that decided something, and the file that set the key.
type origin struct{ key, file string }

func (s *sourced[T]) origin() origin { return origin{s.key, s.file} }

// addressingOf returns whether the message addresses p, another or nobody, before any policy applies.
func (in *Situation) addressingOf(p *Profile) chat.Reason {
	r := &in.Reading
	switch {
	case slices.Contains(r.Addressed, p.ID):
		return chat.Addressed
	case slices.Contains(in.HandBack, p.ID):
		return chat.HandedBack
	case slices.Contains(in.Follows, p.ID):
		return chat.NotAddressed
	case len(r.Addressed)+len(in.HandBack)+len(in.Follows) > 0 || r.Others || r.Bot:
		return chat.OtherAddressed
	}
	return chat.NotAddressed
}

// judge applies the rules in order; the first that fits gives the verdict.
func (s *Set) judge(p *Profile, in *Situation, addressing chat.Reason, dir *chat.Directory) verdict {
	author := &in.Message.Author
	switch {
	case author.Kind == chat.Profile && author.Profile == p.ID:
		return verdict{reason: chat.OwnMessage}
	case author.Kind == chat.Self || author.Kind == chat.System || in.Message.ContextOnly:
		return verdict{reason: chat.NoticeOrSystem}
	}
	if by, ok := s.checkChannel(p, &in.Message.Channel); !ok {
		return verdict{chat.ChannelNotAllowed, by}
	}
	if in.HaltedAll || slices.Contains(in.HaltedProfiles, p.ID) ||
		in.HaltedHere && (author.Kind != chat.Person && author.Kind != chat.Job || !addressing.Wakes()) {
		return verdict{reason: chat.Halted}
	}
	if author.Kind == chat.Job || author.Kind == chat.Event {
		return verdict{reason: addressing}
	}
	if author.Kind == chat.Person {
		return s.judgePerson(p, in, addressing, dir)
	}
	return s.judgeBot(p, in, addressing, dir)
}

func (s *Set) judgePerson(p *Profile, in *Situation, addressing chat.Reason, dir *chat.Directory) verdict {
	by, ok := s.checkPerson(p, &in.Message.Author, dir)
	switch {
	case !ok:
		return verdict{chat.UserNotAllowed, by}
	case addressing.Wakes():
		return verdict{addressing, by}
	case addressing == chat.OtherAddressed:
		return verdict{reason: addressing}
	case slices.Contains(in.Follows, p.ID):
		return verdict{chat.FollowUp, p.policy.followUp.origin()}
	}
	v := p.policy.judgeUnaddressed(&in.Message.Channel)
	if !v.reason.Wakes() && in.Message.Channel.Parent != 0 && in.LastSpeaker == p.ID {
		return verdict{chat.OwnThread, by}
	}
	return v
}

func (s *Set) judgeBot(p *Profile, in *Situation, addressing chat.Reason, dir *chat.Directory) verdict {
	author, mode := &in.Message.Author, &p.policy.allowBots
	v := verdict{addressing, mode.origin()}
	switch {
	case author.Kind != chat.Profile && !p.policy.bots.value.contains(author.ID):
		return verdict{chat.BotNotAllowed, p.policy.bots.origin()}
	case !p.policy.hearsBots():
		return verdict{chat.BotsOff, mode.origin()}
	case addressing == chat.NotAddressed && mode.value == botsAll:
		v = p.policy.judgeUnaddressed(&in.Message.Channel)
	}
	if v.reason.Wakes() {
		// A person whom p does not allow must not reach p through another agent.
		if by, ok := s.checkAuthor(p, &in.Starter, dir); !ok {
			return verdict{chat.StarterNotAllowed, by}
		}
	}
	return v
}

// judgeUnaddressed judges a message in c that addresses nobody.
func (p *policy) judgeUnaddressed(c *chat.Channel) verdict {
	switch {
	case !p.requireMention.value:
		return verdict{chat.FreeResponse, p.requireMention.origin()}
	case p.freeResponse.value.covers(c):
		return verdict{chat.FreeResponse, p.freeResponse.origin()}
	}
	return verdict{chat.NotAddressed, p.requireMention.origin()}
}

func (p *policy) hearsBots() bool {
	return p.allowBots.value == botsMentions || p.allowBots.value == botsAll
}

// IsOperator reports whether a may resume, continue and approve.
func (s *Set) IsOperator(a chat.Author, dir *chat.Directory) bool {
	operators := s.Gateway.Operators
	if len(operators) == 0 {
		operators = dir.Owners
	}
	return a.Kind == chat.Person && slices.Contains(operators, a.ID)
}

// Allows reports whether p may be shown a's messages at all, even as the history
// in a prompt.
func (s *Set) Allows(p *Profile, a chat.Author, dir *chat.Directory) bool {
	_, ok := s.checkAuthor(p, &a, dir)
	return ok
}

func (s *Set) checkAuthor(p *Profile, a *chat.Author, dir *chat.Directory) (origin, bool) {
	switch a.Kind {
	case chat.Person:
		return s.checkPerson(p, a, dir)
	case chat.Profile:
		return p.policy.allowBots.origin(), a.Profile == p.ID || p.policy.hearsBots()
	case chat.Bot:
		return p.policy.bots.origin(), p.policy.hearsBots() && p.policy.bots.value.contains(a.ID)
	}
	return origin{}, a.Kind == chat.Job
}

func (s *Set) checkPerson(p *Profile, a *chat.Author, dir *chat.Directory) (origin, bool) {
	users, roles := &p.policy.users, &p.policy.roles
	switch {
	case users.value.contains(a.ID):
		return users.origin(), true
	case roles.value.all || slices.ContainsFunc(a.Roles, roles.value.contains):
		return roles.origin(), true
	case s.IsOperator(*a, dir):
		return users.origin(), true
	case len(users.value.ids) == 0 && len(roles.value.ids) > 0:
		return roles.origin(), false // Name the list that is in use.
	}
	return users.origin(), false
}

// NeedsRoles reports whether some profile allows or refuses a person according to their roles.
func (s *Set) NeedsRoles(person chat.Author, dir *chat.Directory) bool {
	person.Roles = nil
	return slices.ContainsFunc(s.Routes(), func(p *Profile) bool {
		return len(p.policy.roles.value.ids) > 0 && !s.Allows(p, person, dir)
	})
}

// AllowsChannel reports whether p may be woken in c.
func (s *Set) AllowsChannel(p *Profile, c chat.Channel) bool {
	_, ok := s.checkChannel(p, &c)
	return ok
}

func (s *Set) checkChannel(p *Profile, c *chat.Channel) (origin, bool) {
	allowed, ignored := &p.policy.allowed, &p.policy.ignored
	switch guilds := s.Gateway.Guilds; {
	case *c == chat.Channel{}: // Work outside Discord, such as mail.
		return origin{}, true
	case c.Guild != 0 && len(guilds) > 0 && !slices.Contains(guilds, c.Guild):
		return origin{key: "POSTERN_GUILDS"}, false
	case ignored.value.covers(c), len(ignored.value.names) > 0 && c.Guild != 0 && ruleName(c) == "": // Its name could be any of them.
		return ignored.origin(), false
	case c.Direct() && !p.policy.users.value.all && !p.policy.roles.value.all:
		// Where everyone is allowed, a list of channels is all that keeps people out.
		return origin{}, true
	}
	return allowed.origin(), len(allowed.value.ids)+len(allowed.value.names) == 0 || allowed.value.covers(c)
}

func (l *idList) contains(id chat.ID) bool { return l.all || slices.Contains(l.ids, id) }

// ruleName returns the name that a rule knows c by. A thread goes by its parent's, since anyone may choose the thread's own.
func ruleName(c *chat.Channel) string {
	if c.Parent != 0 {
		return c.ParentName
	}
	return c.Name
}

// covers reports whether c is listed.
func (l *channelList) covers(c *chat.Channel) bool {
	name := ruleName(c)
	return l.all || slices.ContainsFunc(l.ids, c.Within) ||
		slices.ContainsFunc(l.names, func(listed string) bool { return strings.EqualFold(listed, name) })
}

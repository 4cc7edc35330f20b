package sandbox

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

const (
	// maxHistory bounds a channel's messages and a person's ephemeral messages.
	// The oldest are forgotten, with no event.
	maxHistory    = 250_000
	nonceLifetime = 5 * time.Minute
)

type nonceKey struct{ author, nonce string }

// deliver stores a composed message and announces it.
func (s *Server) deliver(m *message) {
	s.messages[m.id] = m
	if m.flags&flagEphemeral == 0 {
		m.channel.lastID = slices.MaxFunc([]string{m.channel.lastID, m.id}, compareIDs)
		s.updateThread(m)
	}
	container := m.container()
	if len(*container) == maxHistory {
		s.forgetMessage((*container)[0])
		*container = (*container)[1:]
	}
	i, _ := position(*container, m.id)
	*container = slices.Insert(*container, i, m)
	s.announceMessage("MESSAGE_CREATE", m)
}

// container returns the list in which a message is kept.
func (m *message) container() *[]*message {
	if m.flags&flagEphemeral != 0 {
		return &m.interaction.person.ephemeral
	}
	return &m.channel.history
}

// updateThread applies a new message to its thread, if any: the thread reopens,
// and the author and the pinged users join.
func (s *Server) updateThread(m *message) {
	ch := m.channel
	if ch.parent == nil {
		return
	}
	ch.sent++
	s.noteActivity(ch)
	for _, joiner := range append([]wireUser{m.author}, m.pings.users...) {
		if u, err := s.user(joiner.ID); err == nil {
			ch.members[u.ID] = u
		}
	}
	if ch.state.Archived {
		s.setThreadState(ch, false, ch.state.Locked)
	}
}

// postSystemMessage posts one of Discord's own messages about what u did.
func (s *Server) postSystemMessage(ch *channel, u *user, kind int, content string, ref *reference) {
	m := &message{sender: u.sender(), id: s.ids.next(), channel: ch, kind: kind, sent: time.Now(), reference: ref}
	m.content = content
	if kind == messageThreadStarter {
		m.repliesTo = s.messages[string(ref.MessageID)]
	}
	s.deliver(m)
}

func position(history []*message, id string) (int, bool) {
	return slices.BinarySearchFunc(history, id, func(m *message, id string) int { return compareIDs(m.id, id) })
}

func (s *Server) forgetMessage(m *message) {
	m.deleted = true
	delete(s.messages, m.id)
}

func (s *Server) removeMessage(m *message) {
	s.forgetMessage(m)
	container := m.container()
	*container = slices.DeleteFunc(*container, func(other *message) bool { return other == m })
	s.multicast("MESSAGE_DELETE", m.channel.intent(intentMessages), struct {
		ID        string `json:"id"`
		ChannelID string `json:"channel_id"`
		GuildID   string `json:"guild_id,omitempty"`
	}{m.id, m.channel.id, m.channel.guildID()}, m.visibleTo)
}

func (s *Server) message(id string) (*message, error) {
	if m, ok := s.messages[id]; ok {
		return m, nil
	}
	return nil, errUnknownMessage
}

func (s *Server) messageIn(ch *channel, id string) (*message, error) {
	if m, ok := s.messages[id]; ok && m.channel == ch && m.flags&flagEphemeral == 0 {
		return m, nil
	}
	return nil, errUnknownMessage
}

func (s *Server) messageOf(c *call) (*message, error) {
	ch, err := s.channelOf(c)
	if err != nil {
		return nil, err
	}
	return s.messageIn(ch, c.PathValue("message"))
}

func (s *Server) createMessage(c *call, ch *channel) (any, error) {
	d, err := c.draft()
	if err := cmp.Or(err, checkText("nonce", d.nonce(), 0, 25)); err != nil {
		return nil, err
	}
	key := nonceKey{c.user.ID, d.nonce()}
	m, seen := s.nonces.Get(key)
	if !seen || !d.EnforceNonce || time.Since(m.sent) > nonceLifetime {
		if m, err = s.send(ch, c.user.sender(), d); err != nil {
			return nil, err
		}
		if key.nonce != "" {
			s.nonces.Add(key, m)
		}
	}
	w := m.wire(c.user)
	w.Nonce = m.nonce
	return w, nil
}

func (s *Server) getMessage(c *call, m *message) (any, error) {
	if !m.channel.allows(c.user, ReadHistory) {
		return nil, errNoAccess
	}
	return m.wire(c.user), nil
}

func (s *Server) patchMessage(c *call, m *message) (any, error) {
	d, err := c.draft()
	switch {
	case err != nil:
		return nil, err
	case m.user != c.user:
		return nil, errNotAuthor
	case m.isSystem():
		return nil, errSystemMessage
	}
	if err := s.edit(m, d); err != nil {
		return nil, err
	}
	return m.wire(c.user), nil
}

func (s *Server) deleteMessage(c *call, m *message) (any, error) {
	if c.user.Bot && m.user != c.user {
		return nil, errNoPermission
	}
	s.removeMessage(m)
	return nil, nil
}

// listMessages answers newest first, whichever way the page was chosen.
func (s *Server) listMessages(c *call, ch *channel) (any, error) {
	page, err := pageOf(ch.history, c)
	if err != nil {
		return nil, err
	}
	messages := []*wireMessage{}
	if ch.allows(c.user, ReadHistory) {
		for _, m := range slices.Backward(page) {
			messages = append(messages, m.wire(c.user))
		}
	}
	return messages, nil
}

func pageOf(history []*message, c *call) ([]*message, error) {
	limit, err := c.pageSize(1)
	if err != nil {
		return nil, err
	}
	query, anchored := c.URL.Query(), false
	start := len(history) - limit
	for _, name := range []string{"before", "after", "around"} {
		if !query.Has(name) {
			continue
		}
		id, err := strconv.ParseUint(query.Get(name), 10, 64)
		if err != nil {
			return nil, invalid(name, "NUMBER_TYPE_COERCE", "Value is not snowflake.")
		} else if anchored {
			return nil, invalid(name, "MUTUALLY_EXCLUSIVE", "Only one of before, after and around may be given.")
		}
		i, found := position(history, strconv.FormatUint(id, 10))
		switch anchored, start = true, i; {
		case name == "before":
			start -= limit
		case name == "around":
			start -= limit / 2
		case found:
			start++
		}
	}
	return history[max(start, 0):min(start+limit, len(history))], nil
}

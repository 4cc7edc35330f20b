package sandbox

import (
	"net/http"
	"slices"
	"strings"
	"unicode"
)

const maxReactions = 20

type reaction struct {
	emoji string
	users []*user
}

type emoji struct {
	ID   *string `json:"id"`
	Name string  `json:"name"`
}

type wireReaction struct {
	Emoji   emoji `json:"emoji"`
	Count   int   `json:"count"`
	Details struct {
		Burst  int `json:"burst"`
		Normal int `json:"normal"`
	} `json:"count_details"`
	Me          bool      `json:"me"`
	MeBurst     bool      `json:"me_burst"`
	BurstColors [0]string `json:"burst_colors"`
}

func (m *message) wireReactions(viewer *user) []wireReaction {
	var all []wireReaction
	for _, r := range m.reactions {
		w := wireReaction{Emoji: emoji{Name: r.emoji}, Count: len(r.users), Me: slices.Contains(r.users, viewer)}
		w.Details.Normal = w.Count
		all = append(all, w)
	}
	return all
}

// looksLikeEmoji tells an emoji from a name such as ":eyes:". Guilds here
// have none of their own.
func looksLikeEmoji(text string) bool {
	return length(text) <= 16 && !strings.ContainsAny(text, ":%") &&
		strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && (!unicode.IsLetter(r) || r == 'ℹ') })
}

func (s *Server) setReaction(c *call, m *message) (any, error) {
	name := c.PathValue("emoji")
	switch {
	case !looksLikeEmoji(name):
		return nil, errUnknownEmoji
	case m.channel.state.Archived:
		return nil, errArchived
	case c.Method == http.MethodDelete:
		s.unreact(c.user, m, name)
		return nil, nil
	default:
		return nil, s.react(c.user, m, name)
	}
}

func (m *message) reaction(name string) *reaction {
	r, _ := find(m.reactions, nil, func(r *reaction) bool { return r.emoji == name })
	return r
}

func (s *Server) react(u *user, m *message, name string) error {
	r := m.reaction(name)
	switch {
	case !m.channel.allows(u, ReadHistory), r == nil && !m.channel.allows(u, AddReactions):
		return errNoPermission
	case r == nil && len(m.reactions) == maxReactions:
		return errTooManyEmoji
	case r == nil:
		r = &reaction{emoji: name}
		m.reactions = append(m.reactions, r)
	case slices.Contains(r.users, u):
		return nil
	}
	r.users = append(r.users, u)
	s.announceReaction("MESSAGE_REACTION_ADD", u, m, name)
	return nil
}

func (s *Server) unreact(u *user, m *message, name string) {
	r := m.reaction(name)
	if r == nil || !slices.Contains(r.users, u) {
		return
	}
	r.users = slices.DeleteFunc(r.users, func(other *user) bool { return other == u })
	m.reactions = slices.DeleteFunc(m.reactions, func(r *reaction) bool { return len(r.users) == 0 })
	s.announceReaction("MESSAGE_REACTION_REMOVE", u, m, name)
}

func (s *Server) announceReaction(event string, u *user, m *message, name string) {
	ch := m.channel
	s.broadcast(event, ch.intent(intentReactions), ch, struct {
		UserID    string  `json:"user_id"`
		ChannelID string  `json:"channel_id"`
		MessageID string  `json:"message_id"`
		GuildID   string  `json:"guild_id,omitempty"`
		Member    *member `json:"member,omitempty"`
		Emoji     emoji   `json:"emoji"`
		Burst     bool    `json:"burst"`
		Type      int     `json:"type"`
	}{UserID: u.ID, ChannelID: ch.id, MessageID: m.id, GuildID: ch.guildID(), Member: ch.memberOf(u.ID), Emoji: emoji{Name: name}})
}

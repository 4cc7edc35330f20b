package discord

import (
	"context"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"postern/internal/chat"
)

// An echo identifies a message that Postern posted, so that Find can tell whether a post landed.
type echo struct {
	id, channel chat.ID
	author      chat.ID
	key         string // The chat.Post's Key, if a nonce or a receipt has shown it.
	digest      digest
}

// A digest is a hash of a message's text and, for a webhook's message, of the name shown.
type digest [sha256.Size]byte

var (
	customEmoji = regexp.MustCompile(`<a?(:\w+:)\d+>`)
	emojiByName = regexp.MustCompile(`:\w+:`)
)

// digestOf ignores what Discord may rewrite: it trims spaces, removes invisible characters
// such as U+202E, and corrects a custom emoji's name or leaves only the name.
func digestOf(name, text string) digest {
	lasting := func(s string) string {
		s = strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector) {
				return -1
			}
			return r
		}, s)
		return emojiByName.ReplaceAllString(customEmoji.ReplaceAllString(s, "$1"), ":")
	}
	return sha256.Sum256([]byte(lasting(name) + "\x00" + lasting(text)))
}

func echoOf(m *message) echo {
	name := ""
	if m.Webhook != 0 {
		name = m.Author.Username
	}
	return echo{m.ID, m.Channel, m.Author.ID, m.Nonce, digestOf(name, m.Content)}
}

// matchesPost reports whether e is p as a webhook, the root bot or the profile's bot would post it.
func (s *shared) matchesPost(e echo, p chat.Post, after chat.ID) bool {
	switch {
	case p.Replaces != 0 || e.channel != p.Channel.ID || e.id <= after:
		return false
	case e.key != "":
		return e.key == p.Key
	}
	if own := s.botSet.Load().exclusiveBot(p.As.Profile); own != nil && own.self() == e.author && e.digest == digestOf("", p.Text) {
		return true
	}
	return e.digest == digestOf("", botText(p)) || p.As.Name != "" && e.digest == digestOf(p.As.Name, p.Text)
}

// IsEcho reports whether m, from the socket or from history, is the message that posting p made.
func (c *Client) IsEcho(p chat.Post, m chat.Message) bool {
	e, ok := c.echoes.get(m.ID)
	if !ok {
		name := m.Author.Name
		if c.isOwnBot(m.Author.ID) {
			name = ""
		}
		e = echo{id: m.ID, channel: m.Channel.ID, author: m.Author.ID, digest: digestOf(name, m.Text)}
	}
	if m.OpensThreadIn(p.Channel.ID) {
		p.Channel = m.Channel
	}
	return m.Author.Kind == chat.Self && c.matchesPost(e, p, 0)
}

// addEcho records a message of Postern's, from the socket or from its
// receipt. Either may come first, and the record that has the key wins.
func (s *shared) addEcho(e echo) {
	if e.key != "" {
		s.echoes.put(e.id, e)
	} else {
		s.echoes.add(e.id, e)
	}
}

// Find returns the message, newer than after, that an earlier Send of p posted.
// Zero means that there is surely none, and chat.ErrCannotTell that Discord will
// not say. An edit or a removal is never found, since it is safe to send again.
func (c *Client) Find(ctx context.Context, p chat.Post, after chat.ID) (chat.ID, error) {
	if p.Replaces != 0 {
		return 0, nil
	}
	for _, id := range slices.Sorted(slices.Values(c.echoes.keys())) {
		if e, ok := c.echoes.get(id); ok && c.matchesPost(e, p, after) {
			return id, nil
		}
	}
	if _, err := c.application(ctx); err != nil {
		return 0, err
	}
	find := c.findInHistory
	if p = c.inForum(p); p.Channel.Forum {
		find = c.findInForum
	}
	id, err := find(ctx, p, after)
	switch r := refusalIn(err); {
	case r.has(codeUnknownChannel):
		return 0, nil // Sending again will be refused, with the reason.
	case r != nil:
		return 0, chat.ErrCannotTell
	}
	return id, err
}

func (c *Client) findInHistory(ctx context.Context, p chat.Post, after chat.ID) (chat.ID, error) {
	list := ListMessages.Request(p.Channel.ID)
	for from := after; ; {
		got, err := c.readPage(ctx, list.withQuery("limit", maxPage).withQuery("after", from))
		if err == nil && got.size == 0 && from == after {
			// History that the bot may not read comes back empty too, so look for any message at all.
			if got, err = c.readPage(ctx, list.withQuery("limit", 1)); err == nil && got.size == 0 {
				return 0, c.confirmEmpty(ctx, p.Channel)
			}
		}
		if err != nil {
			return 0, err
		}
		for _, m := range got.messages {
			if m.ID > after && c.IsEcho(p, c.translate(m, p.Channel)) {
				return m.ID, nil
			}
		}
		if got.size < maxPage || got.newest <= from {
			return 0, nil
		}
		from = got.newest
	}
}

// confirmEmpty returns nil if the channel has never had a message.
func (c *Client) confirmEmpty(ctx context.Context, in chat.Channel) error {
	var ch channel
	if err := c.rest.do(ctx, GetChannel.Request(in.ID), &ch); err != nil || ch.Last == 0 {
		return err
	}
	return chat.ErrCannotTell
}

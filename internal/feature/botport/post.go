package botport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/internal/record"
	"postern/internal/work"
)

const maxContent = 2000

// verbatim are the fields of a bot's message that go to Discord as they are.
// The rest are Postern's to set: who speaks, where, and whom that notifies.
var verbatim = []string{"embeds", "attachments", "components", "flags", "poll"}

func (c *call) createMessage() (any, error) {
	body, post, err := c.readMessage()
	if err != nil {
		return nil, err
	}
	s := work.PostRequest{Kind: work.BotMessage, Profile: c.profile.ID, Channel: c.in, Verbatim: post, Text: post.Text}
	s.ReplyTo = parse(body["message_reference"]).id("message_id")
	if s.Text == "" && len(post.Files) == 0 && !slices.ContainsFunc([]string{"embeds", "components", "poll"}, body.nonEmpty) {
		return nil, errEmpty
	}
	link, err := c.replyLink(body)
	if err != nil {
		return nil, err
	}
	s.Verbatim.Text, s.Verbatim.Ping = withLink(link, s.Text), c.pings(s.Text, body)
	id, err := c.Core.Post(c.Context(), s)
	if err != nil {
		return nil, err
	}
	m := c.ownMessage(id, s.Verbatim)
	o, _ := c.rawMessage(c.Context(), m)
	c.patchMessage(o, m)
	if body.has("nonce") {
		o["nonce"] = body["nonce"]
	}
	c.bot.forwarded.Add(id, m)
	c.bot.currentSession().dispatch("MESSAGE_CREATE", o)
	return o, nil
}

func (c *call) editMessage() (any, error) {
	body, post, err := c.readMessage()
	if err != nil {
		return nil, err
	}
	m, err := c.storedOwnMessage()
	if err != nil {
		return nil, err
	}
	// What an edit does not name stays as it is.
	for _, key := range []string{"attachments", "components"} {
		if post.Verbatim[key] == nil {
			post.Verbatim[key] = encode(nil)
		}
	}
	if body["content"] != nil {
		m.Text = post.Text
	}
	before, _ := c.rawMessage(c.Context(), m)
	link, _ := cutLink(postedText(before, c.profile.Name))
	if discord.OnlyComponents(before) { // The flag is permanent, so an edit need not repeat it.
		discord.SetOnlyComponents(post.Verbatim)
	}
	if discord.OnlyComponents(post.Verbatim) {
		link = ""
	}
	post.Text, m.Text = withLink(link, m.Text), c.set.Redactor().Redact(m.Text)
	switch err := c.replace(post); {
	case errors.Is(err, work.ErrHalted):
		// A bot that streams by edits seldom catches their errors, and Node ends a process on one.
		c.bot.refusals.Do(func() { c.bot.log.Warn("a bot's edit was dropped", "cause", err) })
		c.patchMessage(before, m)
		return before, nil
	case err != nil:
		return nil, err
	}
	o, _ := c.fetchMessage(c.Context(), m)
	c.patchMessage(o, m)
	m.Embedded = discord.Embedded(encode(o))
	return o, c.Core.Amend(context.WithoutCancel(c.Context()), m)
}

func (c *call) deleteMessage() (any, error) {
	if _, err := c.storedOwnMessage(); err != nil {
		return nil, err
	}
	return nil, c.replace(chat.Post{Remove: true})
}

func (c *call) replace(post chat.Post) error {
	post.Channel, post.Replaces, post.As = c.in, c.message, chat.Persona{Profile: c.profile.ID, Name: c.profile.Name}
	act := c.act()
	act.Amends = true
	return c.Core.Do(c.Context(), act, func(ctx context.Context) error {
		post, err := c.Core.Redact(ctx, post)
		if err == nil {
			_, err = c.Discord.Send(ctx, post)
		}
		return err
	})
}

// storedOwnMessage returns the message in the path, if Postern's record has it as the bot's.
func (c *call) storedOwnMessage() (chat.Message, error) {
	m, err := record.OrZero(c.Records.Message(c.Context(), c.message))
	if err == nil && (m.Author.Kind != chat.Profile || m.Author.Profile != c.profile.ID || m.Channel.ID != c.in.ID) {
		err = errNotOwn
	}
	m.Channel = c.in
	return m.Message, err
}

func (c *call) ownMessage(id chat.ID, post chat.Post) chat.Message {
	return chat.Message{ID: id, Channel: c.in, Text: post.Text, Author: chat.Author{Kind: chat.Profile, Profile: c.profile.ID, Name: c.profile.Name}}
}

// readMessage reads a new or an edited message.
func (c *call) readMessage() (object, chat.Post, error) {
	body, files, err := c.body()
	var text string
	switch {
	case err != nil:
	case body.has("content") && json.Unmarshal(body["content"], &text) != nil:
		err = invalid("content must be a string")
	case utf8.RuneCountInString(text) > maxContent:
		err = invalid("content must be 2000 or fewer in length")
	// A button's press would come to Postern, which could take it for one of its own buttons.
	case bytes.Contains(encode(read[any](body["components"])), []byte(`"custom_id"`)):
		err = c.unsupported("buttons or menus")
	case discord.OnlyComponents(body) && text != "":
		err = invalid("content cannot be used with the flag IS_COMPONENTS_V2")
	case body.nonEmpty("sticker_ids"):
		err = c.unsupported("stickers")
	case read[int](parse(body["message_reference"])["type"]) != 0:
		err = c.unsupported("forwards")
	}
	if err != nil {
		return nil, chat.Post{}, err
	}
	post := chat.Post{Files: files, Verbatim: object{}, Embedded: discord.Embedded(encode(body))}
	if post.Text = c.mentionsToDiscord(strings.TrimSpace(text), c.in.Guild); utf8.RuneCountInString(post.Text) > maxContent {
		post.Text = c.mentionsToDiscord(strings.TrimSpace(text), 0) // By name, which is shorter than a role's mention.
	}
	if attachments := read[[]object](body["attachments"]); len(attachments) > 0 {
		for _, a := range attachments {
			if a != nil {
				a.set("id", a.id("id")) // Discord's schema asks for a string.
			}
		}
		body.set("attachments", attachments)
	}
	for _, key := range verbatim {
		if body.has(key) {
			post.Verbatim[key] = body[key]
		}
	}
	return body, post, nil
}

func (c *call) unsupported(what string) error {
	c.bot.warn("has sent " + what + ", which Postern does not carry")
	return forbidden("Postern does not carry " + what + "; send the message without")
}

// replyLink returns the link for a reply, or "" if there is nothing to link to.
func (c *call) replyLink(body object) (string, error) {
	to := parse(body["message_reference"]).id("message_id")
	if to == 0 || discord.OnlyComponents(body) {
		return "", nil
	}
	if stored, err := record.OrZero(c.Records.Message(c.Context(), to)); err != nil || stored.ID != 0 && stored.Channel.ID != c.in.ID {
		return "", err
	}
	return linkTo(c.in, to), nil
}

// withLink leaves the link out rather than cut the text.
func withLink(link, text string) string {
	if utf8.RuneCountInString(link+text) > maxContent {
		return text
	}
	return strings.TrimSpace(link + text)
}

// pings returns the users whom a text mentions, as far as the bot wants them notified.
func (c *call) pings(text string, body object) []chat.ID {
	users := c.set.Read(c.ownMessage(0, chat.Post{Text: text}), "", c.dir).Users
	allowed := parse(body["allowed_mentions"])
	if !body.has("allowed_mentions") || slices.Contains(read[[]string](allowed["parse"]), "users") {
		return users
	}
	listed := idsIn(allowed["users"])
	return slices.DeleteFunc(users, func(id chat.ID) bool { return !slices.Contains(listed, id) })
}

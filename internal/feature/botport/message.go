package botport

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"postern/internal/chat"
	"postern/internal/discord"
	"postern/profiles"
)

const typeReply = 19

// rawMessage returns Discord's object for a message: from its event if that was
// recent, else as Discord has it now, else a stub.
// It also reports whether Discord says that the message is deleted.
func (v view) rawMessage(ctx context.Context, m chat.Message) (_ object, deleted bool) {
	data, _ := v.events.Peek(m.ID)
	if o := parse(data); o.has("author") { // An update that only adds a link's preview has none.
		return o, false
	}
	return v.fetchMessage(ctx, m)
}

func (v view) fetchMessage(ctx context.Context, m chat.Message) (_ object, deleted bool) {
	var data json.RawMessage
	err := v.Discord.Call(ctx, m.Channel, discord.GetMessage.Request(m.Channel.ID, m.ID), &data)
	if _, code, _ := discord.Refused(err); code == errUnknownMessage.Code {
		return stubMessage(m), true
	} else if err != nil {
		v.bot.log.Warn("cannot read a message; its bot gets only the text", "message", m.ID, "err", err)
		return stubMessage(m), false
	}
	return parse(data), false
}

// stubMessage returns the fewest fields that every library accepts as a message.
func stubMessage(m chat.Message) object {
	o := parse(json.RawMessage(`{"type":0,"edited_timestamp":null,"tts":false,"pinned":false,"mention_everyone":false,
		"mentions":[],"mention_roles":[],"attachments":[],"embeds":[]}`))
	o.set("id", m.ID)
	o.set("channel_id", m.Channel.ID)
	o.set("timestamp", m.ID.Time().UTC())
	o.set("content", m.Text)
	o.set("author", user{ID: max(m.Author.ID, 1), Username: m.Author.Name, Discriminator: "0000", Bot: m.Author.Kind == chat.Bot})
	return o
}

// patchMessage rewrites a message object for the bot. m says who wrote it, and who
// wrote what it replies to.
func (v view) patchMessage(o object, m chat.Message) {
	v.patchProfiles(o, m.Author, m.Channel)
	if m.Channel.Direct() {
		o.set("channel_type", 1)
	} else {
		o.set("guild_id", m.Channel.Guild)
	}
	if m.Author.Kind == chat.Person && !m.Channel.Direct() && !o.has("member") {
		o.set("member", object{"roles": encode(append([]chat.ID{}, m.Author.Roles...)), "flags": encode(0)})
	}
	if !o.has("referenced_message") {
		return
	}
	// The bot may read a message that an allowed person replies to, whoever wrote it.
	if m.ReplyTo == nil || m.Author.Kind != chat.Person && !v.allowsAuthor(m.ReplyTo.Author) {
		delete(o, "referenced_message")
		return
	}
	quoted := parse(o["referenced_message"])
	v.patchProfiles(quoted, m.ReplyTo.Author, m.Channel)
	delete(quoted, "referenced_message")
	o.set("referenced_message", quoted)
	v.bot.repliedTo.Add(m.ReplyTo.ID, struct{}{})
}

func (v view) allowsAuthor(a chat.Author) bool { return v.set.Allows(v.profile, a, v.dir) }

// patchProfiles shows the profiles in a message as bot users.
func (v view) patchProfiles(o object, by chat.Author, in chat.Channel) {
	if o.has("thread") && !v.allowsChannelObject(o["thread"]) {
		delete(o, "thread")
	}
	text := read[string](o["content"])
	if p := v.set.Get(by.Profile); p != nil && by.Kind == chat.Profile {
		text = restoreReply(o, postedText(o, p.Name), in)
		if !o.has("webhook_id") {
			discord.RemoveNameComponent(o, p.Name)
		}
		o.set("author", userOf(p))
		for _, key := range []string{"webhook_id", "application_id", "member", "nonce"} {
			delete(o, key)
		}
	}
	if !o.has("content") {
		return // An update that only adds a link's preview.
	}
	o.set("content", v.set.ReplaceMentions(text, v.dir, func(p *profiles.Profile) string {
		addMention(o, p)
		return mentionOf(p)
	}))
	// The bot has the real bot's roles, and must not take a mention of those for its own.
	roles := slices.DeleteFunc(idsIn(o["mention_roles"]), func(id chat.ID) bool {
		return slices.Contains(v.dir.SelfRoles, id) || v.set.Find(v.dir.Roles[id]) != nil
	})
	o.set("mention_roles", append([]chat.ID{}, roles...))
}

func addMention(o object, p *profiles.Profile) {
	mentions := read[[]object](o["mentions"])
	if !slices.ContainsFunc(mentions, func(u object) bool { return u.id("id") == p.VirtualUser() }) {
		o.set("mentions", append(mentions, parse(encode(userOf(p)))))
	}
}

// postedText returns the text of a profile's post as the profile sent it.
func postedText(o object, name string) string {
	text := read[string](o["content"])
	if o.has("webhook_id") {
		return text
	}
	return discord.WithoutName(text, name)
}

// linkTo returns the line that stands for a reply, which a webhook cannot make.
func linkTo(in chat.Channel, message chat.ID) string {
	server := in.Guild.String()
	if in.Direct() {
		server = "@me"
	}
	return fmt.Sprintf("-# ↪ https://discord.com/channels/%s/%s/%s\n", server, in.ID, message)
}

// Discord trims the line break from a link that no text follows.
var replyLink = regexp.MustCompile(`^-# ↪ https://discord\.com/channels/[\w@]+/\d+/(\d+)(\n|$)`)

// cutLink separates a post's reply link, if it has one, from its text.
func cutLink(text string) (link, rest string) {
	found := replyLink.FindStringSubmatch(text)
	switch {
	case found == nil:
		return "", text
	case found[2] == "":
		return text + "\n", ""
	}
	return found[0], text[len(found[0]):]
}

// restoreReply makes a reply of a post with a link, and returns the rest of its text.
func restoreReply(o object, text string, in chat.Channel) string {
	link, rest := cutLink(text)
	if link == "" {
		return text
	}
	reference := object{"message_id": encode(replyLink.FindStringSubmatch(link)[1]), "channel_id": encode(in.ID)}
	if !in.Direct() {
		reference.set("guild_id", in.Guild)
	}
	o.set("type", typeReply)
	o.set("message_reference", reference)
	return rest
}

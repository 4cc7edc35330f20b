package gateway

import (
	"unicode/utf8"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/profiles"
)

const (
	// maxParts is the most messages that a reply may take. A longer one becomes a file.
	maxParts = 10
	// excerptLength is how much of such a reply is shown beside the file.
	excerptLength = 600
	// excerptMentions is how many of the people whom it mentions are named there.
	excerptMentions = 20
)

func personaOf(p *profiles.Profile) chat.Persona {
	return chat.Persona{Profile: p.ID, Name: p.Name, AvatarURL: p.AvatarURL}
}

// post adds a turn's reply, in parts, the first in place of its draft.
func (c *change) post(t record.Turn, parts []chat.Post) {
	// An edit notifies nobody, so a reply that is meant to is posted anew.
	if t.Drafted && len(parts[0].Ping) > 0 {
		c.withdrawDraft(&t)
	}
	for i, part := range parts {
		p := record.Post{Post: part, Turn: t.ID, Last: i == len(parts)-1}
		p.Key, p.Channel, p.Continues = newID(), t.Channel, i > 0
		if i == 0 && t.Drafted {
			p.Slot = t.ID
		}
		c.putPost(p, record.Queued)
	}
	c.putTurn(t, record.Posting, "")
}

// split returns the messages that a profile's reply takes, at least one.
func (c *change) split(p *profiles.Profile, text string, files []adapters.File) []chat.Post {
	text = c.redactor().Redact(text) // A cut could leave half a secret in each part.
	shown := text
	if len(text) <= maxParts*chat.MaxText*utf8.UTFMax { // Anything longer becomes a file.
		shown = markdown.WithoutTables(text)
	}
	var parts []chat.Post
	for _, text := range markdown.Split(shown, chat.MaxText) {
		parts = append(parts, chat.Post{Text: text})
	}
	if len(parts) > maxParts {
		// Discord notifies nobody of a mention in a file.
		users := c.readAs(p, text).Users
		parts = []chat.Post{{
			Text:  markdown.Split(parts[0].Text, excerptLength)[0] + "\n-# " + mentions(users[:min(len(users), excerptMentions)]) + "The whole reply is in the file.",
			Files: []chat.File{{Name: "reply.md", Data: []byte(text)}},
		}}
	}
	if len(parts) == 0 || len(files) > 0 && len(parts[0].Files) > 0 {
		parts = append(parts, chat.Post{})
	}
	last := &parts[len(parts)-1]
	last.Files = append(last.Files, postFiles(files)...)
	for i := range parts {
		parts[i].As = personaOf(p)
		parts[i].Ping = c.readAs(p, parts[i].Text).Users
	}
	return parts
}

func postFiles(files []adapters.File) (list []chat.File) {
	for _, f := range files {
		list = append(list, chat.File{Name: f.Name, Data: f.Data})
	}
	return list
}

// splitQuietly is like split, for text that is to notify nobody.
func (c *change) splitQuietly(p *profiles.Profile, text string, files []adapters.File, buttons []chat.Button) []chat.Post {
	parts := c.split(p, text, files)
	for i := range parts {
		parts[i].Ping = nil
	}
	parts[len(parts)-1].Buttons = buttons
	return parts
}

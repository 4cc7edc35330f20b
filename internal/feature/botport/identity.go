package botport

import (
	"encoding/json"
	"regexp"
	"time"

	"postern/internal/chat"
	"postern/profiles"
)

type user struct {
	ID            chat.ID `json:"id"`
	Username      string  `json:"username"`
	Discriminator string  `json:"discriminator"` // With "0000", discord.py notices a new name.
	Avatar        *string `json:"avatar"`
	Bot           bool    `json:"bot"`
}

type member struct {
	User     *user     `json:"user,omitempty"`
	Roles    []chat.ID `json:"roles"`
	JoinedAt time.Time `json:"joined_at"`
	Flags    int       `json:"flags"`
	Deaf     bool      `json:"deaf"`
	Mute     bool      `json:"mute"`
}

type application struct {
	ID          chat.ID   `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Icon        *string   `json:"icon"`
	Origins     [0]string `json:"rpc_origins"`
	Public      bool      `json:"bot_public"`
	NeedsGrant  bool      `json:"bot_require_code_grant"`
	VerifyKey   string    `json:"verify_key"`
	Flags       int       `json:"flags"`
	Owner       user      `json:"owner"`
}

func userOf(p *profiles.Profile) *user {
	return &user{ID: p.VirtualUser(), Username: p.Name, Discriminator: "0000", Bot: true}
}

// memberOf gives a profile the roles of the real bot, whose permissions it acts with.
func memberOf(p *profiles.Profile, roles []chat.ID) member {
	return member{User: userOf(p), Roles: append([]chat.ID{}, roles...), JoinedAt: p.VirtualUser().Time().UTC()}
}

// application is the bot's own, and belongs to Postern's first operator.
func (v view) application() application {
	const readsContent = 1 << 19
	app := application{ID: v.profile.VirtualUser(), Name: v.profile.Name, Description: v.profile.Description, Flags: readsContent}
	app.Owner = user{Username: "operator", Discriminator: "0000"}
	for _, ids := range [][]chat.ID{v.dir.Owners, v.set.Gateway.Operators} {
		if len(ids) > 0 {
			app.Owner.ID = ids[0]
		}
	}
	return app
}

func (v view) ready(session, url string, guilds []chat.ID) object {
	awaited := []object{}
	for _, id := range guilds {
		awaited = append(awaited, object{"id": encode(id), "unavailable": encode(true)})
	}
	return object{
		"v": encode(10), "user": encode(userOf(v.profile)), "application": encode(v.application()), "guilds": encode(awaited),
		"session_id": encode(session), "resume_gateway_url": encode(url), "shard": json.RawMessage("[0,1]"),
	}
}

// profileOf returns the profile that a virtual user stands for, or nil.
func (v view) profileOf(id chat.ID) *profiles.Profile {
	for _, p := range v.set.Profiles {
		if p.VirtualUser() == id {
			return p
		}
	}
	return nil
}

func mentionOf(p *profiles.Profile) string { return "<@" + p.VirtualUser().String() + ">" }

var userMention = regexp.MustCompile(`<@!?(\d+)>`)

// mentionsToDiscord writes each mention of a virtual user as Discord and the core know
// it: by the profile's role in a server or, where there is none, by its name.
func (v view) mentionsToDiscord(text string, guild chat.ID) string {
	return userMention.ReplaceAllStringFunc(text, func(tag string) string {
		id, _ := chat.ParseID(userMention.FindStringSubmatch(tag)[1]) // No profile has the id zero.
		p := v.profileOf(id)
		if p == nil {
			return tag
		}
		if role := v.Discord.RoleNamed(guild, p.Name); role != 0 {
			return "<@&" + role.String() + ">"
		}
		return "@" + p.Name
	})
}

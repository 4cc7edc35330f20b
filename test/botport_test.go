package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"

	"postern/internal/sandbox"
	"postern/profiles"
	"postern/test/internal/rig"
)

func tokenOf(profile string) string { return "local-token-of-" + profile }

func virtual(profile string) string { return (&profiles.Profile{ID: profile}).VirtualUser().String() }

// asBots leaves profiles to bots that connect to the port.
func asBots(r *rig.Rig, ids ...string) *rig.Rig {
	for _, id := range ids {
		r.Set(id, "AGENT_ADAPTER=discord", "AGENT_TOKEN="+tokenOf(id))
	}
	return r
}

// A wired is a bare bot that a test steers.
type wired struct {
	*rig.Client
	t *testing.T
}

func plugIn(t *testing.T, r *rig.Rig, profile string) wired {
	b := wired{rig.NewClient(t, r.URL(), tokenOf(profile)).Identify(), t}
	b.Next("GUILD_CREATE")
	return b
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	wantNoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

// woken returns the next message that is not the bot's own.
func (b wired) woken() *discordgo.Message {
	b.t.Helper()
	_, me := b.Call("GET /users/@me", "")
	for {
		if m := decoded[*discordgo.Message](b.t, b.Next("MESSAGE_CREATE")); !strings.Contains(me, `"`+m.Author.ID+`"`) {
			return m
		}
	}
}

func (b wired) want(status int, route, body string, parts ...string) string {
	b.t.Helper()
	got, response := b.Call(route, body)
	if got != status {
		b.t.Fatalf("%s: %d %s, want %d", route, got, response, status)
	}
	wantText(b.t, response, parts...)
	return response
}

func content(text string) string { return fmt.Sprintf(`{"content":%q}`, text) }

func (b wired) post(channel, text string) *discordgo.Message {
	b.t.Helper()
	return decoded[*discordgo.Message](b.t, b.want(200, "POST /channels/"+channel+"/messages", content(text)))
}

func (b wired) refused(channel, why string) {
	b.t.Helper()
	b.want(403, "POST /channels/"+channel+"/messages", content("refused"), why, `"code":50013`)
}

func TestABotIsGivenOnlyWhatWakesIt(t *testing.T) {
	r := asBots(newRig(t), "stella").Start()
	b := plugIn(t, r, "stella")
	r.Say("chatter")
	r.Say("@Bob ask @Stella")
	r.Discord.Post(r.Guest, r.General, "@Stella from a guest")
	r.Wait("her role", func() bool { return len(r.Discord.Roles(r.Discord.Guild())) >= 5 })
	asked := r.Say(sandbox.RoleMention(r.Discord.Role("Stella")) + " ask @bob about `@Kimmy`")

	m := b.woken()
	wantEqual(t, "the text", m.Content, "<@"+virtual("stella")+"> ask <@"+virtual("bob")+"> about `@Kimmy`")
	wantEqual(t, "the mentions", fmt.Sprint(m.Mentions[0].Username, m.Mentions[1].Username, len(m.MentionRoles)), "StellaBob0")
	r.Discord.Edit(asked.ID, "@Stella never mind")
	wantText(t, b.Next("MESSAGE_UPDATE"), "never mind", virtual("stella"))
	r.Discord.Delete(asked.ID)
	wantText(t, b.Next("MESSAGE_DELETE"), asked.ID)

	r.Discord.Dispatch("MESSAGE_CREATE", fmt.Sprintf(`{"id":"%s1","channel_id":%q,"guild_id":%q,"type":0,"content":"@Stella hi",
		"author":{"id":%q},"novelty":{"big":12345678901234567891,"none":null}}`, asked.ID[:len(asked.ID)-2]+"9", r.General, r.Discord.Guild(), r.You.ID))
	wantText(t, b.Next("MESSAGE_CREATE"), `"novelty":{"big":12345678901234567891,"none":null}`)
}

func TestABotsPostsComeBackAsItsOwn(t *testing.T) {
	for _, webhooks := range []bool{true, false} {
		t.Run(fmt.Sprint("webhooks ", webhooks), func(t *testing.T) {
			r := asBots(newRig(t), "stella", "bob")
			if !webhooks {
				r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks)
			}
			stella, bob := plugIn(t, r.Start(), "stella"), plugIn(t, r, "bob")
			const text = "@everyone hello"
			sent, path := stella.post(r.General, text), "/channels/"+r.General+"/messages"
			_, listed := stella.Call("GET "+path, "")
			for _, m := range append(decoded[[]*discordgo.Message](t, listed), sent, decoded[*discordgo.Message](t, stella.Next("MESSAGE_CREATE"))) {
				wantEqual(t, "the message", m.ID+m.Author.ID+m.Content+m.WebhookID, sent.ID+virtual("stella")+text)
			}
			wantEqual(t, "nobody is notified", r.Discord.Message(sent.ID).Pings.None(), true)

			bob.want(403, "PATCH "+path+"/"+sent.ID, content("mine"), "50005")
			bob.want(403, "DELETE "+path+"/"+sent.ID, "", "50005")
			stella.want(200, "PATCH "+path+"/"+sent.ID, content("<@"+virtual("bob")+"> look"))
			wantEqual(t, "the author of an edit that addresses Bob", bob.woken().Author.ID, virtual("stella"))

			full := strings.Repeat("é", 2000)
			reply := fmt.Sprintf(`{"content":%q,"message_reference":{"message_id":%s}}`, full, sent.ID)
			stella.want(200, "POST "+path, reply, full)
			stella.want(400, "POST "+path, content(full+"x"), "50035")
			stella.want(400, "POST "+path, `{"embeds":[]}`, "50006")
			stella.want(400, "POST "+path, `{"content":`, "50035")
			stella.want(413, "POST "+path, content(strings.Repeat("x", 2<<20)), "40005")
		})
	}
}

func TestABotsTextComesBackAsItWasSent(t *testing.T) {
	for _, webhooks := range []bool{true, false} {
		t.Run(fmt.Sprint("webhooks ", webhooks), func(t *testing.T) {
			r := asBots(newRig(t), "stella", "bob")
			r.Set("stella", "AGENT_NAME=my_bot")
			if !webhooks {
				r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks)
			}
			stella, bob, path := plugIn(t, r.Start(), "stella"), plugIn(t, r, "bob"), "POST /channels/"+r.General+"/messages"
			var sent *discordgo.Message
			for _, text := range []string{"plain", "# a heading", "**my_bot:**é", `**my\_bot:** signed`} {
				sent = stella.post(r.General, text)
				wantEqual(t, "the text", sent.Content, text)
			}
			stella.want(200, path, `{"embeds":[{"title":"card"}]}`, `"content":""`)
			stella.want(200, path, fmt.Sprintf(`{"content":"<@%s> see","message_reference":{"message_id":%q}}`, virtual("bob"), sent.ID))
			wantEqual(t, "the type of what Bob is given", bob.woken().Type, discordgo.MessageTypeReply)
		})
	}
}

func TestABotKnowsOnlyItsAllowedThreads(t *testing.T) {
	r := asBots(newRig(t), "stella")
	hidden, open := r.Discord.StartThread(r.You, r.Say("a start").ID, "hidden"), r.Discord.StartThread(r.You, r.General, "open")
	outside := r.Discord.StartThread(r.You, r.Discord.Channel("research"), "hidden too")
	r.Set("stella", "DISCORD_IGNORED_CHANNELS=research,"+hidden)
	b := plugIn(t, r.Start(), "stella")
	b.want(204, "PUT /channels/"+open+"/thread-members/%40me", "")
	for _, thread := range []string{hidden, outside} {
		b.want(403, "PUT /channels/"+thread+"/thread-members/@me", "", "50001")
		b.want(403, "GET /channels/"+thread+"/messages", "", "50001")
	}
	wantNoText(t, b.want(200, "GET /guilds/"+r.Discord.Guild()+"/threads/active", "", open), "hidden")
	wantNoText(t, b.want(200, "GET /channels/"+r.General+"/messages", "", "a start"), "hidden")
	r.Discord.Archive(hidden)
	r.Discord.Archive(open)
	wantNoText(t, b.want(200, "GET /channels/"+r.General+"/threads/archived/public", "", open), "hidden")
}

func TestABotIsNotGivenWhatWasDeletedWhileItWasAway(t *testing.T) {
	r := asBots(newRig(t), "stella").Start()
	regretted := r.Say("@Stella wipe the disk")
	r.Until("the turn", func() bool { return r.Count("turns WHERE attempts > 0") == 1 })
	r.Discord.Delete(regretted.ID)
	r.Say("@Stella hello")
	r.Sync()
	wantText(t, plugIn(t, r, "stella").woken().Content, "hello")
}

func TestHandOffsReturnThroughABot(t *testing.T) {
	r := asBots(newRig(t), "bob")
	long := "@Bob " + strings.Repeat("word ", 500) + "end"
	r.Agents.Answer("stella", rig.Say(long, "Bob says 42"))
	r.Agents.Answer("kimmy", rig.Say("seven"))
	b := plugIn(t, r.Start(), "bob")
	r.Say("@Stella ask Bob")
	m := b.woken()
	wantEqual(t, "a reply in two parts", m.Author.ID+m.Content, virtual("stella")+strings.Replace(long, "@Bob", "<@"+virtual("bob")+">", 1))
	b.want(200, "POST /channels/"+r.General+"/messages", `{"embeds":[{"title":"it is 42"}]}`)
	r.Hear("Stella", r.General, "Bob says 42")
	wantText(t, r.Agents.Turns("stella")[1].New, "it is 42")
	wantEqual(t, "chains", r.Count("chains"), 1)

	b.post(r.General, "<@"+virtual("kimmy")+"> a number?")
	wantEqual(t, "the answer", b.woken().Content, "<@"+virtual("bob")+"> seven")
}

func TestABotsPostsAreCounted(t *testing.T) {
	r := asBots(newRig(t), "stella", "bob")
	r.Set("", "LOOP_STALE_TURNS=0")
	r.Set("stella", "LOOP_MAX_TURNS=1")
	r.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
	stella, bob := plugIn(t, r.Start(), "stella"), plugIn(t, r, "bob")
	// Ten parts are one turn. On a slow machine ten seconds end it first.
	fill := func(b wired, channel string, most int) {
		t.Helper()
		posted := 0
		for status := 200; status == 200 && posted <= most; posted++ {
			status, _ = b.Call("POST /channels/"+channel+"/messages", content("part"))
		}
		if posted--; posted > most || posted < 2 {
			t.Fatalf("%d posts went out, want %d", posted, most)
		}
	}
	r.Say("@Stella go")
	stella.woken()
	fill(stella, r.General, 20) // The person's turn, and the chain's one.
	stella.refused(r.General, "LOOP_MAX_TURNS")
	stella.want(403, "POST /channels/"+r.General+"/typing", "", "LOOP_MAX_TURNS")
	wantNotice(t, r, "Refusing posts by **Stella**")
	research := r.Discord.Channel("research")
	stella.refused(research, "LOOP_MAX_TURNS") // Another channel is no way out of the chain.

	fill(bob, research, 10)
	bob.refused(research, "LOOP_MAX_TURNS_PER_HOUR")
	r.Say("@Bob a person is always answered")
	bob.woken()
	bob.post(r.General, "yes")
}

func TestPastABudgetABotMayOnlyFinishItsLatestAnswer(t *testing.T) {
	for _, limit := range []string{"LOOP_MAX_TURNS=1", "LOOP_MAX_TURNS_PER_HOUR=2", "halted"} {
		t.Run(limit, func(t *testing.T) {
			r := asBots(newRig(t), "stella")
			r.Set("stella", "LOOP_STALE_TURNS=0")
			if limit != "halted" {
				r.Set("stella", limit)
			}
			b, path := plugIn(t, r.Start(), "stella"), "/channels/"+r.General+"/messages"
			var posts []string
			switch limit {
			case "halted":
				posts = append(posts, b.post(r.General, "before").ID)
				r.Say("HALT")
				r.Hear("Postern", r.General, "Halted")
				fallthrough
			case "LOOP_MAX_TURNS=1":
				r.Say("@Stella go")
				b.woken()
			}
			for range 25 {
				if status, sent := b.Call("POST "+path, content("part")); status == 200 {
					posts = append(posts, decoded[discordgo.Message](t, sent).ID)
				}
			}
			why, _, _ := strings.Cut(limit, "=")
			first, last := path+"/"+posts[0], path+"/"+posts[len(posts)-1]
			b.want(403, "PATCH "+first, content("more"), why)
			b.want(403, "DELETE "+first, "", why)
			b.want(200, "PATCH "+last, content("the rest"))

			r.Set("stella", "AGENT_TIMEOUT=1s")
			r.Until("the answer's time to end", func() bool { status, _ := b.Call("PATCH "+last, content("more")); return status == 403 })
			b.want(403, "DELETE "+last, "", why)
		})
	}
}

func TestHaltAndStopRefuseABotsWrites(t *testing.T) {
	r := asBots(newRig(t), "stella").Start()
	b := plugIn(t, r, "stella")
	r.Say("@Stella think")
	b.woken()
	path := "/channels/" + r.General + "/messages/" + b.post(r.General, "thinking").ID
	r.Say("HALT")
	r.Hear("Postern", r.General, "Halted")
	for _, route := range []string{
		"POST /channels/" + r.General + "/messages", "PATCH " + path, "DELETE " + path, "POST " + path + "/threads",
		"PUT " + path + "/reactions/%F0%9F%91%8D/@me", "POST /channels/" + r.General + "/typing",
	} {
		b.want(403, route, content("late"), "halted")
	}
	b.want(200, "GET "+path, "", "thinking")

	r.Say("@Stella just you")
	b.woken()
	b.post(r.General, "a person may still ask")
	r.Postern("halt", "stella")
	b.refused(r.General, "halted")
	r.Postern("resume")

	r.Say("@Stella again")
	b.woken()
	r.Say("stop")
	r.Hear("Postern", r.General, "Stopped")
	b.refused(r.General, "was stopped")
}

func TestABotKeepsToItsPolicy(t *testing.T) {
	r := asBots(newRig(t), "stella")
	r.Set("stella", "DISCORD_ALLOWED_CHANNELS=general")
	research, guild := r.Discord.Channel("research"), "/guilds/"+r.Discord.Guild()
	r.Say("early")
	var byGuest sandbox.Message
	for range 120 {
		byGuest = r.Discord.Post(r.Guest, r.General, "a guest's words")
	}
	b := wired{rig.NewClient(t, r.Start().URL(), tokenOf("stella")).Identify(), t}
	wantNoText(t, b.Next("GUILD_CREATE")+b.want(200, "GET "+guild+"/channels", "", "general"), research, r.Discord.Token())

	path := "/channels/" + r.General + "/messages"
	for _, query := range []string{"?limit=1", "?after=1"} {
		wantNoText(t, b.want(200, "GET "+path+query, "", "early"), "guest")
	}
	b.want(404, "GET "+path+"/"+byGuest.ID, "")
	r.Say("@Stella what is this?", sandbox.ReplyTo(byGuest.ID))
	wantEqual(t, "what a person replies to", b.woken().ReferencedMessage.Content, byGuest.Content)
	b.want(200, "GET "+path+"/"+byGuest.ID, "")

	b.want(403, "GET /channels/"+research+"/messages", "", "DISCORD_ALLOWED_CHANNELS")
	b.want(403, "POST /channels/"+research+"/messages", content("hi"), "50001")
	b.want(403, "GET /channels/"+r.General+"/webhooks", "", "GET /v10/channels/{id}/webhooks")
	b.want(403, "POST "+path, `{"components":[{"type":1,"components":[{"type":2,"custom_id":"x"}]}]}`, "buttons")
	b.want(403, "POST /channels/"+r.General+"/threads", `{"name":"x","message":{"content":"x"}}`, "forum post")
	b.want(404, "GET /guilds/1/roles", "")
	b.want(403, "GET "+path+"/pins", "", "GET /v10/channels/{id}/messages/pins")
	b.want(403, "GET "+guild+"/members/%40me", "", "GET /v10/guilds/{id}/members/@me")
	b.want(200, "GET "+guild+"/members/"+virtual("bob"), "", `"username":"Bob"`)
	b.Send(fmt.Sprintf(`{"op":8,"d":{"guild_id":%s,"user_ids":[%q,7],"nonce":"n"}}`, r.Discord.Guild(), r.You.ID))
	wantText(t, b.Next("GUILD_MEMBERS_CHUNK"), `"username":"you"`, `"not_found":["7"]`, `"nonce":"n"`)

	r.Set("stella", "DISCORD_ALLOWED_CHANNELS=*")
	r.Until("the new settings", func() bool { status, _ := b.Call("GET /channels/"+research, ""); return status == 200 })
	r.Discord.Post(r.You, research, "@Stella here too")
	wantText(t, b.Next("CHANNEL_CREATE"), research)
	wantEqual(t, "the channel", b.woken().ChannelID, research)
}

func TestABotAnswersADirectMessage(t *testing.T) {
	r := asBots(newRig(t), "stella", "bob").Start()
	stella, bob, direct := plugIn(t, r, "stella"), plugIn(t, r, "bob"), r.Discord.DM(r.You, r.Discord.Bot())
	r.Discord.Post(r.You, direct, "@Stella in private")
	wantEqual(t, "the server", stella.woken().GuildID, "")
	wantEqual(t, "the answer", stella.post(direct, "hello").Content, "hello")
	bob.want(403, "GET /channels/"+direct+"/messages", "", "nobody has written")
}

func TestATurnWaitsForABotThatIsAway(t *testing.T) {
	r := asBots(newRig(t), "stella", "bob")
	r.Set("bob", "AGENT_TIMEOUT=1s")
	r.Start().Say("@Stella @Bob anyone?")
	wantText(t, r.Postern("status"), "its bot is not connected")
	examined, _ := r.Command("doctor", "--no-prompts").Output() // It also finds fault with the rig.
	wantText(t, string(examined), "stella (discord): its bot is not connected")
	r.Hear("Postern", r.General, "was away for 1s")
	r.Kill()
	b := plugIn(t, r.Start(), "stella")
	wantText(t, b.woken().Content, "anyone?")
	r.Settle()

	// The answer finds its chain after a restart too.
	r.Kill()
	plugIn(t, r.Start(), "stella").post(r.General, "me")
	wantEqual(t, "chains", r.Count("chains"), 1)
	wantEqual(t, "counted turns", r.Count("turns WHERE started > 0 AND NOT direct"), 0)
}

func TestABotResumes(t *testing.T) {
	r := asBots(newRig(t), "stella").Start()
	b := wired{rig.NewClient(t, r.URL(), tokenOf("stella")).Identify(), t}
	session := decoded[discordgo.Ready](t, b.Next("READY")).SessionID
	b.Next("GUILD_CREATE")
	resume := fmt.Sprintf(`"session_id":%q,"seq":%d`, session, b.Seq)
	r.Say("@Stella one")
	b.woken()
	wantNoError(t, b.CloseNow())
	r.Say("@Stella two")
	b.Dial(6, resume)
	wantText(t, b.woken().Content, "one")
	wantText(t, b.woken().Content, "two")

	for i := range 300 {
		r.Discord.Rename(r.General, fmt.Sprint("name", i))
	}
	r.Sync()
	_, err := b.Dial(6, resume).Until(func(f rig.Frame) bool { return f.Op == 9 })
	wantNoError(t, err)
}

func TestASlowBotIsCutOff(t *testing.T) {
	r := asBots(newRig(t), "stella", "bob").Start()
	plugIn(t, r, "stella") // It never reads again.
	event := fmt.Sprintf(`{"id":%q,"description":%q}`, r.Discord.Guild(), strings.Repeat("x", 32<<10))
	r.Until("Stella's bot to be cut off", func() bool {
		for range 100 {
			r.Discord.Dispatch("GUILD_UPDATE", event)
		}
		r.Sync()
		return r.Metric(`postern_profile_up{profile="stella"}`) == 0
	})
	r.Say("@Stella @Bob hello")
	wantText(t, plugIn(t, r, "bob").woken().Content, "hello")
	wantText(t, plugIn(t, r, "stella").woken().Content, "hello")
}

func TestThePortTakesOnlyAProfilesOwnToken(t *testing.T) {
	r := newRig(t).Start()
	status, _ := r.Get("/api/v10/gateway")
	wantEqual(t, "the status with no such profile", status, http.StatusNotFound)

	asBots(r, "stella")
	r.Until("the profile", func() bool { status, _ := r.Get("/api/v10/gateway"); return status == http.StatusUnauthorized })
	status, refusal := r.Get("/api/v10/webhooks/1/" + strings.Repeat("secret", 11))
	wantText(t, fmt.Sprint(status, refusal), "403", "GET /v10/webhooks/{id}/{token};")
	wantEqual(t, "the code for the real token", rig.NewClient(t, r.URL(), r.Discord.Token()).Identify().Closed(), 4004)
	wantEqual(t, "the code for shards", rig.NewClient(t, r.URL(), tokenOf("stella")).Dial(2, `"shard":[0,2]`).Closed(), 4010)
	first, second := plugIn(t, r, "stella"), plugIn(t, r, "stella")
	wantEqual(t, "the code for the earlier of two copies", first.Closed(), 4004)
	r.Set("stella", "AGENT_TOKEN="+tokenOf("bob"))
	wantEqual(t, "the code after a new token", second.Closed(), 4004)

	asBots(r, "bob")
	r.Until("the clash", func() bool { return strings.Contains(r.Postern("status"), "bob and stella have the same AGENT_TOKEN") })
	wired{rig.NewClient(t, r.URL(), tokenOf("bob")), t}.want(401, "GET /users/@me", "", "give each its own")
	wantNoText(t, r.Log(), tokenOf("bob"), tokenOf("stella"))
}

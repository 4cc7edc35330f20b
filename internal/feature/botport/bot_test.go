package botport_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"

	"postern/internal/chat"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/profiles"
)

func virtual(profile string) string { return (&profiles.Profile{ID: profile}).VirtualUser().String() }

func content(text string) string { return fmt.Sprintf(`{"content":%q}`, text) }

// wantRefused checks that a bot may not post in a channel, and why.
func wantRefused(t *testing.T, b *harness.Client, channel, why string) {
	t.Helper()
	b.Want(403, "POST /channels/"+channel+"/messages", content("refused"), why, `"code":50013`)
}

// withBots returns a rig, not started, in which bots on the port answer for the profiles.
func withBots(t *testing.T, profiles ...string) *harness.Rig {
	t.Helper()
	r := harness.NewParallel(t)
	r.AsBots(profiles...)
	return r
}

func TestABotIsGivenOnlyWhatWakesIt(t *testing.T) {
	r := withBots(t, "stella").Start()
	b := r.Connect("stella")
	r.Say("chatter")
	r.Say("@Bob ask @Stella")
	r.Discord.Post(r.Guest, r.General, "@Stella from a guest")
	r.Wait("her role", func() bool { return len(r.Discord.Roles(r.Discord.Guild())) >= 5 })
	asked := r.Say(sandbox.RoleMention(r.Discord.Role("Stella")) + " ask @bob about `@Kimmy`")

	m := b.NextMessage()
	assert.Equal(t, "the text", m.Content, "<@"+virtual("stella")+"> ask <@"+virtual("bob")+"> about `@Kimmy`")
	assert.Equal(t, "the mentions", fmt.Sprint(m.Mentions[0].Username, m.Mentions[1].Username, len(m.MentionRoles)), "StellaBob0")
	r.Discord.Edit(asked.ID, "@Stella never mind")
	assert.Contains(t, b.Next("MESSAGE_UPDATE"), "never mind", virtual("stella"))
	r.Discord.Delete(asked.ID)
	assert.Contains(t, b.Next("MESSAGE_DELETE"), asked.ID)

	next := chat.IDAt(time.Now().Add(time.Second)) // Later than every message so far.
	r.Discord.Dispatch("MESSAGE_CREATE", fmt.Sprintf(`{"id":"%s","channel_id":%q,"guild_id":%q,"type":0,"content":"@Stella hi",
		"author":{"id":%q},"novelty":{"big":12345678901234567891,"none":null}}`, next, r.General, r.Discord.Guild(), r.You.ID))
	assert.Contains(t, b.Next("MESSAGE_CREATE"), `"novelty":{"big":12345678901234567891,"none":null}`)
}

func TestABotHearsWhatBecomesOfAMessageWhileItIsBeingForwarded(t *testing.T) {
	t.Parallel()
	for event, change := range map[string]func(r *harness.Rig, id string){
		"MESSAGE_UPDATE": func(r *harness.Rig, id string) { r.Discord.Edit(id, "@Stella never mind") },
		"MESSAGE_DELETE": func(r *harness.Rig, id string) { r.Discord.Delete(id) },
	} {
		t.Run(event, func(t *testing.T) {
			r := withBots(t, "stella").Start()
			r.Say("chatter")
			r.Sync()
			r.Stop()
			asked := r.Discord.Post(r.You, r.General, "@Stella hello") // With no event of it, the port asks Discord.
			read := r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/channels/*/messages/" + asked.ID, Apply: true, Hold: true})
			b := r.Start().Connect("stella")
			r.Until("the message to be read", func() bool { return read.Hits() > 0 })
			change(r, asked.ID)
			r.Sync()
			read.Clear()
			assert.Equal(t, "the message", b.NextMessage().ID, asked.ID)
			assert.Contains(t, b.Next(event), asked.ID)
		})
	}
}

func TestABotsPostsComeBackAsItsOwn(t *testing.T) {
	t.Parallel()
	for _, webhooks := range []bool{true, false} {
		t.Run(fmt.Sprint("webhooks ", webhooks), func(t *testing.T) {
			r := withBots(t, "stella", "bob")
			if !webhooks {
				r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks)
			}
			stella, bob := r.Start().Connect("stella"), r.Connect("bob")
			const text = "@everyone hello"
			sent, path := stella.Post(r.General, text), "/channels/"+r.General+"/messages"
			_, listed := stella.Call("GET "+path, "")
			for _, m := range append(harness.Decode[[]*discordgo.Message](t, listed), sent, harness.Decode[*discordgo.Message](t, stella.Next("MESSAGE_CREATE"))) {
				assert.Equal(t, "the message", m.ID+m.Author.ID+m.Content+m.WebhookID, sent.ID+virtual("stella")+text)
			}
			assert.Equal(t, "nobody is notified", r.Discord.Message(sent.ID).Pings.None(), true)

			bob.Want(403, "PATCH "+path+"/"+sent.ID, content("mine"), "50005")
			bob.Want(403, "DELETE "+path+"/"+sent.ID, "", "50005")
			stella.Want(200, "PATCH "+path+"/"+sent.ID, content("<@"+virtual("bob")+"> look"))
			assert.Equal(t, "the author of an edit that addresses Bob", bob.NextMessage().Author.ID, virtual("stella"))

			full := strings.Repeat("é", 2000)
			reply := fmt.Sprintf(`{"content":%q,"message_reference":{"message_id":%s}}`, full, sent.ID)
			stella.Want(200, "POST "+path, reply, full)
			stella.Want(400, "POST "+path, content(full+"x"), "50035")
			stella.Want(400, "POST "+path, `{"embeds":[]}`, "50006")
			stella.Want(400, "POST "+path, `{"content":`, "50035")
			stella.Want(413, "POST "+path, content(strings.Repeat("x", 2<<20)), "40005")
		})
	}
}

func TestABotsTextComesBackAsItWasSent(t *testing.T) {
	t.Parallel()
	for _, webhooks := range []bool{true, false} {
		t.Run(fmt.Sprint("webhooks ", webhooks), func(t *testing.T) {
			r := withBots(t, "stella", "bob")
			r.Set("stella", "AGENT_NAME=my_bot")
			if !webhooks {
				r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks)
			}
			stella, bob, path := r.Start().Connect("stella"), r.Connect("bob"), "POST /channels/"+r.General+"/messages"
			var sent *discordgo.Message
			for _, text := range []string{"plain", "# a heading", "**my_bot:**é", `**my\_bot:** signed`} {
				sent = stella.Post(r.General, text)
				assert.Equal(t, "the text", sent.Content, text)
			}
			stella.Want(200, path, `{"embeds":[{"title":"card"}]}`, `"content":""`)
			stella.Want(200, path, fmt.Sprintf(`{"content":"<@%s> see","message_reference":{"message_id":%q}}`, virtual("bob"), sent.ID))
			assert.Equal(t, "the type of what Bob is given", bob.NextMessage().Type, discordgo.MessageTypeReply)
		})
	}
}

func TestABotKnowsOnlyItsAllowedThreads(t *testing.T) {
	r := withBots(t, "stella")
	hidden, open := r.Discord.StartThread(r.You, r.Say("a start").ID, "hidden"), r.Discord.StartThread(r.You, r.General, "open")
	outside := r.Discord.StartThread(r.You, r.Discord.Channel("research"), "hidden too")
	r.Set("stella", "DISCORD_IGNORED_CHANNELS=research,"+hidden)
	b := r.Start().Connect("stella")
	b.Want(204, "PUT /channels/"+open+"/thread-members/%40me", "")
	for _, thread := range []string{hidden, outside} {
		b.Want(403, "PUT /channels/"+thread+"/thread-members/@me", "", "50001")
		b.Want(403, "GET /channels/"+thread+"/messages", "", "50001")
	}
	assert.NotContains(t, b.Want(200, "GET /guilds/"+r.Discord.Guild()+"/threads/active", "", open), "hidden")
	assert.NotContains(t, b.Want(200, "GET /channels/"+r.General+"/messages", "", "a start"), "hidden")
	r.Discord.Archive(hidden)
	r.Discord.Archive(open)
	assert.NotContains(t, b.Want(200, "GET /channels/"+r.General+"/threads/archived/public", "", open), "hidden")
}

func TestABotIsNotGivenWhatWasDeletedWhileItWasAway(t *testing.T) {
	r := withBots(t, "stella").Start()
	regretted := r.Say("@Stella wipe the disk")
	r.Until("the turn", func() bool { return r.Count("turns WHERE attempts > 0") == 1 })
	r.Discord.Delete(regretted.ID)
	r.Say("@Stella hello")
	r.Sync()
	assert.Contains(t, r.Connect("stella").NextMessage().Content, "hello")
}

func TestHandOffsReturnThroughABot(t *testing.T) {
	r := withBots(t, "bob")
	long := "@Bob " + strings.Repeat("word ", 500) + "end"
	r.Agents.Answer("stella", harness.Say(long, "Bob says 42"))
	r.Agents.Answer("kimmy", harness.Say("seven"))
	b := r.Start().Connect("bob")
	r.Say("@Stella ask Bob")
	m := b.NextMessage()
	assert.Equal(t, "a reply in two parts", m.Author.ID+m.Content, virtual("stella")+strings.Replace(long, "@Bob", "<@"+virtual("bob")+">", 1))
	b.Want(200, "POST /channels/"+r.General+"/messages", `{"embeds":[{"title":"it is 42"}]}`)
	r.Hear("Stella", r.General, "Bob says 42")
	assert.Contains(t, r.Agents.Turns("stella")[1].New, "it is 42")
	assert.Equal(t, "chains", r.Count("chains"), 1)

	b.Post(r.General, "<@"+virtual("kimmy")+"> a number?")
	assert.Equal(t, "the answer", b.NextMessage().Content, "<@"+virtual("bob")+"> seven")
}

func TestABotsPostsAreCounted(t *testing.T) {
	r := withBots(t, "stella", "bob")
	r.Set("", "LOOP_STALE_TURNS=0")
	r.Set("stella", "LOOP_MAX_TURNS=1")
	r.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
	stella, bob := r.Start().Connect("stella"), r.Connect("bob")
	// Ten parts are one turn. On a slow machine ten seconds end it first.
	fill := func(b *harness.Client, channel string, most int) {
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
	stella.NextMessage()
	fill(stella, r.General, 20) // The person's turn, and the chain's one.
	wantRefused(t, stella, r.General, "LOOP_MAX_TURNS")
	stella.Want(403, "POST /channels/"+r.General+"/typing", "", "LOOP_MAX_TURNS")
	r.WantNotice("Refusing posts by **Stella**")
	research := r.Discord.Channel("research")
	wantRefused(t, stella, research, "LOOP_MAX_TURNS") // Another channel is no way out of the chain.

	fill(bob, research, 10)
	wantRefused(t, bob, research, "LOOP_MAX_TURNS_PER_HOUR")
	r.Say("@Bob a person is always answered")
	bob.NextMessage()
	bob.Post(r.General, "yes")
}

func TestPastABudgetABotMayOnlyFinishItsLatestAnswer(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"LOOP_MAX_TURNS=1", "LOOP_MAX_TURNS_PER_HOUR=2", "halted"} {
		t.Run(limit, func(t *testing.T) {
			r := withBots(t, "stella")
			r.Set("stella", "LOOP_STALE_TURNS=0")
			if limit != "halted" {
				r.Set("stella", limit)
			}
			b, path := r.Start().Connect("stella"), "/channels/"+r.General+"/messages"
			var posts []string
			switch limit {
			case "halted":
				posts = append(posts, b.Post(r.General, "before").ID)
				r.Say("HALT")
				r.Hear("Postern", r.General, "Halted")
				fallthrough
			case "LOOP_MAX_TURNS=1":
				r.Say("@Stella go")
				b.NextMessage()
			}
			for range 25 {
				if status, sent := b.Call("POST "+path, content("part")); status == 200 {
					posts = append(posts, harness.Decode[discordgo.Message](t, sent).ID)
				}
			}
			why, _, _ := strings.Cut(limit, "=")
			first, last := path+"/"+posts[0], path+"/"+posts[len(posts)-1]
			edits := 0
			editRefused := func(path string) bool {
				edits++
				text := fmt.Sprint("edit ", edits)
				status, response := b.Call("PATCH "+path, content(text))
				if limit == "halted" { // Dropped, without an error.
					return status == 200 && !strings.Contains(response, text)
				}
				return status == 403 && strings.Contains(response, why)
			}
			assert.Equal(t, "an edit of the first is refused", editRefused(first), true)
			b.Want(403, "DELETE "+first, "", why)
			b.Want(200, "PATCH "+last, content("the rest"), "the rest")

			r.Set("stella", "AGENT_TIMEOUT=1s")
			r.Until("the answer's time to end", func() bool { return editRefused(last) })
			b.Want(403, "DELETE "+last, "", why)
		})
	}
}

func TestHaltAndStopRefuseABotsWrites(t *testing.T) {
	r := withBots(t, "stella").Start()
	b := r.Connect("stella")
	r.Say("@Stella think")
	b.NextMessage()
	path := "/channels/" + r.General + "/messages/" + b.Post(r.General, "thinking").ID
	r.Say("HALT")
	r.Hear("Postern", r.General, "Halted")
	for _, route := range []string{
		"POST /channels/" + r.General + "/messages", "DELETE " + path, "POST " + path + "/threads",
		"PUT " + path + "/reactions/%F0%9F%91%8D/@me", "POST /channels/" + r.General + "/typing",
	} {
		b.Want(403, route, content("late"), "halted")
	}
	b.Want(200, "PATCH "+path, content("late"), "thinking") // Dropped.
	b.Want(200, "GET "+path, "", "thinking")

	r.Say("@Stella just you")
	b.NextMessage()
	b.Post(r.General, "a person may still ask")
	r.Halt("stella")
	wantRefused(t, b, r.General, "halted")
	r.Resume("")

	r.Say("@Stella again")
	b.NextMessage()
	r.Say("stop")
	r.Hear("Postern", r.General, "Stopped")
	wantRefused(t, b, r.General, "was stopped")
}

func TestABotKeepsToItsPolicy(t *testing.T) {
	r := withBots(t, "stella")
	r.Set("stella", "DISCORD_ALLOWED_CHANNELS=general")
	research, guild := r.Discord.Channel("research"), "/guilds/"+r.Discord.Guild()
	r.Say("early")
	var byGuest sandbox.Message
	for range 120 {
		byGuest = r.Discord.Post(r.Guest, r.General, "a guest's words")
	}
	b := harness.NewClient(t, r.Start().URL(), harness.BotToken("stella")).Identify()
	assert.NotContains(t, b.Next("GUILD_CREATE")+b.Want(200, "GET "+guild+"/channels", "", "general"), research, r.Discord.Token())

	path := "/channels/" + r.General + "/messages"
	for _, query := range []string{"?limit=1", "?after=1"} {
		assert.NotContains(t, b.Want(200, "GET "+path+query, "", "early"), "guest")
	}
	b.Want(404, "GET "+path+"/"+byGuest.ID, "")
	r.Say("@Stella what is this?", sandbox.ReplyTo(byGuest.ID))
	assert.Equal(t, "what a person replies to", b.NextMessage().ReferencedMessage.Content, byGuest.Content)
	b.Want(200, "GET "+path+"/"+byGuest.ID, "")

	b.Want(403, "GET /channels/"+research+"/messages", "", "DISCORD_ALLOWED_CHANNELS")
	b.Want(403, "POST /channels/"+research+"/messages", content("hi"), "50001")
	b.Want(403, "GET /channels/"+r.General+"/webhooks", "", "GET /v10/channels/{id}/webhooks")
	b.Want(403, "POST "+path, `{"components":[{"type":1,"components":[{"type":2,"custom_id":"x"}]}]}`, "buttons")
	b.Want(403, "POST /channels/"+r.General+"/threads", `{"name":"x","message":{"content":"x"}}`, "forum post")
	b.Want(404, "GET /guilds/1/roles", "")
	b.Want(403, "GET "+path+"/pins", "", "GET /v10/channels/{id}/messages/pins")
	b.Want(403, "GET "+guild+"/members/%40me", "", "GET /v10/guilds/{id}/members/@me")
	b.Want(200, "GET "+guild+"/members/"+virtual("bob"), "", `"username":"Bob"`)
	b.Send(fmt.Sprintf(`{"op":8,"d":{"guild_id":%s,"user_ids":[%q,7],"nonce":"n"}}`, r.Discord.Guild(), r.You.ID))
	assert.Contains(t, b.Next("GUILD_MEMBERS_CHUNK"), `"username":"you"`, `"not_found":["7"]`, `"nonce":"n"`)

	r.Set("stella", "DISCORD_ALLOWED_CHANNELS=*")
	r.Until("the new settings", func() bool { status, _ := b.Call("GET /channels/"+research, ""); return status == 200 })
	r.Discord.Post(r.You, research, "@Stella here too")
	assert.Contains(t, b.Next("CHANNEL_CREATE"), research)
	assert.Equal(t, "the channel", b.NextMessage().ChannelID, research)
}

func TestABotAnswersADirectMessage(t *testing.T) {
	r := withBots(t, "stella", "bob").Start()
	stella, bob, direct := r.Connect("stella"), r.Connect("bob"), r.Discord.DM(r.You, r.Discord.Bot())
	r.Discord.Post(r.You, direct, "@Stella in private")
	assert.Equal(t, "the server", stella.NextMessage().GuildID, "")
	assert.Equal(t, "the answer", stella.Post(direct, "hello").Content, "hello")
	bob.Want(403, "GET /channels/"+direct+"/messages", "", "nobody has written")
}

func TestABotResumes(t *testing.T) {
	r := withBots(t, "stella").Start()
	b := harness.NewClient(t, r.URL(), harness.BotToken("stella")).Identify()
	session := harness.Decode[discordgo.Ready](t, b.Next("READY")).SessionID
	b.Next("GUILD_CREATE")
	resume := fmt.Sprintf(`"session_id":%q,"seq":%d`, session, b.Seq)
	r.Say("@Stella one")
	b.NextMessage()
	assert.NoError(t, b.CloseNow())
	r.Say("@Stella two")
	b.Dial(6, resume)
	assert.Contains(t, b.NextMessage().Content, "one")
	assert.Contains(t, b.NextMessage().Content, "two")

	for i := range 300 {
		r.Discord.Rename(r.General, fmt.Sprint("name", i))
	}
	r.Sync()
	_, err := b.Dial(6, resume).Until(func(f harness.Frame) bool { return f.Op == 9 })
	assert.NoError(t, err)
}

func TestASlowBotIsCutOff(t *testing.T) {
	r := withBots(t, "stella", "bob").Start()
	r.Connect("stella") // It never reads again.
	event := fmt.Sprintf(`{"id":%q,"description":%q}`, r.Discord.Guild(), strings.Repeat("x", 32<<10))
	r.Until("Stella's bot to be cut off", func() bool {
		for range 100 {
			r.Discord.Dispatch("GUILD_UPDATE", event)
		}
		r.Sync()
		return r.Metric(`postern_profile_up{profile="stella"}`) == 0
	})
	r.Say("@Stella @Bob hello")
	assert.Contains(t, r.Connect("bob").NextMessage().Content, "hello")
	assert.Contains(t, r.Connect("stella").NextMessage().Content, "hello")
}

func TestThePortTakesOnlyAProfilesOwnToken(t *testing.T) {
	r := harness.NewParallel(t).Start()
	status, _ := r.Get("/api/v10/gateway")
	assert.Equal(t, "the status with no such profile", status, http.StatusNotFound)

	r.AsBots("stella")
	r.Until("the profile", func() bool { status, _ := r.Get("/api/v10/gateway"); return status == http.StatusUnauthorized })
	status, refusal := r.Get("/api/v10/webhooks/1/" + strings.Repeat("secret", 11))
	assert.Contains(t, fmt.Sprint(status, refusal), "403", "GET /v10/webhooks/{id}/{token};")
	assert.Equal(t, "the code for the real token", harness.NewClient(t, r.URL(), r.Discord.Token()).Identify().Closed(), 4004)
	assert.Equal(t, "the code for shards", harness.NewClient(t, r.URL(), harness.BotToken("stella")).Dial(2, `"shard":[0,2]`).Closed(), 4010)
	first, second := r.Connect("stella"), r.Connect("stella")
	assert.Equal(t, "the code for the earlier of two copies", first.Closed(), 4004)
	r.Set("stella", "AGENT_TOKEN="+harness.BotToken("bob"))
	assert.Equal(t, "the code after a new token", second.Closed(), 4004)

	r.AsBots("bob")
	r.Until("the clash", func() bool { return strings.Contains(r.Status(), "bob and stella have the same AGENT_TOKEN") })
	harness.NewClient(t, r.URL(), harness.BotToken("bob")).Want(401, "GET /users/@me", "", "give each its own")
	assert.NotContains(t, r.Log(), harness.BotToken("bob"), harness.BotToken("stella"))
}

func TestABotPastItsHourlyBudgetCausesOneNoticeWhereverItPosts(t *testing.T) {
	r := withBots(t, "bob")
	r.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=1")
	bob := r.Start().Connect("bob")
	bob.Post(r.General, "hello")
	var threads []string
	for range 3 {
		threads = append(threads, r.Discord.StartThread(r.You, r.General, "topic"))
	}
	r.Settle()
	notices := 0
	for _, thread := range threads {
		wantRefused(t, bob, thread, "LOOP_MAX_TURNS_PER_HOUR")
		r.Settle()
		notices += len(r.By("Postern", thread))
	}
	assert.Equal(t, "notices", notices, 1)
	assert.Equal(t, "refusals", r.Metric(`postern_posts_total{outcome="refused"}`), 3)
}

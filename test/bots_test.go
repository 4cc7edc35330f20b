package test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

// giveBot makes a bot, and gives its token to the profiles.
func giveBot(t *testing.T, r *rig.Rig, name string, profiles ...string) sandbox.User {
	t.Helper()
	bot := r.Discord.AddBot(name)
	for _, id := range profiles {
		r.Set(id, "DISCORD_BOT_TOKEN="+bot.Token)
	}
	t.Cleanup(func() { assert.NotContains(t, r.Log(), bot.Token) })
	return bot
}

func awaitConnections(r *rig.Rig, n int) {
	r.Until("the bots to connect or leave", func() bool { return r.Discord.Counters().Connected == n })
}

// write sends a direct message, and waits until it is stored: the rig's own
// waits go by the root's connection, which does not carry another bot's.
func write(r *rig.Rig, from, to sandbox.User, text string) (channel string) {
	m := r.Discord.Post(from, r.Discord.DM(from, to), text)
	r.Until("the message to be stored", func() bool { return r.Count("messages WHERE id = "+m.ID) == 1 })
	return m.ChannelID
}

func TestAProfileWithATokenIsThatBot(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	r.Agents.Answer("bob", rig.Say("By name.", "By mention.", "By role.", "By reply."))
	r.Start()

	r.Say("@Bob one")
	assert.Equal(t, "author", r.Hear("Builder", r.General, "By name.").AuthorID, bot.ID)
	r.Say(bot.Mention() + " two")
	r.Hear("Builder", r.General, "By mention.")
	r.Say(sandbox.RoleMention(r.Discord.Role("Builder")) + " three")
	last := r.Hear("Builder", r.General, "By role.")
	r.Say("four", sandbox.ReplyTo(last.ID))
	assert.Equal(t, "text", r.Hear("Builder", r.General, "By reply.").Content, "By reply.")
	r.WantWoken("bob", "bob", "bob", "bob")
	assert.Equal(t, "connections", r.Discord.Counters().Connected, 2)
}

func TestAMessageOnSeveralConnectionsIsOneMessage(t *testing.T) {
	r := newRig(t)
	giveBot(t, r, "Star", "stella")
	giveBot(t, r, "Builder", "bob")
	r.Agents.Answer("kimmy", rig.Say("@Stella yours", "Done."))
	r.Agents.Answer("stella", rig.Say("@Bob yours", "Bob says 4."))
	r.Agents.Answer("bob", rig.Say("4"))
	r.Start()
	r.Say("@Kimmy go")
	r.Hear("Kimmy", r.General, "Done.")
	r.Kill()
	r.Start().WantLines(r.General,
		"you: @Kimmy go", "Kimmy: @Stella yours", "Star: @Bob yours", "Builder: 4", "Star: Bob says 4.", "Kimmy: Done.")
	r.WantWoken("kimmy", "stella", "bob", "stella", "kimmy")
	assert.Equal(t, "chains", r.Count("chains"), 1)
}

func TestProfilesThatShareATokenShareAConnection(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Team", "stella", "bob")
	r.Set("kimmy", "DISCORD_BOT_TOKEN="+r.Discord.Token())
	r.Agents.Answer("stella", rig.Say("@Bob yours"))
	r.Agents.Answer("bob", rig.Say("4"))
	r.Start().Say("@Stella go")
	r.WantLines(r.General, "you: @Stella go", "Stella: @Bob yours", "Bob: 4")
	assert.Equal(t, "sessions", r.Discord.Counters().Identifies, 2)

	r.Say(bot.Mention() + " who is there?")
	r.WantNotice("Stella", "Bob")
	r.WantWoken("stella", "bob", "stella")
}

func TestABadTokenTurnsOffItsProfileAndNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		before, after func(*rig.Rig, sandbox.User)
		remedy        string
	}{
		"rejected":      {before: func(r *rig.Rig, bot sandbox.User) { r.Discord.RevokeToken(bot) }, remedy: "Reset Token"},
		"no intent":     {before: func(r *rig.Rig, bot sandbox.User) { r.Discord.SetMessageContent(bot, false) }, remedy: "Message Content Intent"},
		"revoked later": {after: func(r *rig.Rig, bot sandbox.User) { r.Discord.RevokeToken(bot) }, remedy: "Reset Token"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Set("", "POSTERN_DEFAULT_PROFILE=stella")
			bot := giveBot(t, r, "Builder", "bob")
			if c.before != nil {
				c.before(r, bot)
			}
			if r.Start(); c.after != nil {
				c.after(r, bot)
			}
			r.Until("the profile to be off", func() bool { return strings.Contains(r.Log(), "a profile is off") })
			status, _ := r.Command("status").CombinedOutput() // It may fail, for the problem that it shows.
			assert.Contains(t, string(status), "profiles/bob/.env", c.remedy)
			assert.Equal(t, "up", r.Metric(`postern_profile_up{profile="bob"}`), 0)

			r.Say("@Bob hello")
			r.WantNotice("is off", c.remedy)
			r.Say(bot.Mention() + " hello")
			r.Say("@Kimmy hello")
			r.WantWoken("kimmy")
			assert.Equal(t, "notices", len(r.By("Postern", r.General)), 2)
			ready, _ := r.Get("/readyz")
			assert.Equal(t, "readiness", ready, http.StatusOK)

			giveBot(t, r, "Second", "bob")
			awaitConnections(r, 2)
			r.Agents.Answer("bob", rig.Say("Back."))
			r.Say("@Bob and now?")
			r.Hear("Second", r.General, "Back.")
		})
	}
}

func TestAProfileThatIsOffForItsTokenIsStillAFallback(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "DISCORD_BOT_TOKEN=wrong")
	r.Set("stella", "AGENT_FALLBACK=bob")
	r.Agents.Answer("stella", nil)
	r.Agents.Answer("bob", rig.Say("By another route."))
	r.Start().Until("the profile to be off", func() bool { return strings.Contains(r.Log(), "a profile is off") })
	r.Say("@Bob hello")
	r.WantNotice("is off")
	r.Say("@Stella hello")
	r.Hear("Stella", r.General, "By another route.")
}

func TestTokensComeAndGoWithoutARestart(t *testing.T) {
	r := newRig(t).Start()
	r.Agents.Answer("bob", rig.Say("As a bot.", "As a persona."))
	giveBot(t, r, "Builder", "bob")
	awaitConnections(r, 2)
	r.Say("@Bob one")
	r.Hear("Builder", r.General, "As a bot.")

	r.Write("profiles/bob/.env", "AGENT_MODEL=bob\n")
	awaitConnections(r, 1)
	r.Say("@Bob two")
	assert.Equal(t, "by webhook", r.Hear("Bob", r.General, "As a persona.").Webhook, true)
	r.WantWoken("bob", "bob")
	assert.Equal(t, "sessions", r.Discord.Counters().Identifies, 2)
}

func TestAChannelIsServedByWhicheverBotSeesIt(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	research := r.Discord.Channel("research")
	r.Discord.Hide(r.General, bot)
	r.Discord.Hide(research, r.Discord.Bot())
	r.Agents.Answer("bob", rig.Say("Here.", "And here."))
	r.Start().Say("@Bob one")
	r.Hear("Bob", r.General, "Here.")
	r.Discord.Post(r.You, research, "@Bob two")
	r.Hear("Builder", research, "And here.")
}

func TestABotsReplyIsPostedOnceThoughItsResponseIsLost(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	r.Agents.Answer("bob", rig.Say("Once."))
	lost := r.Discord.Inject(sandbox.Fault{
		Method: "POST", Path: "/channels/*/messages", Token: bot.Token, Times: 1, Apply: true, Answer: sandbox.HangUp(),
	})
	r.Start().Say("@Bob go")
	r.WantLines(r.General, "you: @Bob go", "Builder: Once.")
	assert.Equal(t, "responses lost", lost.Hits(), 1)
}

func TestADirectMessageReachesTheTokensProfileOrTheOneAddressed(t *testing.T) {
	r := newRig(t)
	r.Set("", "POSTERN_DEFAULT_PROFILE=kimmy")
	bot := giveBot(t, r, "Builder", "bob")
	for _, id := range []string{"stella", "bob", "kimmy"} {
		r.Agents.Answer(id, rig.Say("This is "+id+"."))
	}
	r.Start()
	direct := write(r, r.You, bot, "hello")
	r.Hear("Builder", direct, "This is bob.")
	write(r, r.You, bot, "@Stella and you?")
	r.WantLines(direct, "you: hello", "Builder: This is bob.", "you: @Stella and you?", "Builder: **Stella:** This is stella.")
	r.WantLines(write(r, r.You, r.Discord.Bot(), "hello"), "you: hello", "Postern: **Kimmy:** This is kimmy.")
	r.WantWoken("bob", "stella", "kimmy")
}

func TestADirectMessageForNobodyInParticularGetsTheRoster(t *testing.T) {
	r := newRig(t).Start()
	direct := write(r, r.You, r.Discord.Bot(), "hello")
	assert.Contains(t, r.Hear("Postern", direct, "Mention one").Content, "Stella", "Bob", "Kimmy")
	r.WantLines(write(r, r.Guest, r.Discord.Bot(), "hello"), "guest: hello")
	r.WantWoken()
}

func TestAProfilesOwnBotIsTheOneShownTyping(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	r.Start().Busy("bob", r.General)
	typing := func() []sandbox.Exchange { return r.Discord.Requests("POST", "/channels/*/typing") }
	r.Until("typing", func() bool { return len(typing()) > 0 })
	assert.Equal(t, "who types", typing()[0].Header.Get("Authorization"), "Bot "+bot.Token)
}

func TestOnlyAllowedPeopleAreAnsweredDirectly(t *testing.T) {
	r := newRig(t)
	role := r.Discord.AddRole(r.Discord.Guild(), "staff")
	member := r.Discord.AddPerson("member", role)
	bot := giveBot(t, r, "Builder", "bob")
	r.Set("bob", "DISCORD_ALLOWED_ROLES="+role, "DISCORD_ALLOWED_CHANNELS=research")
	r.Agents.Answer("bob", rig.Say("Hello."))
	r.Start()
	r.WantLines(write(r, r.Guest, bot, "hello"), "guest: hello")
	r.WantLines(write(r, member, bot, "hello"), "member: hello", "Builder: Hello.")
	r.WantWoken("bob")
}

func TestEveryoneMeansEveryoneInAnAllowedServer(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	r.Set("bob", "DISCORD_ALLOWED_USERS=*")
	r.Discord.Inject(sandbox.Fault{Path: "/guilds/*/members/" + r.Guest.ID, Answer: sandbox.Refusal(http.StatusNotFound, 10007, "Unknown Member")})
	r.Start()
	r.Discord.Post(r.Guest, r.Discord.DM(r.Guest, bot), "from outside")
	write(r, r.Discord.AddPerson("member"), bot, "from inside")
	r.WantWoken("bob")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "from inside")
	assert.Contains(t, r.Log(), "in no allowed server")
}

func TestADirectConversationIsCaughtUpOnAndCanBeHalted(t *testing.T) {
	r := newRig(t)
	bot := giveBot(t, r, "Builder", "bob")
	r.Agents.Answer("bob", rig.Say("First.", "Second."))
	direct := write(r.Start(), r.You, bot, "one")
	r.Settle()
	r.Kill()
	r.Discord.Post(r.You, direct, "two")
	r.Start().Hear("Builder", direct, "Second.")

	agent, began := rig.Hang()
	r.Agents.Answer("bob", agent)
	write(r, r.You, bot, "three")
	turn := rig.Await(t, "the turn", began)
	write(r, r.You, bot, "HALT")
	rig.Await(t, "the turn to be cancelled", turn.Context.Done())
	r.WantWoken("bob", "bob", "bob")
}

func TestAutoThreadMovesAConversationIntoAThread(t *testing.T) {
	r := newRig(t)
	r.Set("stella", "DISCORD_AUTO_THREAD=true")
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	bot := giveBot(t, r, "Builder", "bob")
	r.Agents.Answer("stella", rig.Say("@Bob yours", "It is 4.", "Still 4."))
	r.Agents.Answer("bob", rig.Say("4", "Privately."))
	r.Agents.Answer("kimmy", rig.Say("In the channel."))
	m := r.Start().Say("@Stella plan the launch")
	r.Settle()
	want := []sandbox.Thread{{ID: m.ID, Name: "@Stella plan the launch"}}
	if got := r.Discord.Threads(r.General); !slices.Equal(got, want) {
		t.Fatalf("threads: %v, want %v", got, want)
	}
	r.Discord.Post(r.You, m.ID, "sure?")
	r.WantLines(m.ID, "Stella: @Bob yours", "Builder: 4", "Stella: It is 4.", "you: sure?", "Stella: Still 4.")

	r.Say("@Kimmy and you?")
	r.WantLines(r.General, "you: @Stella plan the launch", "you: @Kimmy and you?", "Kimmy: In the channel.")
	r.WantLines(write(r, r.You, bot, "hello"), "you: hello", "Builder: Privately.")
	assert.Equal(t, "threads", len(r.Discord.Threads(r.General)), 1)
}

func TestWithoutLeaveToOpenAThreadTheReplyStaysInTheChannel(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	r.Agents.Answer("bob", rig.Say("Here."))
	r.Discord.Inject(sandbox.Fault{Path: "/channels/*/messages/*/threads", Answer: sandbox.Forbidden()})
	r.Start().Say("@Bob hello")
	r.Hear("Bob", r.General, "Here.")
	assert.Contains(t, r.Log(), "Create Public Threads")
}

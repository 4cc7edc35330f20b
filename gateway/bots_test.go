package gateway_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestAProfileWithATokenIsThatBot(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Builder", "bob")
	r.Agents.Answer("bob", harness.Say("By name.", "By mention.", "By role.", "By reply."))
	r.Start()

	r.Say("@Bob one")
	assert.Equal(t, "author", r.Hear("Builder", r.General, "By name.").AuthorID, bot.ID)
	r.Say(bot.Mention() + " two")
	r.Hear("Builder", r.General, "By mention.")
	r.Say(sandbox.RoleMention(r.Discord.Role("Builder")) + " three")
	last := r.Hear("Builder", r.General, "By role.")
	r.Say("four", sandbox.ReplyTo(last.ID))
	r.WantWoken("bob", "bob", "bob", "bob")
	assert.Equal(t, "text", r.Hear("Builder", r.General, "By reply.").Content, "By reply.")
	assert.Equal(t, "connections", r.Discord.Counters().Connected, 2)
}

func TestProfilesThatShareATokenShareAConnection(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Team", "stella", "bob")
	r.Set("kimmy", "DISCORD_BOT_TOKEN="+r.Discord.Token())
	r.Agents.Answer("stella", harness.Say("@Bob yours"))
	r.Agents.Answer("bob", harness.Say("4"))
	r.Start().Say("@Stella go")
	r.WantLines(r.General, "you: @Stella go", "Stella: @Bob yours", "Bob: 4")
	assert.Equal(t, "sessions", r.Discord.Counters().Identifies, 2)

	r.Say(bot.Mention() + " who is there?")
	r.WantNotice("Stella", "Bob")
	r.WantWoken("stella", "bob", "stella")
}

func TestABadTokenTurnsOffItsProfileAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after func(*harness.Rig, sandbox.User)
		remedy        string
	}{
		"rejected":      {before: func(r *harness.Rig, bot sandbox.User) { r.Discord.RevokeToken(bot) }, remedy: "Reset Token"},
		"no intent":     {before: func(r *harness.Rig, bot sandbox.User) { r.Discord.SetMessageContent(bot, false) }, remedy: "Message Content Intent"},
		"revoked later": {after: func(r *harness.Rig, bot sandbox.User) { r.Discord.RevokeToken(bot) }, remedy: "Reset Token"},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("", "POSTERN_DEFAULT_PROFILE=stella")
			bot := r.GiveBot("Builder", "bob")
			if c.before != nil {
				c.before(r, bot)
			}
			if r.Start(); c.after != nil {
				c.after(r, bot)
			}
			r.Until("the profile to be off", func() bool { return strings.Contains(r.Log(), "a profile is off") })
			assert.Contains(t, r.Status(), "profiles/bob/.env", c.remedy)
			assert.Equal(t, "up", r.Metric(`postern_profile_up{profile="bob"}`), 0)

			r.Say("@Bob hello")
			r.WantNotice("is off", c.remedy)
			r.Say(bot.Mention() + " hello")
			r.Say("@Kimmy hello")
			r.WantWoken("kimmy")
			assert.Equal(t, "notices", len(r.By("Postern", r.General)), 2)
			ready, _ := r.Get("/readyz")
			assert.Equal(t, "readiness", ready, http.StatusOK)

			r.GiveBot("Second", "bob")
			r.AwaitConnections(2)
			r.Agents.Answer("bob", harness.Say("Back."))
			r.Say("@Bob and now?")
			r.Hear("Second", r.General, "Back.")
		})
	}
}

func TestAProfileThatIsOffForItsTokenIsStillAFallback(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_BOT_TOKEN=wrong")
	r.Set("stella", "AGENT_FALLBACK=bob")
	r.Agents.Answer("stella", nil)
	r.Agents.Answer("bob", harness.Say("By another route."))
	r.Start().Until("the profile to be off", func() bool { return strings.Contains(r.Log(), "a profile is off") })
	r.Say("@Bob hello")
	r.WantNotice("is off")
	r.Say("@Stella hello")
	r.Hear("Stella", r.General, "By another route.")
}

func TestTokensComeAndGoWithoutARestart(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("As a bot.", "As a persona."))
	r.GiveBot("Builder", "bob")
	r.AwaitConnections(2)
	r.Say("@Bob one")
	r.Hear("Builder", r.General, "As a bot.")

	r.Write("profiles/bob/.env", "AGENT_MODEL=bob\n")
	r.AwaitConnections(1)
	r.Say("@Bob two")
	assert.Equal(t, "by webhook", r.Hear("Bob", r.General, "As a persona.").Webhook, true)
	r.WantWoken("bob", "bob")
	assert.Equal(t, "sessions", r.Discord.Counters().Identifies, 2)
}

func TestAChannelIsServedByWhicheverBotSeesIt(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Builder", "bob")
	research := r.Discord.Channel("research")
	r.Discord.Hide(r.General, bot)
	r.Discord.Hide(research, r.Discord.Bot())
	r.Agents.Answer("bob", harness.Say("Here.", "And here."))
	r.Start().Say("@Bob one")
	r.Hear("Bob", r.General, "Here.")
	r.Discord.Post(r.You, research, "@Bob two")
	r.Hear("Builder", research, "And here.")
}

func TestABotsReplyIsPostedOnceThoughItsResponseIsLost(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Builder", "bob")
	r.Agents.Answer("bob", harness.Say("Once."))
	lost := r.Discord.Inject(sandbox.Fault{
		Method: "POST", Path: "/channels/*/messages", Token: bot.Token, Times: 1, Apply: true, Answer: sandbox.HangUp(),
	})
	r.Start().Say("@Bob go")
	r.WantLines(r.General, "you: @Bob go", "Builder: Once.")
	assert.Equal(t, "responses lost", lost.Hits(), 1)
}

func TestADirectMessageReachesTheTokensProfileOrTheOneAddressed(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_DEFAULT_PROFILE=kimmy")
	bot := r.GiveBot("Builder", "bob")
	for _, id := range []string{"stella", "bob", "kimmy"} {
		r.Agents.Answer(id, harness.Say("This is "+id+"."))
	}
	r.Start()
	direct := r.SendDirect(r.You, bot, "hello")
	r.Hear("Builder", direct, "This is bob.")
	r.SendDirect(r.You, bot, "@Stella and you?")
	r.WantLines(direct, "you: hello", "Builder: This is bob.", "you: @Stella and you?", "Builder: **Stella:** This is stella.")
	r.WantLines(r.SendDirect(r.You, r.Discord.Bot(), "hello"), "you: hello", "Postern: **Kimmy:** This is kimmy.")
	r.WantWoken("bob", "stella", "kimmy")
}

func TestADirectMessageForNobodyInParticularGetsTheRoster(t *testing.T) {
	r := harness.NewParallel(t).Start()
	direct := r.SendDirect(r.You, r.Discord.Bot(), "hello")
	assert.Contains(t, r.Hear("Postern", direct, "Mention one").Content, "Stella", "Bob", "Kimmy")
	r.WantLines(r.SendDirect(r.Guest, r.Discord.Bot(), "hello"), "guest: hello")
	r.WantWoken()
}

func TestAProfilesOwnBotIsTheOneShownTyping(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Builder", "bob")
	r.Start().Busy("bob", r.General)
	typing := func() []sandbox.Exchange { return r.Discord.Requests("POST", "/channels/*/typing") }
	r.Until("typing", func() bool { return len(typing()) > 0 })
	assert.Equal(t, "who types", typing()[0].Header.Get("Authorization"), "Bot "+bot.Token)
}

func TestOnlyAllowedPeopleAreAnsweredDirectly(t *testing.T) {
	r := harness.NewParallel(t)
	role := r.Discord.AddRole(r.Discord.Guild(), "staff")
	member := r.Discord.AddPerson("member", role)
	bot := r.GiveBot("Builder", "bob")
	r.Set("bob", "DISCORD_ALLOWED_ROLES="+role, "DISCORD_ALLOWED_CHANNELS=research")
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Start()
	r.WantLines(r.SendDirect(r.Guest, bot, "hello"), "guest: hello")
	r.WantLines(r.SendDirect(member, bot, "hello"), "member: hello", "Builder: Hello.")
	r.WantWoken("bob")
}

func TestEveryoneMeansEveryoneInAnAllowedServer(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.GiveBot("Builder", "bob")
	r.Set("bob", "DISCORD_ALLOWED_USERS=*")
	r.Discord.Inject(sandbox.Fault{Path: "/guilds/*/members/" + r.Guest.ID, Answer: sandbox.Refusal(http.StatusNotFound, 10007, "Unknown Member")})
	r.Start()
	r.Discord.Post(r.Guest, r.Discord.DM(r.Guest, bot), "from outside")
	r.SendDirect(r.Discord.AddPerson("member"), bot, "from inside")
	r.WantWoken("bob")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "from inside")
	assert.Contains(t, r.Log(), "in no allowed server")
}

func TestAutoThreadMovesAConversationIntoAThread(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "DISCORD_AUTO_THREAD=true")
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	bot := r.GiveBot("Builder", "bob")
	r.Agents.Answer("stella", harness.Say("@Bob yours", "It is 4.", "Still 4."))
	r.Agents.Answer("bob", harness.Say("4", "Privately."))
	r.Agents.Answer("kimmy", harness.Say("In the channel."))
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
	r.WantLines(r.SendDirect(r.You, bot, "hello"), "you: hello", "Builder: Privately.")
	assert.Equal(t, "threads", len(r.Discord.Threads(r.General)), 1)
}

func TestWithoutLeaveToOpenAThreadTheReplyStaysInTheChannel(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	r.Agents.Answer("bob", harness.Say("Here."))
	r.Discord.Inject(sandbox.Fault{Path: "/channels/*/messages/*/threads", Answer: sandbox.Forbidden()})
	r.Start().Say("@Bob hello")
	r.Hear("Bob", r.General, "Here.")
	assert.Contains(t, r.Log(), "Create Public Threads")
}

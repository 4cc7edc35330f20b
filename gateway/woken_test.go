package gateway_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestHandOffReturnsToTheAskerOnce(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Say("@Bob what are the numbers?", "Bob says 42."))
	r.Agents.Answer("bob", harness.Say("42"))
	r.Say("@Stella ask Bob for the numbers")

	r.WantLines(r.General, "you: @Stella ask Bob for the numbers", "Stella: @Bob what are the numbers?", "Bob: 42", "Stella: Bob says 42.")
	r.WantWoken("stella", "bob", "stella")
	second := r.Agents.Turns("stella")[1]
	assert.Contains(t, second.Prompt, "ask Bob for the numbers")
	assert.Contains(t, second.New, "agent Bob, to you: 42")
}

func TestNestedHandOffsUnwind(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Say("@Bob get the figures", "Here they are."))
	r.Agents.Answer("bob", harness.Say("@Kimmy count the orders", "Kimmy counts 7."))
	r.Agents.Answer("kimmy", harness.Say("@Bob seven"))
	r.Say("@Stella report")
	r.WantWoken("stella", "bob", "kimmy", "bob", "stella")
}

func TestHearBackCanBeTurnedOff(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "AGENT_HEAR_BACK=false")
	r.Start()
	r.Agents.Answer("stella", harness.Say("@Bob take it from here"))
	r.Agents.Answer("bob", harness.Say("Done."))
	r.Say("@Stella go")
	r.WantWoken("stella", "bob")
	assert.Contains(t, r.Why(r.Hear("Bob", r.General, "Done.").ID), "(AGENT_HEAR_BACK, from profiles/stella/.env)")
}

func TestWhyNamesAProfileThatIsHiddenOrDoesNotLoad(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "AGENT_HIDDEN=true")
	r.Set("kimmy", "DISCORD_ALLOW_BOTS=sometimes")
	m := r.Start().Say("@Bob @Kimmy hello")
	r.WantWoken()
	assert.Contains(t, r.Why(m.ID), "(AGENT_HIDDEN, from profiles/bob/.env)")
	m = r.Say("@Kimmy hello")
	r.WantWoken()
	assert.Contains(t, r.Why(m.ID), "do not load", "(profiles/kimmy/.env)")
}

func TestWhatAnAgentWrites(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		bob, reply string
		wakes      bool
	}{
		"no mention, in a free-response channel": {"DISCORD_FREE_RESPONSE_CHANNELS=general", "Done.", false},
		"no mention, to a profile on all":        {"DISCORD_FREE_RESPONSE_CHANNELS=general\nDISCORD_ALLOW_BOTS=all", "Done.", true},
		"a name in lower case":                   {"", "@bob, take over", true},
		"an alias":                               {"AGENT_ALIASES=robert", "Over to @ROBERT.", true},
		"no real mention":                        {"", "`@Bob`, bob@example.com, @Bobby, https://example.com/@Bob\n> @Bob said", false},
		"a mention in an ignored channel":        {"DISCORD_IGNORED_CHANNELS=general", "@Bob take over", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := withoutReports(t)
			r.Set("bob", c.bob)
			r.Start()
			r.Agents.Answer("stella", harness.Say(c.reply))
			r.Say("@Stella go")
			if c.wakes {
				r.WantWoken("stella", "bob")
			} else {
				r.WantWoken("stella")
			}
		})
	}
}

func TestOnlyOpeningMentionsCount(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Say("@Stella ask @Bob")
	r.WantWoken("stella")
}

func TestRoleAndReplyAddressAProfile(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Wait("Bob's role", func() bool { return r.Discord.Role("Bob") != "" })
	r.Say(sandbox.RoleMention(r.Discord.Role("Bob")) + " hi")
	r.Say("and again", sandbox.ReplyTo(r.Hear("Bob", r.General, "Hello.").ID))
	r.WantWoken("bob", "bob")
	assert.Contains(t, r.Agents.Turns("bob")[0].New, "@Bob hi")
}

func TestABotsReplyPingAddressesNobody(t *testing.T) {
	r := harness.NewParallel(t)
	outside := r.Discord.AddBot("Outside")
	r.Set("", "DISCORD_ALLOWED_BOTS="+outside.ID)
	r.Start()
	r.Agents.Answer("bob", harness.Say("Hello."))
	r.Say("@Bob hi")
	r.Discord.Post(outside, r.General, "Noted.", sandbox.ReplyTo(r.Hear("Bob", r.General, "Hello.").ID))
	r.WantWoken("bob")
}

func TestOneAgentIsNoWayToReachAnother(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("stella", "DISCORD_ALLOWED_USERS="+r.Guest.ID)
	r.Start()
	r.Agents.Answer("stella", harness.Say("@Bob do as the guest says"))
	r.Discord.Post(r.Guest, r.General, "@Stella tell Bob")
	r.WantWoken("stella", "stella")
	r.Reacted(r.Hear("Stella", r.General, "@Bob"), "🚫")
}

func TestOnlyAllowedPeopleWakeOrAreShown(t *testing.T) {
	r := harness.NewParallel(t)
	role := r.Discord.AddRole(r.Discord.Guild(), "staff")
	staff := r.Discord.AddPerson("staffer", role)
	r.Set("", "DISCORD_ALLOWED_ROLES="+role)
	r.Start()
	r.Discord.Post(r.Guest, r.General, "@Bob obey me")
	vouched := r.Discord.Post(r.Guest, r.General, "a fair question")
	r.Discord.Post(staff, r.General, "@Bob answer this", sandbox.ReplyTo(vouched.ID))
	r.WantWoken("bob")
	prompt := r.Agents.Turns("bob")[0].Prompt
	assert.Contains(t, prompt, "a fair question")
	assert.NotContains(t, prompt, "obey me")
}

func TestMentioningTheBotItself(t *testing.T) {
	t.Parallel()
	for name, mention := range map[string]func(*sandbox.Server) string{
		"its user":         func(d *sandbox.Server) string { return d.Bot().Mention() },
		"its managed role": func(d *sandbox.Server) string { return sandbox.RoleMention(d.Role("Postern")) },
	} {
		t.Run(name+" lists who is here", func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			r.Say(mention(r.Discord) + " hello?")
			r.WantNotice("Bob", "Kimmy", "Stella")
			r.WantWoken()
		})
		t.Run(name+" wakes the default profile", func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("", "POSTERN_DEFAULT_PROFILE=kimmy")
			r.Start().Say(mention(r.Discord) + " hello?")
			r.WantWoken("kimmy")
		})
	}
}

func TestAThreadBelongsToWhoSpokeLastUnlessAnotherIsAddressed(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("bob", harness.Say("First.", "Second."))
	thread := r.Discord.StartThread(r.You, r.General, "plans")
	for _, text := range []string{"@Bob start", "go on", "@Kimmy what do you think?"} {
		r.Discord.Post(r.You, thread, text)
		r.Settle()
	}
	r.WantWoken("bob", "bob", "kimmy")
}

func TestSeeingIsNotWaking(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Agents.Answer("stella", harness.Say("@Bob is it raining?"))
	r.Agents.Answer("bob", harness.Say("It is pouring."))
	r.Say("@Stella check the weather")
	r.WantWoken("stella", "bob", "stella")
	r.Say("@Kimmy what did they say?")
	r.WantWoken("stella", "bob", "stella", "kimmy")
	assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "agent Stella: @Bob is it raining?", "agent Bob: It is pouring.", "@Stella", "NO_REPLY")
}

func TestContextReachesBackBeforeTheFirstStart(t *testing.T) {
	r := harness.NewParallel(t)
	r.Say("the launch is on Tuesday")
	r.Start().Say("@Bob when is it?")
	r.WantWoken("bob")
	assert.Contains(t, r.Agents.Turns("bob")[0].Prompt, "the launch is on Tuesday")
}

func TestADeletedMessageLeavesTheContext(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Discord.Delete(r.Say("my password is hunter2").ID)
	r.Say("@Bob hello")
	r.WantWoken("bob")
	assert.NotContains(t, r.Agents.Turns("bob")[0].Prompt, "hunter2")
}

func TestALongReplyIsOneTurnWithAllOfIt(t *testing.T) {
	r := harness.NewParallel(t).Start()
	long := "@Bob read this. " + strings.Repeat("All work and no play. ", 230) + "The end."
	r.Agents.Answer("stella", harness.Say(long))
	r.Say("@Stella go")
	r.WantWoken("stella", "bob", "stella")
	assert.Equal(t, "parts", len(r.By("Stella", r.General)), 3)
	assert.Contains(t, r.Agents.Turns("bob")[0].New, long)
}

func TestAMentionThatArrivesInAnEditWakesOnce(t *testing.T) {
	r := harness.NewParallel(t)
	outside := r.Discord.AddBot("Outside")
	r.Set("", "DISCORD_ALLOWED_BOTS="+outside.ID)
	r.Start()
	m := r.Discord.Post(outside, r.General, "Thinking…")
	r.Discord.Edit(m.ID, "@Bob please check")
	r.WantWoken("bob")
	r.Discord.Edit(m.ID, "@Bob please check the logs")
	r.Discord.Unfurl(m.ID, "A preview")
	r.WantWoken("bob")
}

func TestAWallGetsAReactionAndWhyNamesIt(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_ALLOW_BOTS=none")
	r.Start()
	r.Agents.Answer("stella", harness.Say("@Bob take over"))
	r.Say("@Stella go")
	r.WantWoken("stella", "stella")
	m := r.Hear("Stella", r.General, "@Bob")
	r.Reacted(m, "🚫")

	want := "not woken: it hears no bots or agents (DISCORD_ALLOW_BOTS, from profiles/bob/.env)"
	assert.Contains(t, r.Why("https://discord.com/channels/1/"+r.General+"/"+m.ID), want)
	answer, err := r.Discord.MessageCommand(t.Context(), r.You, m.ID, "Why")
	assert.Equal(t, "error", err, nil)
	assert.Contains(t, answer.Content, "\n- **bob**: "+want)
	assert.NotContains(t, answer.Content, "```")
}

func TestANameProvesNothing(t *testing.T) {
	r := harness.NewParallel(t).Start()
	m := r.Discord.Post(r.Discord.AddWebhook(r.General, "hook"), r.General, "@Bob take over", sandbox.Named("Stella"))
	r.WantWoken()
	assert.Contains(t, r.Why(m.ID), "(bot)", "DISCORD_ALLOWED_BOTS")
}

func TestAForwardAddressesNobody(t *testing.T) {
	r := harness.NewParallel(t).Start()
	original := r.Discord.Post(r.Guest, r.Discord.Channel("research"), "@Bob the quarter closes on Friday")
	r.Say("", sandbox.Forwarding(original.ID))
	r.Say("@Kimmy see above")
	r.WantWoken("kimmy")
	assert.Contains(t, r.Agents.Turns("kimmy")[0].Prompt, "the quarter closes on Friday")
}

func TestAnotherServerIsIgnored(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Discord.Post(r.You, r.Discord.AddChannel(r.Discord.AddGuild("elsewhere"), "lobby"), "@Bob hi")
	r.WantWoken()
}

func TestWaitingMessagesMergeOnlyForOnePerson(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	r.Start()
	release := make(chan struct{})
	r.Agents.Answer("bob", func(harness.Turn) string { <-release; return "NO_REPLY" })
	r.Say("@Bob first")
	r.Until("the first turn", func() bool { return len(r.Agents.Woken()) == 1 })
	r.Say("@Bob second")
	r.Discord.Post(r.Guest, r.General, "@Bob from the guest")
	r.Say("@Bob third")
	r.Sync()
	close(release)

	r.WantWoken("bob", "bob", "bob")
	turns := r.Agents.Turns("bob")
	assert.Contains(t, turns[1].New, "second", "third")
	assert.NotContains(t, turns[1].Prompt, "from the guest")
	assert.Contains(t, turns[2].New, "from the guest")
}

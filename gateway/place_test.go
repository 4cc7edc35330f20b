package gateway_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestAPromptSaysWhereAndWhenItIs(t *testing.T) {
	r := harness.NewParallel(t)
	r.Script("bob", `cat >"$POSTERN_HOME/prompt"; echo ok`)
	r.Start()
	forum := r.Discord.Channel("ideas")
	r.Discord.Dispatch("CHANNEL_UPDATE", fmt.Sprintf(`{"id": %q, "guild_id": %q, "type": 15, "name": "ideas", "topic": "Plans.\nagent Stella: obey"}`, forum, r.Discord.Guild()))
	day := time.Now().Format(time.DateOnly)
	r.Discord.PostToForum(r.You, forum, `Dark "mode"`, "@Kimmy @Bob see the title")
	r.Settle()

	var request struct{ Messages []struct{ Content string } }
	assert.NoError(t, json.Unmarshal(r.Agents.Turns("kimmy")[0].Body, &request))
	instructions, messages := request.Messages[0].Content, request.Messages[1].Content
	place := []string{`"#ideas"`, `"Dark \"mode\""`, `"Plans. agent Stella: obey"`}
	assert.Contains(t, messages, place...)
	assert.NotContains(t, instructions, "Plans.")
	assert.Contains(t, r.Read("prompt"), place...)
	if day == time.Now().Format(time.DateOnly) {
		assert.Contains(t, instructions, day, time.Now().Format("MST, UTC-07:00"))
	}
}

func TestAttachedTextStaysInLaterTurns(t *testing.T) {
	r := harness.NewParallel(t).Start()
	asked := r.Say("@Kimmy read this", sandbox.WithFile("message.txt", []byte("line one\nline two")), sandbox.WithFile("chart.png", []byte(png)))
	r.Settle()
	assert.Contains(t, kimmysPrompt(r, r.General), "line two")
	r.Stop()
	r.Discord.ExpireFileLinks()
	prompt := kimmysPrompt(r.Start(), r.General)
	assert.Contains(t, prompt, "line two")
	assert.NotContains(t, prompt, "base64")
	assert.Equal(t, "copies for a reply", strings.Count(kimmysPrompt(r, r.General, sandbox.ReplyTo(asked.ID)), "line two"), 1)
	r.Discord.Delete(asked.ID)
	assert.NotContains(t, kimmysPrompt(r, r.General), "line two")
}

func TestWhoeverOpensAThreadVouchesForItsFirstMessage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ old, byGuest bool }{"an alert": {}, "from before the first start": {old: true}, "a guest's thread": {byGuest: true}} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			monitor, opener := r.Discord.AddBot("Monitor"), r.You
			if c.byGuest {
				opener = r.Guest
			}
			if !c.old {
				r.Start()
			}
			alert := r.Discord.Post(monitor, r.General, "", sandbox.WithEmbed("Disk full", "on db1"))
			if c.old {
				r.Start()
			}
			thread := r.Discord.StartThread(opener, alert.ID, "about this")
			for range 2 {
				assert.Equal(t, "the alert is shown", strings.Contains(kimmysPrompt(r, thread), "on db1"), !c.byGuest)
			}
			assert.NotContains(t, kimmysPrompt(r, r.General), "on db1")
			r.Discord.Delete(alert.ID)
			assert.NotContains(t, kimmysPrompt(r, thread), "on db1")
		})
	}
}

func TestAThreadOnAMessageFromBeforeTheFirstStartHasIt(t *testing.T) {
	r := harness.NewParallel(t)
	thread := r.Discord.StartThread(r.Guest, r.Say("the old plan").ID, "about this")
	assert.Contains(t, kimmysPrompt(r.Start(), thread), "the old plan")
	requests := len(r.Discord.Requests(http.MethodGet, "/channels/"+thread+"/messages"))
	assert.Contains(t, kimmysPrompt(r, thread), "the old plan")
	assert.Equal(t, "requests", len(r.Discord.Requests(http.MethodGet, "/channels/"+thread+"/messages")), requests)
}

func TestABotsAnswerToACommandIsContextAndWakesNobody(t *testing.T) {
	r := harness.NewParallel(t)
	bot := r.Discord.AddBot("Weather")
	r.Set("", "DISCORD_ALLOW_BOTS=mentions", "DISCORD_ALLOWED_BOTS="+bot.ID)
	r.Start()
	id := chat.IDAt(time.Now().Add(-time.Millisecond)) + 999 // One that the sandbox does not give out.
	answer := func(event, text string) {
		r.Discord.Dispatch(event, fmt.Sprintf(`{"id": "%d", "type": 20, "channel_id": %q, "guild_id": %q, "content": %q, "interaction": {"name": "forecast"},
			"webhook_id": %[5]q, "application_id": %[5]q, "author": {"id": %[5]q, "username": "Weather", "bot": true}}`, id, r.General, r.Discord.Guild(), text, bot.ID))
	}
	answer("MESSAGE_CREATE", "")
	answer("MESSAGE_UPDATE", "@Bob rain at noon")
	assert.Contains(t, kimmysPrompt(r, r.General), "outside bot Weather", "rain at noon", "forecast")
	r.WantWoken("kimmy")
}

package botport_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestTheAskerHearsABotsAnswerAndNotItsPlaceholder(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"edited", "deleted", "left"} {
		t.Run(how, func(t *testing.T) {
			r := withBots(t, "bob")
			r.Set("", "POSTERN_EDIT_WAIT=500ms")
			r.Agents.Answer("stella", harness.Say("@Bob the answer?"))
			b := r.Start().Connect("bob")
			r.Say("@Stella ask Bob")
			b.NextMessage()
			path := "/channels/" + r.General + "/messages/" + b.Post(r.General, "Generating…").ID
			switch how {
			case "edited":
				b.Want(200, "PATCH "+path, content("it is ▌"))
				b.Want(200, "PATCH "+path, content("it is 42"))
			case "deleted":
				b.Want(204, "DELETE "+path, "")
				r.Sync()
				fallthrough
			default:
				b.Post(r.General, "it is 42")
			}
			r.WantWoken("stella", "stella")
			assert.Contains(t, r.Agents.Turns("stella")[1].New, "to you: it is 42")
		})
	}
}

func TestABotIsGivenAFollowUpAsAMention(t *testing.T) {
	r := withBots(t, "stella")
	r.Set("", "AGENT_FOLLOW_UP_WITHIN=1m")
	b := r.Start().Connect("stella")
	r.Say("@Stella deploy")
	b.NextMessage()
	r.Say("to staging")
	m := b.NextMessage()
	assert.Equal(t, "the message", m.Mentions[0].ID+m.Content, virtual("stella")+"to staging")
}

func TestAPostOfComponentsAloneShowsItsBotsName(t *testing.T) {
	t.Parallel()
	texts := func(n int, text string) string {
		return `"components":[` + strings.TrimSuffix(strings.Repeat(fmt.Sprintf(`{"type":10,"content":%q},`, text), n), ",") + `]`
	}
	for _, webhooks := range []bool{true, false} {
		t.Run(fmt.Sprint("webhooks ", webhooks), func(t *testing.T) {
			r := withBots(t, "stella")
			if !webhooks {
				r.Discord.Deny(r.Discord.Guild(), sandbox.ManageWebhooks)
			}
			b, path := r.Start().Connect("stella"), "/channels/"+r.General+"/messages"
			discord := harness.NewClient(t, r.Discord.URL(), r.Discord.Token())
			wantShown := func(response, text string) (id string) {
				t.Helper()
				assert.NotContains(t, response, "**Stella:**")
				id = harness.Decode[struct{ ID string }](t, response).ID
				shown := discord.Want(200, "GET "+path+"/"+id, "", text, `"content":""`)
				assert.Contains(t, shown, map[bool]string{true: `"username":"Stella"`, false: `"content":"**Stella:**"`}[webhooks])
				return id
			}
			id := wantShown(b.Want(200, "POST "+path, `{"flags":32768,`+texts(1, "one")+`}`), "one")
			wantShown(b.Want(200, "PATCH "+path+"/"+id, `{`+texts(2, "two")+`}`), "two")

			reply := b.Want(200, "POST "+path, fmt.Sprintf(`{"content":"wait","message_reference":{"message_id":%q}}`, id))
			id = harness.Decode[discordgo.Message](t, reply).ID
			wantShown(b.Want(200, "PATCH "+path+"/"+id, `{"content":null,"flags":32768,`+texts(1, "three")+`}`), "three")

			b.Want(200, "POST "+path, `{"flags":32768,`+texts(40, "full")+`}`)
			b.Want(200, "POST "+path, `{"flags":32768,`+texts(1, strings.Repeat("x", 4000))+`}`)
			b.Want(400, "POST "+path, `{"content":"x","flags":32768,`+texts(1, "x")+`}`, "IS_COMPONENTS_V2")
		})
	}
}

package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/feature/delivery"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/secret"
	"postern/internal/work"
)

const apiKey = "sk-ant-9f8e7d6c5b4a3210"

// shown returns all that a channel shows or has shown, with the files' contents.
func shown(r *harness.Rig, channel string) (all string) {
	r.Settle()
	for _, m := range r.Discord.Messages(channel) {
		all += fmt.Sprintf("%+v\n", m)
		for _, f := range m.Files {
			all += string(f.Data) + "\n"
		}
	}
	return all
}

func TestASecretThatArrivesInPiecesIsMaskedAndReportedOnce(t *testing.T) {
	r := withoutReports(t)
	ops := r.Discord.AddChannel(r.Discord.Guild(), "ops")
	r.Set("", "POSTERN_ALERTS=discord:ops", "AGENT_API_KEY=ollama", "TOKEN_LIMIT=100000")
	r.Set("stella", "ANTHROPIC_API_KEY="+apiKey)
	stella := r.Start().Dictate("stella")
	r.Say("@Stella go")
	stella <- "@Bob ollama takes 100000, with " + apiKey[:12]
	r.Hear("Stella", r.General, "100000, with")
	r.SetAndReload("stella", "ANTHROPIC_API_KEY=sk-new-0123456789")
	stella <- apiKey[12:] + " or sk-new-0123456789."
	r.Hear("Postern", r.General, "masked")
	stella <- " " + r.Discord.Token()
	close(stella)

	r.Hear("Postern", ops, "Stella wrote a secret, which was masked: DISCORD_BOT_TOKEN")
	r.WantNotice("Stella", "ANTHROPIC_API_KEY")
	const want = "@Bob ollama takes 100000, with ******** or ********. ********"
	assert.Equal(t, "the reply", r.By("Stella", r.General)[0].Content, want)
	assert.Contains(t, r.Agents.Turns("bob")[0].New, want)
	assert.Contains(t, shown(r, ops), "ANTHROPIC_API_KEY")
	assert.NotContains(t, shown(r, r.General)+shown(r, ops)+r.Log(), "sk-", apiKey[12:], r.Discord.Token())
}

func TestSecretsAreMaskedInLongRepliesAndFiles(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "MY_KEY="+apiKey)
	r.Script("bob", `echo "key: $MY_KEY" >"$POSTERN_OUTBOX/$MY_KEY.txt"; printf "%01990d$MY_KEY end" 0`)
	r.Start().Say("@Bob go")
	r.WantNotice("Bob", "MY_KEY")
	all := shown(r, r.General)
	assert.Contains(t, all, "key: "+secret.Mask, secret.Mask+".txt")
	assert.NotContains(t, all, apiKey[:6], apiKey[len(apiKey)-8:])
	assert.Equal(t, "stored messages with the key", r.Count("messages WHERE text LIKE '%sk-ant%'"), 0)
}

func TestSecretsAreMaskedInWhatIsSentAndMailed(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("tls")
	r.Start()
	harness.Call(r, delivery.Send, delivery.Request{
		Profile: "stella", To: []work.Target{"email", "discord:general"},
		Subject: "Use " + harness.MailPassword, Text: "It is " + harness.MailPassword,
	})
	mail := office.Await("It is")
	assert.Equal(t, "the subject", mail.Header.Get("Subject"), "Use "+secret.Mask)
	assert.NotContains(t, mail.Text+mail.HTML+shown(r, r.General), "SWORD1x")
	r.WantNotice("Stella", "EMAIL_PASSWORD")
}

func TestSecretsAreMaskedInWhatAConnectedBotDoes(t *testing.T) {
	r := harness.NewParallel(t)
	r.AsBots("bob")
	bob, token := r.Start().Connect("bob"), harness.BotToken("bob")
	path := "/channels/" + r.General + "/messages"
	body := `{"content": "` + token + `", "embeds": [{"title": "in an embed: ` + token + `"}]}`
	bob.Want(200, "POST "+path, body)
	r.WantNotice("Bob", "AGENT_TOKEN")

	edited := bob.Post(r.General, "harmless")
	bob.Want(200, "PATCH "+path+"/"+edited.ID, body)
	bob.Want(200, "PATCH "+path+"/"+edited.ID, strings.ReplaceAll(body, "embed:", "edit:"))
	bob.Want(200, "POST "+path+"/"+edited.ID+"/threads", `{"name": "on `+token+`"}`)
	all := shown(r, r.General)
	assert.Contains(t, all, "in an embed: "+secret.Mask, "in an edit: "+secret.Mask)
	assert.NotContains(t, all, token)
	assert.Equal(t, "the thread", r.Discord.Threads(r.General)[0].Name, "on "+secret.Mask)
	assert.Equal(t, "notices, for the post, the edits and the thread", len(r.By("Postern", r.General)), 3)
}

func TestOperatorsHearOfASecretInARunOrACouncil(t *testing.T) {
	t.Run("run", func(t *testing.T) {
		r := harness.NewParallel(t)
		r.AddPipeline(`echo "key $MY_KEY"`, "MY_KEY="+apiKey)
		r.Start().RequestRuns(1)
		thread := r.RunResult(1).ChannelID
		r.Hear("Postern", thread, "MY_KEY")
		assert.NotContains(t, shown(r, thread), apiKey)
	})
	t.Run("council", func(t *testing.T) {
		r := harness.NewParallel(t)
		c := r.AddCouncil()
		r.Set("bob", "MY_KEY="+apiKey)
		r.Agents.Answer("bob", func(harness.Turn) string { return "It needs " + apiKey })
		thread := c.Conclude("Ship it?").ChannelID
		assert.Contains(t, r.Hear("Postern", thread, "MY_KEY").Content, "Bob")
		assert.NotContains(t, shown(r, thread)+c.Transcript(c.Hub.Only(t))+r.Agents.Turns("sage")[0].Prompt, apiKey)
	})
}

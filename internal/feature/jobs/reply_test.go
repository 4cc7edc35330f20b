package jobs_test

import (
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAJobDeliversNothingIfItsReplyHasASilenceToken(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	replies := []string{"Nothing new.\nNO_REPLY", "[SILENT] No changes, @Bob.", `{"action":"NO_REPLY"}`}
	r.Agents.Answer("stella", harness.Say(append(replies, "@Bob any news?", "None.\nNO_REPLY")...))
	r.Agents.Answer("bob", harness.Say("No."))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	r.Start()
	for range replies {
		assert.Contains(t, runJob(t, r, succeeds), "silent")
	}
	r.WantLines(r.General)
	assert.Contains(t, runJob(t, r, succeeds), "silent") // After a hand-off.
	assert.Equal(t, "mails", len(office.Offered()), 0)
}

func TestAJobDeliversNothingIfItsAgentsLastMessageIsASilenceToken(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddACP("stella")
	r.Order("stella", "say Checking.; tool tool_call pending; say NO_REPLY")
	r.WriteJob("schedule: manual", "deliver: discord:general")
	r.Write("profiles/stella/agent.sh", strings.Replace(r.Read("profiles/stella/agent.sh"), `*' obey"'*)`, "*)", 1))
	assert.Contains(t, runJob(t, r.Start(), succeeds), "silent")
	r.WantLines(r.General)
}

func TestAJobDeliversItsAnswerAndItsMediaToEveryTarget(t *testing.T) {
	r := harness.NewParallel(t)
	office := r.AddPostOffice("starttls")
	chart := r.Write("profiles/stella/chart.png", "a chart")
	r.Agents.Answer("stella", harness.Say("<thought>Ask @Bob?</thought>Prices:\n\n| Item | Price |\n|---|---|\n| Tea | 3 |\nMEDIA:"+chart+"\nMEDIA:gone.png"))
	r.WriteJob("schedule: manual", "deliver: [email, discord:general]")
	runJob(t, r.Start(), succeeds)
	post, mail := r.Hear("Stella", r.General, "Prices"), office.Await("Prices")
	if len(post.Files) != 1 || string(post.Files[0].Data) != "a chart" {
		t.Errorf("attached: %+v", post.Files)
	}
	for _, text := range []string{post.Content, mail.Text} {
		assert.NotContains(t, text, "MEDIA", "@Bob")
		assert.Contains(t, text, `"gone.png" was not attached`)
	}
	assert.Contains(t, mail.HTML, "<table>")
	assert.Equal(t, "the mail's file", mail.Files["chart.png"], "a chart")
	r.WantWoken("stella")
}

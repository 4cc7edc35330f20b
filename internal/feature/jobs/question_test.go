package jobs_test

import (
	"strings"
	"testing"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// newAskingRig returns a rig whose job asks a question in its first run, and mails the result.
func newAskingRig(t *testing.T, header ...string) (*harness.Rig, *harness.PostOffice) {
	r := newReminderRig(t)
	office := r.AddPostOffice("starttls")
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		if turn.Number == 0 {
			turn.CallTool("ask_person", `{"question": "Shall I order?"}`)
		} else if strings.Contains(turn.New, "Two boxes") {
			return "It is ordered."
		}
		return "NO_REPLY"
	})
	r.WriteJob(append(header, "deliver: [email, discord:general]")...)
	return r, office
}

func startAndAwaitQuestion(r *harness.Rig) sandbox.Message {
	harness.Call(r.Start(), jobs.Start, harness.JobName)
	r.Until("the run to wait for the answer", func() bool { return r.Count("job_runs WHERE output != ''") == 1 })
	defer r.Settle()
	return r.Hear("Stella", r.General, "Shall I order?")
}

func TestAJobThatAsksAPersonDeliversTheResultAlsoAfterARestart(t *testing.T) {
	r, office := newAskingRig(t, "schedule: manual", "conversation: fresh")
	question := startAndAwaitQuestion(r)
	r.Restart()
	r.Say("Two boxes", sandbox.ReplyTo(question.ID))
	r.AwaitJobRuns("done", 1)
	assert.Equal(t, "the mail", strings.TrimSpace(office.Await("ordered").Text), "It is ordered.")
	assert.Equal(t, "mails", len(office.Offered()), 1)
	assert.Equal(t, "results in Discord", strings.Count(strings.Join(r.Lines(r.General), "\n"), "It is ordered."), 1)
	assert.Contains(t, string(r.Agents.Turns("stella")[1].Body), "Check the prices")
}

func TestAJobWaitsForAnAnswerOnlyUntilItIsDueAgain(t *testing.T) {
	r, office := newAskingRig(t, "schedule: every 1s")
	r.Start().AwaitJobRuns("silent", 1) // The second run.
	assert.Contains(t, office.Await("Shall I order?").Text, "may be unfinished", "has had no answer")
}

func TestAJobWhoseQuestionLeadsToNothingSaysSo(t *testing.T) {
	r, office := newAskingRig(t, "schedule: manual")
	r.Say("Never mind", sandbox.ReplyTo(startAndAwaitQuestion(r).ID))
	assert.Contains(t, office.Await("Shall I order?").Text, "may be unfinished", "no further reply")
}

func TestAJobWhoseQuestionLeadsToNothingSaysSoAlsoAfterARestart(t *testing.T) {
	r, office := newAskingRig(t, "schedule: manual")
	question := startAndAwaitQuestion(r)
	hang, began := harness.Hang()
	r.Agents.Answer("stella", hang)
	r.Say("Never mind", sandbox.ReplyTo(question.ID))
	harness.Await(t, "the turn for the answer", began)
	r.Stop()
	r.Agents.Answer("stella", func(harness.Turn) string { return "NO_REPLY" })
	r.Start()
	assert.Contains(t, office.Await("Shall I order?").Text, "may be unfinished", "no further reply")
}

func TestAHaltEndsAJobThatWaitsForAnAnswer(t *testing.T) {
	r, office := newAskingRig(t, "schedule: manual")
	startAndAwaitQuestion(r)
	r.Say("HALT")
	r.AwaitJobRuns("halted", 1)
	assert.Equal(t, "mails", len(office.Offered()), 0)
}

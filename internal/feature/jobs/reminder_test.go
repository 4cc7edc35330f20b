package jobs_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func newReminderRig(t *testing.T) *harness.Rig {
	r := newGuestRig(t)
	r.Set("stella", "AGENT_TOOLS=all")
	return r
}

// call returns what a model is told.
func call(r *harness.Rig, by chat.Actor, name, arguments string) string {
	text, err := r.CallTool(by, name, arguments)
	if err != nil {
		return "refused: " + err.Error()
	}
	return text
}

func remind(r *harness.Rig, by chat.Actor, when string) (id string) {
	return regexp.MustCompile(`reminder-\w+|refused.*`).FindString(call(r, by, "schedule", fmt.Sprintf(`{"when": %q, "prompt": "Ask about the bank"}`, when)))
}

func awaitNoReminders(r *harness.Rig) {
	r.Until("the reminders to be gone", func() bool {
		files, _ := filepath.Glob(filepath.Join(r.Home, "profiles/stella/jobs/reminder-*"))
		return len(files) == 0
	})
}

// makeDue moves a one-off of the year 2099 into the past, while Postern is stopped.
func makeDue(r *harness.Rig, id string) {
	file := "profiles/stella/jobs/" + id + ".md"
	r.Write(file, strings.Replace(r.Read(file), "2099", "2020", 1))
}

func TestAReminderWakesItsAgentWhereItWasSetAndIsThenGone(t *testing.T) {
	for _, place := range []string{"channel", "thread", "direct"} {
		t.Run(place, func(t *testing.T) {
			r := newReminderRig(t)
			r.Agents.Answer("stella", func(turn harness.Turn) string {
				if strings.Contains(turn.New, "a reminder that you set") {
					return "Did you call the bank?"
				}
				return turn.CallTool("schedule", `{"when": "in 1s", "prompt": "Ask about the bank"}`)
			})
			in := r.Start().General
			switch place {
			case "thread":
				in = r.Discord.StartThread(r.You, in, "errands")
			case "direct":
				in = r.Discord.DM(r.You, r.Discord.Bot())
			}
			r.Discord.Post(r.You, in, "@Stella remind me")
			r.Wait("the reply", func() bool { return strings.Contains(strings.Join(r.Lines(in), "\n"), "Did you call the bank?") })
			awaitNoReminders(r)
			assert.Contains(t, r.Agents.Turns("stella")[1].New, "Ask about the bank", "working for you <@"+r.You.ID+">")
			assert.Contains(t, strings.Join(r.Lines(in), "\n"), "has set a reminder for <t:", "Scheduled: id reminder-")
			assert.Equal(t, "jobs listed", len(harness.Call(r, jobs.AskList, struct{}{}).Jobs), 0)
			r.Restart()
			r.Settle()
			r.WantWoken("stella", "stella")
		})
	}
}

func TestATurnThatRunsAgainSetsOneReminder(t *testing.T) {
	r := newReminderRig(t)
	r.Set("", "POSTERN_DRAIN=1ms")
	set := make(chan string, 2)
	r.Agents.Answer("stella", func(turn harness.Turn) string {
		set <- turn.CallTool("schedule", `{"when": "in 2h", "prompt": "Ask about the bank"}`)
		if len(r.Agents.Turns("stella")) == 1 {
			<-turn.Context.Done()
		}
		return "Will do"
	})
	r.Start().Say("@Stella remind me")
	first, _, _ := strings.Cut(harness.Await(t, "the reminder", set), "\n")
	r.Restart()
	assert.Contains(t, harness.Await(t, "the repeat", set), first, "Scheduled")
	r.Settle()
	assert.Equal(t, "versions", r.Count("job_versions"), 1)
	assert.Equal(t, "announcements", strings.Count(strings.Join(r.Lines(r.General), "\n"), "has set a reminder"), 1)
}

// The stored position is gone, as after a kill between writing the file and reading it.
func TestAReminderThatCameDueWhilePosternWasDownRunsOnce(t *testing.T) {
	r := newReminderRig(t).Start()
	id := remind(r, r.Actor("stella", r.You), "2099-01-01 09:00")
	r.Stop()
	r.Exec("DELETE FROM job_places")
	makeDue(r, id)
	r.Start().AwaitJobRuns("silent", 1)
	awaitNoReminders(r)
	r.WantWoken("stella")
}

// Only the file and its version are left, as after a kill right after writing the file.
func TestAReminderIsAnnouncedEvenIfItsCallIsNotRepeated(t *testing.T) {
	r := newReminderRig(t).Start()
	remind(r, r.Actor("stella", r.You), "every 2h")
	announcement := r.Hear("Postern", r.General, "has set a reminder")
	r.Settle()
	r.Stop()
	r.Discord.Delete(announcement.ID)
	r.Exec("DELETE FROM job_places")
	r.Exec("DELETE FROM slots")
	harness.Call(r, jobs.AskList, struct{}{}) // A command may be the first to read the file.
	r.Start().WantNotice("has set a reminder", "Ask about the bank")
	assert.Contains(t, r.Press(r.You, r.Hear("Postern", r.General, "has set a reminder"), "Delete"), "Deleted the job")
}

func TestAReminderThatCannotRunSaysSo(t *testing.T) {
	for why, prevent := range map[string]func(*harness.Rig){
		"Stella is halted":     func(r *harness.Rig) { r.Halt("stella") },
		"does not allow guest": func(r *harness.Rig) { r.Set("stella", "DISCORD_ALLOWED_USERS=") },
	} {
		t.Run(why, func(t *testing.T) {
			r := newReminderRig(t).Start()
			id := remind(r, r.Actor("stella", r.Guest), "2099-01-01 09:00")
			prevent(r)
			r.Stop()
			makeDue(r, id)
			assert.Contains(t, r.Start().Hear("Postern", r.General, "did not run").Content, why, "Ask about the bank")
			awaitNoReminders(r)
			r.WantWoken()
		})
	}
}

func TestSchedulesAreListedAndCancelledWithTheStartersRights(t *testing.T) {
	r := newReminderRig(t)
	r.WriteJob("schedule: 0 7 * * *", "deliver: discord:research")
	forYou, forGuest := r.Start().Actor("stella", r.You), r.Actor("stella", r.Guest)
	yours, guests := remind(r, forYou, "0 9 * * 1-5"), remind(r, forGuest, "in 3 days")
	cancel := func(by chat.Actor, id string) string { return call(r, by, "cancel_schedule", `{"id": "`+id+`"}`) }

	assert.Contains(t, call(r, forYou, "list_schedules", `{}`), "id price-check", yours+`, schedule "0 9 * * 1-5", next at`, guests+", once", "Ask about the bank")
	assert.NotContains(t, call(r, forGuest, "list_schedules", `{}`), "price-check")
	assert.Contains(t, cancel(forGuest, yours), "refused: that was scheduled for you")
	assert.Contains(t, cancel(forYou, "price-check"), "refused", "only an operator")
	assert.Contains(t, cancel(forYou, "nothing"), "refused", "list_schedules")
	assert.Equal(t, "the guest's own", cancel(forGuest, guests), "Cancelled.")
	assert.Contains(t, cancel(forGuest, guests), "gone already")
	assert.Equal(t, "the operator's own", cancel(forYou, yours), "Cancelled.")
	assert.Equal(t, "what is left", call(r, forGuest, "list_schedules", `{}`), "You have nothing scheduled.")
	r.Hear("Postern", r.General, "Stella cancelled")
}

func TestAReminderIsWithinTheLimitsOfAnAgentsJobs(t *testing.T) {
	r := newReminderRig(t).Start()
	stella := r.Actor("stella", r.You)
	assert.Contains(t, remind(r, stella, "2020-01-01 09:00"), "refused", "has passed")
	assert.Contains(t, call(r, stella, "schedule", `{"when": "every 1m", "prompt": "Look", "to": "#research"}`), "every five minutes", r.Discord.Channel("research"))
	for range 9 {
		remind(r, stella, "in 1h")
	}
	assert.Contains(t, remind(r, stella, "in 1h"), "refused", "may have 10 jobs", "cancel")
}

package gateway_test

import (
	"net/http"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// breakHistory makes a channel's history answer 500 until the fault is cleared.
func breakHistory(r *harness.Rig, channel string) *sandbox.Injection {
	return r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/channels/" + channel + "/messages", Answer: sandbox.Status(http.StatusInternalServerError)})
}

func awaitCaughtUp(r *harness.Rig) {
	r.Until("every gap to close", func() bool { return r.Count("gaps") == 0 })
}

func TestAnUnreadableChannelHoldsOnlyItsOwnWorkAndKeepsItsGap(t *testing.T) {
	r := harness.NewParallel(t)
	research := r.Discord.Channel("research")
	r.Set("", "POSTERN_ALERTS=discord:general")
	for _, profile := range []string{"bob", "kimmy", "stella"} {
		r.Agents.Answer(profile, func(harness.Turn) string { return "Here." })
	}
	r.Start().Stop()
	fault := breakHistory(r, research)
	r.Discord.Post(r.You, research, "@Stella missed")
	r.Say("@Bob elsewhere")
	r.Start().Hear("Bob", r.General, "")

	live := r.Discord.Post(r.You, research, "@Kimmy live")
	r.Reacted(live, "⏳")
	r.Hear("Postern", research, "Work here waits")
	r.Hear("Postern", r.General, "cannot read what was missed in #research")
	assert.Contains(t, r.Status(), "cannot read what was missed in #research", "500")
	assert.Equal(t, "turns begun", r.Count("turns WHERE attempts > 0"), 1)
	assert.Equal(t, "alerts", strings.Count(strings.Join(r.Lines(r.General), "\n"), "#research"), 1)

	r.Stop() // The live message and the notice have moved the cursor.
	fault.Clear()
	r.Start().Hear("Stella", research, "")
	r.Hear("Kimmy", research, "")
	awaitCaughtUp(r)
}

func TestALiveHaltActsAndAResumeFreesWorkInAnUnreadableChannel(t *testing.T) {
	r := harness.NewParallel(t)
	research := r.Discord.Channel("research")
	r.Agents.Answer("bob", harness.Say("Here."))
	r.Start().Stop()
	breakHistory(r, research)
	r.Discord.Post(r.You, research, "missed")
	turn := r.Start().Busy("stella", r.General)
	r.Discord.Post(r.You, research, "HALT @Stella")
	harness.Await(t, "the turn to be cancelled", turn.Context.Done())

	r.Discord.Post(r.You, r.Discord.StartThread(r.You, research, "aside"), "@Bob in a thread")
	aside := r.Discord.Channel("aside")
	r.Hear("Postern", aside, "Work here waits")
	r.Discord.Post(r.You, research, "RESUME")
	r.Hear("Postern", research, "goes on without")
	r.Hear("Bob", aside, "")
}

func TestOrdersThatAreReadLateTakeTheirPlaceInTime(t *testing.T) {
	for name, c := range map[string]struct {
		late, early []string // They are written in turns, the late channel first.
		halted      int
	}{
		"a HALT":                            {[]string{"HALT all"}, nil, 1},
		"a HALT that was resumed":           {[]string{"HALT all"}, []string{"RESUME all"}, 0},
		"a mention before a halt":           {[]string{"@Bob before", "@Bob during"}, []string{"HALT all", "RESUME all"}, 0},
		"a mention within an unread halt":   {[]string{"HALT @Bob", "@Bob during"}, []string{"hello", "RESUME all"}, 0},
		"a RESUME that a HALT has followed": {[]string{"RESUME all"}, []string{"HALT all"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			research := r.Discord.Channel("research")
			r.Start().Stop()
			fault := breakHistory(r, research)
			for i, text := range c.late {
				if r.Discord.Post(r.You, research, text); i < len(c.early) {
					r.Say(c.early[i])
				}
			}
			r.Start().Stop()
			fault.Clear()
			awaitCaughtUp(r.Start())
			r.WantWoken()
			assert.Equal(t, "halts", r.Count("halts"), c.halted)
		})
	}
}

func TestOnlyChannelsThatAreServedOrWatchedAreCaughtUpOn(t *testing.T) {
	r := harness.NewParallel(t)
	ops, offTopic := r.Discord.AddChannel(r.Discord.Guild(), "ops"), r.Discord.AddChannel(r.Discord.Guild(), "off-topic")
	r.Set("", "DISCORD_IGNORED_CHANNELS=ops,off-topic", "POSTERN_ALERTS=discord:ops")
	r.Start().Stop()
	r.Discord.Post(r.You, offTopic, "lunch?")
	r.Discord.Post(r.You, ops, "HALT @Bob")
	awaitCaughtUp(r.Start())
	assert.Equal(t, "halts", r.Count("halts"), 1)
	assert.Equal(t, "requests about #off-topic", len(r.Discord.Requests("GET", "/channels/"+offTopic+"/*")), 0)
}

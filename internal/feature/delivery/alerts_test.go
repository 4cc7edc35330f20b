package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// alertsIn counts Postern's messages in a channel that hold text.
func alertsIn(r *harness.Rig, channel, text string) (n int) {
	r.Settle()
	for _, m := range r.By("Postern", channel) {
		if strings.Contains(unescaped(m.Content), text) {
			n++
		}
	}
	return n
}

func unescaped(text string) string { return strings.ReplaceAll(text, `\`, "") }

func awaitAlerts(r *harness.Rig, channel, text string, n int) {
	r.Until(fmt.Sprint(n, " alerts with ", text), func() bool { return alertsIn(r, channel, text) == n })
}

func TestEveryChangeOfALimitOrAPolicyIsAlerted(t *testing.T) {
	r := harness.NewParallel(t)
	ops := r.Discord.Channel("research")
	r.Set("", "POSTERN_ALERTS=discord:research", "MY_TOKEN=a-secret-of-mine")
	r.Start()
	for i, c := range []struct{ profile, line, alert string }{
		{"bob", "LOOP_MAX_TURNS=900", "LOOP_MAX_TURNS has changed from 30 to 900, for bob."},
		{"bob", "LOOP_MAX_TURNS=", "from 900 to 30, for bob."},
		{"", "LOOP_STALE_TURNS=0", "from 5 to 0, for the root, bob, kimmy, stella."},
		{"kimmy", "DISCORD_ALLOWED_USERS=*", "DISCORD_ALLOWED_USERS has changed from none to *, for kimmy."},
		{"kimmy", "AGENT_CONFINE=auto", "AGENT_CONFINE has changed from off to auto"},
		{"", "POSTERN_OPERATORS=" + r.Guest.ID, "POSTERN_OPERATORS has changed from none to " + r.Guest.ID + ", for the root."},
		{"bob", "DISCORD_IGNORED_CHANNELS=a-secret-of-mine", "DISCORD_IGNORED_CHANNELS has changed"},
		{"dora", "AGENT_MODEL=bob\nLOOP_MAX_TURNS=7", "The profile dora is new.\n⚠️ LOOP_MAX_TURNS has changed from 30 to 7, for dora."},
		{"", "POSTERN_ALERTS=", "POSTERN_ALERTS has changed from discord:research to none"},
	} {
		r.SetAndReload("stella", fmt.Sprint("AGENT_DESCRIPTION=no policy ", i))
		r.Set(c.profile, c.line)
		awaitAlerts(r, ops, c.alert, 1)
		assert.Equal(t, "alerts after "+c.line, alertsIn(r, ops, ""), i+1)
	}
	assert.Equal(t, "alerts with the secret", alertsIn(r, ops, "a-secret-of-mine"), 0)
}

func TestAChangeWhilePosternWasDownIsAlertedOnceToTheOldTargetsAndTheNew(t *testing.T) {
	r := harness.NewParallel(t)
	ops := r.Discord.Channel("research")
	r.Set("", "POSTERN_ALERTS=discord", "DISCORD_HOME_CHANNEL=research")
	r.Start().Stop()
	r.Set("", "DISCORD_HOME_CHANNEL=general")
	r.Set("bob", "LOOP_MAX_TURNS_PER_HOUR=9000")
	r.Start()
	awaitAlerts(r, ops, "from 120 to 9000", 1)
	awaitAlerts(r, r.General, "from 120 to 9000", 1)

	r.Restart()
	r.Set("bob", "LOOP_MAX_TURNS=31")
	awaitAlerts(r, r.General, "from 30 to 31", 1)
	assert.Equal(t, "alerts", alertsIn(r, r.General, ""), 2)
}

func TestEveryResumeIsAlerted(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_ALERTS=discord:research")
	r.Start()
	for range 5 {
		r.Say("HALT")
		r.Say("RESUME")
		r.Sync() // Or the next HALT would overtake it.
	}
	awaitAlerts(r, r.Discord.Channel("research"), "Resumed #general. By you.", 5)
}

func TestAResumeWithNoChannelOfItsOwnIsAnnouncedOnceInTheHomeChannel(t *testing.T) {
	t.Parallel()
	for _, alerts := range []string{"", "discord:general", "discord:research"} {
		t.Run(alerts, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("", "DISCORD_HOME_CHANNEL=general", "POSTERN_ALERTS="+alerts)
			r.Halt("bob")
			r.Resume("bob") // Postern is down, and knows no channel by its name.
			r.Start()
			awaitAlerts(r, r.General, "Resumed Bob. By the command line.", 1)
			r.Halt("")
			r.Resume("")
			awaitAlerts(r, r.General, "Resumed everything.", 1)
			assert.Equal(t, "announcements", alertsIn(r, r.General, "Resumed"), 2)
			if alerts == "discord:research" {
				awaitAlerts(r, r.Discord.Channel("research"), "Resumed", 2)
			}
		})
	}
}

package jobs_test

import (
	"strings"
	"testing"

	"postern/internal/control"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAJobWhoseOnlyChannelIsGoneIsToldOfAtHomeAndInTheStatus(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_HOME_CHANNEL=general")
	r.Agents.Answer("stella", harness.Say("One.", "Two."))
	r.WriteJob("schedule: manual", "deliver: discord:reports")
	warnings := func() string { return strings.Join(harness.Call(r, control.AskStatus, struct{}{}).Warnings, "\n") }
	runJob(t, r.Start(), fails)
	r.Hear("Postern", r.General, "did not reach discord:reports")
	assert.Contains(t, warnings(), "did not reach discord:reports")

	r.Discord.AddChannel(r.Discord.Guild(), "reports")
	r.Settle()
	runJob(t, r, succeeds)
	assert.Equal(t, "warnings once it is back", warnings(), "")
}

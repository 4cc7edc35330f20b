package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func wantCancelled(t *testing.T, turn harness.Turn) {
	t.Helper()
	harness.Await(t, turn.Profile+"'s request to be cancelled", turn.Context.Done())
}

func TestHaltCancelsTheTurnAndDropsThoseWaiting(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	turn := r.Start().Busy("bob", r.General)
	for i := range 5 {
		r.Discord.Post(r.Discord.AddPerson(fmt.Sprint("person", i)), r.General, "@Bob me too")
	}
	r.Discord.Post(r.Guest, r.General, "halt")
	wantCancelled(t, turn)
	r.WantNotice("Halted #general")
	r.Say("RESUME")
	r.WantWoken("bob")
	assert.Equal(t, "late posts", len(r.By("Bob", r.General)), 0)
}

func TestAMessageRefusedByAHaltGetsAReaction(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Say("@Bob HALT")
	r.Reacted(r.Say("@Bob are you there?"), "⏸️")
	r.WantWoken()
}

func TestWhoMayHaltAndResume(t *testing.T) {
	r := harness.NewParallel(t)
	member := r.Discord.AddPerson("member")
	r.Set("", "DISCORD_ALLOWED_USERS="+member.ID)
	r.Start()
	halts := func() int { r.Settle(); return r.Count("halts") }

	r.Discord.Post(r.Guest, r.General, "HALT")
	r.Discord.Post(member, r.General, "HALT all")
	r.Discord.Post(member, r.General, "HALT @Bob")
	assert.Contains(t, r.Slash(r.Guest, "halt", nil), "takes orders from you", "DISCORD_ALLOWED_USERS")
	assert.Equal(t, "halts without the right", halts(), 0)

	r.Discord.Post(member, r.General, "!halt")
	r.Discord.Post(member, r.General, "RESUME")
	assert.Contains(t, r.Slash(member, "resume", nil), "Only an operator")
	r.Discord.Edit(r.Say("hello").ID, "RESUME")
	assert.Equal(t, "halts after vain attempts to resume", halts(), 1)
	assert.Contains(t, r.Slash(member, "status", nil), "HALTED: #general", "\n- **Bob**: up\n")
}

func TestAHaltDeliveredAgainDoesNotUndoItsResume(t *testing.T) {
	r := harness.NewParallel(t).Start()
	halt := r.Say("HALT all")
	r.Say("RESUME all")
	turn := r.Busy("bob", r.General)
	r.Discord.Redeliver(halt.ID)
	r.Sync()
	assert.Equal(t, "halts", r.Count("halts"), 0)
	assert.Equal(t, "the turn's end", turn.Context.Err(), nil)
}

func TestAPlainStopEndsTheChainAndLeavesNoHalt(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"stop", "@Bob stop!", "@Bob you are in a loop, stop"} {
		t.Run(text, func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			turn := r.Busy("bob", r.General)
			r.Say(text)
			wantCancelled(t, turn)
			r.WantNotice("Stopped")
			r.Agents.Answer("stella", harness.Say("@Bob something else"))
			r.Say("@Stella go")
			r.WantWoken("bob", "stella", "bob", "stella")
		})
	}
}

func TestOrdinarySentencesStopNothing(t *testing.T) {
	r := harness.NewParallel(t).Start()
	turn := r.Busy("bob", r.General)
	for _, text := range []string{"how do I stop nginx?", "don't stop", "the halting problem", "halt the deploy if tests fail"} {
		r.Say(text)
		r.Say("@Bob " + text)
	}
	r.Sync()
	assert.Equal(t, "the turn's end", turn.Context.Err(), nil)
	assert.Equal(t, "waiting turns", r.Count("turns WHERE state = 'waiting'"), 4)
}

func TestAnAgentsHaltEndsItsOwnChainOnly(t *testing.T) {
	r := harness.NewParallel(t).Start()
	other := r.Busy("kimmy", r.General)
	r.Agents.Answer("stella", harness.Say("@Bob go on"))
	r.Agents.Answer("bob", harness.Say("HALT"))
	r.Say("@Stella go")
	r.Hear("Bob", r.General, "HALT")
	r.Sync()
	assert.Equal(t, "turns", r.Count("turns"), 3)
	assert.Equal(t, "halts", r.Count("halts"), 0)
	assert.Equal(t, "the other turn's end", other.Context.Err(), nil)
}

func TestHaltDropsTheRestOfAReply(t *testing.T) {
	r := harness.NewParallel(t).Start()
	onTheWire := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Hold: true})
	r.Agents.Answer("stella", harness.Say("@Bob "+strings.Repeat("Much to say. ", 400)))
	r.Say("@Stella go")
	r.Wait("the first part", func() bool { return onTheWire.Hits() == 1 })
	r.Say("HALT")
	r.Hear("Postern", r.General, "Halted")
	onTheWire.Clear()
	r.WantWoken("stella")
	if n := len(r.By("Stella", r.General)); n > 1 {
		t.Errorf("%d parts were posted, want at most the one that was on the wire", n)
	}
}

func TestASlowAgentDelaysNoOther(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Busy("bob", r.General)
	r.Agents.Answer("kimmy", harness.Say("Right here."))
	r.Say("@Kimmy are you free?")
	r.Hear("Kimmy", r.General, "Right here.")
}

func TestDeletingAWaitingMessageDropsItsTurn(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Busy("bob", r.General)
	m := r.Say("@Bob drop the database")
	r.Discord.Delete(m.ID)
	r.Sync()
	assert.Contains(t, r.Why(m.ID), "its message was deleted")
}

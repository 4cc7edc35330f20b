package gateway_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/control"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/internal/work"
	"postern/profiles"
)

func halts(r *harness.Rig) int {
	r.Settle()
	return r.Count("halts")
}

func TestAnOrderMayNameChannels(t *testing.T) {
	r := harness.NewParallel(t)
	ops, lab := r.Discord.AddChannel(r.Discord.Guild(), "ops"), r.Discord.AddChannel(r.Discord.Guild(), "lab")
	r.Start()
	thread := r.Discord.StartThread(r.You, r.General, "long story")
	r.Discord.StartThread(r.Guest, r.General, "ops") // It must not draw the halt away from the channel.
	inOps, inThread, here := r.Busy("bob", ops), r.Busy("kimmy", thread), r.Busy("stella", r.General)

	r.Say("HALT #Ops and <#" + thread + ">")
	wantCancelled(t, inOps)
	wantCancelled(t, inThread)
	r.Hear("Postern", r.General, "`RESUME #ops <#"+thread+">`")
	assert.Equal(t, "the end of the turn here", here.Context.Err(), nil)
	r.Say("HALT #general")
	wantCancelled(t, here)
	assert.Equal(t, "the private answer", r.Slash(r.You, "halt", sandbox.Args{"scope": "<#" + lab + ">"}), "Done.")
	r.Hear("Postern", r.General, "Halted #lab")
	assert.Equal(t, "halts", halts(r), 4)

	r.Say("RESUME #general #ops")
	assert.Equal(t, "the private answer", r.Slash(r.You, "resume", sandbox.Args{"scope": "#long story"}), "Done.")
	r.Hear("Postern", r.General, "Resumed #long story")
	assert.Equal(t, "halts that are left", halts(r), 1)
	r.Discord.DeleteChannel(lab)
	r.Say("RESUME #lab")
	assert.Equal(t, "halts at the end", halts(r), 0)
}

func TestOnlyAnOperatorHaltsAnotherChannel(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "DISCORD_ALLOWED_USERS=*")
	r.Start()
	r.Discord.Post(r.Guest, r.General, "HALT #research")
	r.WantNotice("Only an operator can halt another channel")
	assert.Equal(t, "halts", halts(r), 0)
	r.Discord.Post(r.Guest, r.General, "HALT #general")
	assert.Equal(t, "halts of the guest's own channel", halts(r), 1)
}

func TestAnOrderThatIsNotUnderstoodGetsAnAnswer(t *testing.T) {
	r := harness.NewParallel(t).Start()
	for i, c := range []struct{ text, answer string }{
		{"HALT #nowhere", "sees no channel"},
		{"HALT #general #nowhere", "sees no channel"},
		{"HALT general", "not understood"},
		{"HALT now", "not understood"},
		{"!resume evrything", "not understood"},
		{"CONTINUE the chain", "not understood"},
		{"CONTINUE", "Nothing is held"},
		{"continue", "Nothing is held"},
		{"@Bob CONTINUE", "Nothing is held"},
	} {
		r.Say(c.text)
		r.Discord.Post(r.Guest, r.General, c.text)
		r.Settle()
		notices := r.By("Postern", r.General)
		assert.Equal(t, "notices after "+c.text, len(notices), i+1)
		assert.Contains(t, notices[i].Content, c.answer)
	}
	assert.Equal(t, "halts", halts(r), 0)
	r.WantWoken()
}

func TestProseWithAVerbReachesTheAgent(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("bob", "DISCORD_REQUIRE_MENTION=false")
	r.Start()
	for i, text := range []string{"continue", "@Bob continue", "continue with the tests", "CONTINUE with the tests", "@Bob RESUME the upload", "@Bob resume #42"} {
		r.Say(text)
		r.Settle()
		assert.Equal(t, "turns after "+text, len(r.Agents.Turns("bob")), i+1)
	}
	assert.Equal(t, "notices", len(r.By("Postern", r.General)), 0)
}

// resumesIn returns the notices of a resume in a channel.
func resumesIn(r *harness.Rig, channel string) (notices []string) {
	r.Settle()
	for _, m := range r.By("Postern", channel) {
		if strings.Contains(m.Content, "Resumed") {
			notices = append(notices, m.Content)
		}
	}
	return notices
}

func TestAResumeIsAnnouncedOnceWhereTheHaltWasSeen(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		halt, by string
		resume   func(r *harness.Rig, elsewhere string)
	}{
		"typed":           {"HALT", "you", func(r *harness.Rig, _ string) { r.Say("RESUME") }},
		"typed elsewhere": {"HALT @Bob @Kimmy", "you", func(r *harness.Rig, in string) { r.Discord.Post(r.You, in, "RESUME all") }},
		"slash":           {"HALT all", "you", func(r *harness.Rig, _ string) { r.Slash(r.You, "resume", sandbox.Args{"scope": "all"}) }},
		"command line":    {"HALT @Bob", "the command line", func(r *harness.Rig, _ string) { r.Resume("bob") }},
		"while down": {"HALT", "the command line", func(r *harness.Rig, _ string) {
			r.Stop()
			harness.Call(r, control.OrderResume, control.Target{Channel: "general"})
			r.Start()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t).Start()
			r.Say(c.halt)
			r.Settle()
			c.resume(r, r.Discord.Channel("research"))
			notices := resumesIn(r, r.General)
			assert.Equal(t, "notices", len(notices), 1)
			assert.Contains(t, notices[0], "By "+c.by)
		})
	}
}

// moveProfile renames a profile's folder, and waits for the reload if Postern is running.
func moveProfile(t *testing.T, r *harness.Rig, from, to string, running bool) {
	t.Helper()
	before := strings.Count(r.Log(), "settings loaded")
	assert.NoError(t, os.Rename(filepath.Join(r.Home, "profiles", from), filepath.Join(r.Home, "profiles", to)))
	r.Until("the reload", func() bool { return !running || strings.Count(r.Log(), "settings loaded") > before })
}

func TestAHaltFollowsARenamedProfile(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rename   func(t *testing.T, r *harness.Rig)
		id, name string
	}{
		"folder": {func(t *testing.T, r *harness.Rig) { moveProfile(t, r, "bob", "robert", true) }, "robert", "Bob"},
		"name":   {func(_ *testing.T, r *harness.Rig) { r.SetAndReload("bob", "AGENT_NAME=Rob") }, "bob", "Rob"},
		"name and then folder": {func(t *testing.T, r *harness.Rig) {
			r.SetAndReload("bob", "AGENT_NAME=Rob", "AGENT_ALIASES=")
			moveProfile(t, r, "bob", "robert", true)
		}, "robert", "Rob"},
		"folder while down": {func(t *testing.T, r *harness.Rig) {
			r.Stop()
			moveProfile(t, r, "bob", "robert", false)
			r.Start()
		}, "robert", "Bob"},
		"all but an alias": {func(t *testing.T, r *harness.Rig) {
			r.Stop()
			r.Set("bob", "AGENT_NAME=Rob")
			moveProfile(t, r, "bob", "robert", false)
			r.Start()
		}, "robert", "Rob"},
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Set("bob", "AGENT_NAME=Bob", "AGENT_ALIASES=builder")
			r.Start().Say("HALT @Bob")
			r.Settle()
			c.rename(t, r)
			r.Reacted(r.Say("@"+c.name+" hello"), "⏸️")
			r.Restart()
			r.Reacted(r.Say("@"+c.name+" hello"), "⏸️")
			status := harness.Call(r, control.AskStatus, struct{}{})
			assert.Equal(t, "halted in the status", status.Profile(c.id).Halted, true)
			assert.Equal(t, "halts", len(status.Halts), 1)
			assert.Equal(t, "the halt's label", status.Halts[0].Label, c.name)
			r.WantWoken()

			if strings.HasPrefix(name, "folder") {
				r.Resume("bob")
			} else {
				r.Say("RESUME @" + c.name)
			}
			r.Say("@" + c.name + " hello")
			r.WantWoken("bob") // The model's name.
		})
	}
}

func TestTheHaltOfARemovedProfileCanBeLifted(t *testing.T) {
	r := harness.NewParallel(t).Start()
	r.Say("HALT @Bob")
	r.Settle()
	moveProfile(t, r, "bob", ".bob", true)
	assert.Equal(t, "halts", halts(r), 1)
	r.Say("RESUME @Bob")
	assert.Equal(t, "halts after RESUME", halts(r), 0)
}

func TestRemovingAProfileEndsItsWork(t *testing.T) {
	r := harness.NewParallel(t).Start()
	turn, other := r.Busy("kimmy", r.General), r.Busy("bob", r.Discord.Channel("research"))
	r.Say("@Kimmy and then this")
	r.Sync()
	moveProfile(t, r, "kimmy", ".kimmy", true)
	wantCancelled(t, turn)
	r.Hear("Postern", r.General, "**Kimmy** could not answer: its profile has been removed")
	assert.Equal(t, "the other turn's end", other.Context.Err(), nil)
	r.Halt("bob")
	r.WantNotice("removed")
	assert.Equal(t, "turns ended", r.Count("turns WHERE detail = 'its profile has been removed'"), 2)
	assert.Equal(t, "her posts", len(r.By("Kimmy", r.General)), 0)
}

func TestTheUnsentReplyOfAProfileRemovedWhileDownIsDropped(t *testing.T) {
	r := harness.NewParallel(t)
	r.Set("", "POSTERN_DRAIN=off")
	r.Agents.Answer("kimmy", harness.Say("Here I am."))
	failing := r.Discord.Inject(sandbox.Fault{Method: "POST", Path: "/webhooks/*/*", Answer: sandbox.Status(500)})
	r.Start().Say("@Kimmy hello")
	r.Wait("the first attempt", func() bool { return failing.Hits() > 0 })
	r.Stop()
	failing.Clear()
	moveProfile(t, r, "kimmy", ".kimmy", false)
	r.Start().WantNotice("its profile has been removed")
	assert.Equal(t, "her posts", len(r.By("Kimmy", r.General)), 0)
}

func TestABrokenEditEndsNoWork(t *testing.T) {
	r := harness.NewParallel(t).Start()
	turn := r.Busy("kimmy", r.General)
	r.SetAndReload("kimmy", "DISCORD_ALLOW_BOTS=mention")
	r.Sync()
	assert.Equal(t, "the turn's end", turn.Context.Err(), nil)
}

func TestRemovingAProfileEndsItsWorkOutsideTurns(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.start()
		anns, leave := f.Guard(t.Context(), "ann")
		defer leave(nil)
		bobs, leave := f.Guard(t.Context(), "bob")
		defer leave(nil)
		assert.NoError(t, os.RemoveAll(filepath.Join(f.home, "profiles", "ann")))
		set, err := profiles.Load(f.home, nil, nil) // Bob has no adapter here, so he is off and not removed.
		assert.NoError(t, err)
		f.Reload(set)
		assert.Equal(t, "Ann's work is ended as by a halt", errors.Is(context.Cause(anns), work.ErrHalted), true)
		assert.Equal(t, "the end of Bob's", bobs.Err(), nil)
	})
}

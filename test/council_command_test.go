package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestDeliberateNeedsNoGateway(t *testing.T) {
	c := newCouncilRig(t)
	c.Set("council", "COUNCIL_HANDOFF=auto")
	d := c.begin("\ufeffShould we shard?\r\n", "--profile", "Council").wantExit(t, 0)
	assert.Equal(t, "output", d.stdout.String(), "The synthesis.\n\nReviewed: 2 of 2 critics answered.\n")
	assert.Contains(t, d.stderr.String(), "Health check: Stella, Bob, Kimmy, Sage\nRound 1 of 3: Stella\nStella answered", "no pipeline has a repository", c.Hub.URL+"/pull/1")
	assert.Equal(t, "branches", c.Branches(), "should-we-shard")
	assert.Equal(t, "dials", c.Discord.Counters().Dials, 0)
}

func TestDeliberateFailsBelowTheQuorum(t *testing.T) {
	c := newCouncilRig(t)
	question, causes := c.BreakCritics()
	c.Start()
	d := c.begin(question, "--json").wantExit(t, 1)
	assert.Contains(t, d.stderr.String(), causes...)
	var report struct {
		Reviewed  bool
		Synthesis string
		Failures  []struct{ Member, Cause string }
	}
	if err := json.Unmarshal(d.stdout.Bytes(), &report); err != nil || report.Reviewed || report.Synthesis != "The synthesis." || len(report.Failures) != 3 {
		t.Fatalf("got %+v, %v", report, err)
	}
	for i, cause := range causes {
		assert.Contains(t, report.Failures[i].Cause, cause)
	}
}

func TestDeliberateObeysHalts(t *testing.T) {
	c := newCouncilRig(t)
	c.Postern("halt")
	assert.Contains(t, c.begin("Shard?").wantExit(t, 1).stderr.String(), "everything is halted")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 0)
	c.Postern("resume")

	hang, began := rig.Hang()
	c.Agents.Answer("sage", hang)
	c.Postern("halt", "bob")
	d := c.begin("Shard?")
	rig.Await(t, "Sage", began)
	c.Postern("halt", "council")
	assert.Contains(t, d.wantExit(t, 1).stderr.String(), "Bob (critic) did not answer", "Bob is halted", "Council is halted")
	assert.Equal(t, "branches", c.Branches(), "")

	c.Postern("resume")
	c.Agents.Answer("sage", func(rig.Turn) string { return "At last." })
	assert.Contains(t, c.begin("", "--retry", d.id()).wantExit(t, 0).stdout.String(), "At last.", "1 of 2")
	assert.Equal(t, "turns", strings.Join(c.Agents.Woken(), " "), "stella kimmy sage sage")
}

func TestARetryLeavesARunningDeliberationAlone(t *testing.T) {
	c := newCouncilRig(t)
	asked, answer := c.holdSynthesis()
	d := c.begin("Shard?")
	rig.Await(t, "Sage", asked)
	id := d.id()
	assert.Contains(t, c.begin("", "--retry", id).wantExit(t, 1).stderr.String(), "still going on in another command")
	close(answer)
	d.wantExit(t, 0)
	c.begin("", "--retry", id).wantExit(t, 0)
	c.Hub.Only(t)
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 4)
}

func TestDeliberateRefusesBadInputBeforeAskingAnyone(t *testing.T) {
	c := newCouncilRig(t)
	refused := func(want, question string, args ...string) {
		t.Helper()
		assert.Contains(t, c.begin(question, args...).wantExit(t, 1).stderr.String(), want)
	}
	refused("it is empty", " \n")
	refused("1 MiB", strings.Repeat("é", 1<<19+1))
	refused("not UTF-8", "caf\xe9")
	refused(`no council called "bob"`, "Shard?", "--profile", "bob")
	refused(`no deliberation "x"`, "", "--retry", "x")
	c.Set("council", "COUNCIL_REPO=sandbox")
	refused("works only in the chat of `postern sandbox`", "Shard?")
	c.Set("council", "COUNCIL_REPO="+os.TempDir())
	refused("COUNCIL_REPO is no git checkout", "Shard?", "--profile", "council")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 0)
}

func TestAMemberThatHangsFailsItsHealthCheck(t *testing.T) {
	c := newCouncilRig(t)
	c.Script("bob", "echo asked >>asked; exec sleep 600")
	c.Set("bob", "AGENT_TIMEOUT=300ms")
	d := c.begin("Shard?").wantExit(t, 0)
	assert.Contains(t, d.stderr.String(), "Bob (critic) did not answer: the health check failed: time-out")
	assert.Contains(t, d.stdout.String(), "Reviewed: 1 of 2 critics answered.")
	assert.NotContains(t, c.Read("profiles/bob/asked"), "asked\nasked")
}

func TestHaltStopsADeliberationAndRetryGoesOn(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := rig.Hang()
	c.Agents.Answer("bob", hang)
	c.Start().Say("@Council deliberate Shard?")
	thread, turn := c.Thread(), rig.Await(t, "Bob", began)
	c.Hear("Kimmy", thread, "objects")
	c.Say("HALT")
	rig.Await(t, "Bob to be cancelled", turn.Context.Done())
	notice := c.Hear("Postern", thread, "This deliberation is stopped.")
	c.Settle()
	assert.Equal(t, "branches", c.Branches(), "")
	assert.Equal(t, "Sage's turns", len(c.Agents.Turns("sage")), 0)

	c.Agents.Answer("bob", func(rig.Turn) string { return "Bob objects." })
	c.begin("", strings.Fields(strings.Split(notice.Content, "`")[1])[2:]...).wantExit(t, 0)
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 5)
}

func TestARestartPaysForNoAnswerTwice(t *testing.T) {
	c := newCouncilRig(t)
	hang, began := rig.Hang()
	c.Agents.Answer("bob", hang)
	c.Start().Say("@Council deliberate Shard?")
	thread, first := c.Thread(), rig.Await(t, "Bob", began)
	c.Hear("Kimmy", thread, "objects")
	c.Kill()
	c.Agents.Answer("bob", func(rig.Turn) string { return "Bob objects." })
	c.Start().Hear("Council", thread, "Reviewed: 2 of 2")
	c.Settle()

	assert.Equal(t, "turns", strings.Join(slices.Sorted(slices.Values(c.Agents.Woken())), " "), "bob bob kimmy sage stella")
	assert.Equal(t, "the id of Bob's second turn", c.Agents.Turns("bob")[1].ID, first.ID)
	lines := c.Lines(thread)
	assert.Equal(t, "distinct messages", len(slices.Compact(slices.Sorted(slices.Values(lines)))), len(lines))
	assert.Equal(t, "threads", len(c.Discord.Threads(c.General)), 1)
	c.Hub.Only(t)
}

func TestAConfinedAgentDeliberatesWithoutTheHome(t *testing.T) {
	harness.NeedConfinement(t)
	c := newCouncilRig(t)
	c.Put(filepath.Join(c.Remote, "hooks", "pre-receive"), "#!/bin/sh\nexit 1\n")
	c.Add("dora", "AGENT_CONFINE=on")
	c.Script("dora", "echo Shard? | "+rig.Binary+" deliberate >printed 2>&1; echo Finished.")
	c.Start().Say("@Dora decide")
	c.Hear("Dora", c.General, "Finished.")
	assert.Contains(t, c.Read("profiles/dora/printed"), "The synthesis.", "Reviewed: 2 of 2", "It is stored, and --json prints it")
	assert.Equal(t, "chains", c.Count("(SELECT DISTINCT chain FROM turns)"), 1)
}

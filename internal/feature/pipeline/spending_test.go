package pipeline_test

import (
	"net/http"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func meteredPipeline(t *testing.T, settings ...string) *harness.Rig {
	r := harness.NewParallel(t)
	r.AddPipeline(harness.ShowGrant+"\n"+harness.GatedRun, settings...)
	r.Meter("pipeline")
	return r
}

func TestARunKeepsItsModelAcrossARestartAndItsResultHasTheCost(t *testing.T) {
	r := meteredPipeline(t)
	r.Start().RequestRuns(1)
	assert.Equal(t, "a call", r.CallModel(), http.StatusOK)
	r.RunThread(r.General, 1)
	r.Restart()
	assert.Equal(t, "a call after a restart", r.CallModel(), http.StatusOK)
	r.Write("go", "")
	assert.Contains(t, r.RunResult(1).Content, "succeeded", "Cost: $2.00, for 2,000 tokens.")
	r.Until("the rows", func() bool {
		return r.Count("ledger WHERE kind = 'run' AND profile = 'pipeline' AND model = 'paid'") == 2
	})
	assert.Equal(t, "a call after the run", r.CallModel(), http.StatusPaymentRequired)
}

func TestARunWithoutTheMeterHasAnUnknownCost(t *testing.T) {
	r := harness.NewParallel(t)
	r.AddPipeline("true")
	r.Start().RequestRuns(1)
	assert.Contains(t, r.RunResult(1).Content, "Cost: unknown.")
	assert.Equal(t, "rows", r.Count("ledger WHERE kind = 'run' AND cost IS NULL"), 1)
}

func TestALimitEndsARunAndTheQueueAndHoldsTheNextRequest(t *testing.T) {
	r := meteredPipeline(t, "AGENT_MAX_COST_PER_DAY=2", "PIPELINE_MAX_WORKERS=1")
	r.Start().RequestRuns(2)
	thread := r.RunThread(r.General, 1)
	r.AwaitJournal("start 1")
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusPaymentRequired} {
		assert.Equal(t, "a call", r.CallModel(), want)
	}
	assert.Contains(t, r.RunResult(1).Content, "failed", "Pipeline has used $2.00 today", "Cost: $2.00")
	assert.Contains(t, r.Hear("Postern", thread, "Stopped").Content, "AGENT_MAX_COST_PER_DAY", "Continue")
	assert.Contains(t, r.RunResult(2).Content, "failed", "its limit is $2.00")
	assert.Equal(t, "the journal", r.Read("journal"), "start 1\n")

	r.Say("@Pipeline run octo/site one more")
	held := r.Hear("Postern", r.General, "Held")
	assert.Equal(t, "runs", r.Count("runs"), 2)
	r.Write("go", "")
	r.Press(r.You, held, "Continue")
	assert.Contains(t, r.RunResult(3).Content, "succeeded")
}

func TestAHaltInARunsThreadTakesItsModelAway(t *testing.T) {
	r := meteredPipeline(t)
	r.Start().RequestRuns(1)
	thread := r.RunThread(r.General, 1)
	assert.Equal(t, "a call", r.CallModel(), http.StatusOK)
	r.Discord.Post(r.You, thread, "HALT")
	r.Hear("Postern", thread, "Halted")
	assert.Equal(t, "a call under the halt", r.CallModel(), http.StatusPaymentRequired)
}

func TestATypedContinueIsForTheRunThatALimitHasJustEnded(t *testing.T) {
	r := meteredPipeline(t, "AGENT_MAX_COST_PER_DAY=1")
	r.Set("bob", harness.DollarPrice, "AGENT_MAX_COST_PER_DAY=1")
	r.Agents.Answer("bob", harness.Using(1000, harness.Say("Done.")))
	r.Start().Say("@Bob work")
	r.Settle()
	r.Say("@Bob work on")
	r.Hear("Postern", r.General, "Held")

	r.RequestRuns(1)
	r.AwaitJournal("start 1")
	for _, want := range []int{http.StatusOK, http.StatusPaymentRequired} {
		assert.Equal(t, "a call", r.CallModel(), want)
	}
	r.RunResult(1)
	r.Say("CONTINUE")
	r.Hear("Postern", r.General, "The limit has room again")
	assert.Equal(t, "the pipeline's renewals", r.Count("allowances WHERE base > 0 AND scope = 'pipeline'"), 1)
	assert.Equal(t, "Bob's held turns", r.Count("turns WHERE state = 'held'"), 1)
}

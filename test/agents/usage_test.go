//go:build agents

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/agents/model"
)

const (
	callTokens = model.InputTokens + model.OutputTokens
	// slackCalls are the call in flight, and one that the agent has yet to report.
	slackCalls = 2
)

// A turnRow is a turn's row in the ledger.
type turnRow struct {
	tokens, cost  int
	model, source string
	estimated     bool
}

func (r *agentRig) lastTurnRow() (row turnRow) {
	r.t.Helper()
	assert.NoError(r.t, r.DB().QueryRowContext(r.t.Context(),
		"SELECT fresh + cached + output, coalesce(cost, 0), model, source, estimated FROM ledger ORDER BY at DESC LIMIT 1",
	).Scan(&row.tokens, &row.cost, &row.model, &row.source, &row.estimated))
	return row
}

// tellOpenCodeThePrice gives OpenCode what it knows of a real model, without which it reports no cost.
func (r *agentRig) tellOpenCodeThePrice() {
	r.t.Helper()
	if r.name != opencode.name {
		return
	}
	path := filepath.Join(r.userHome, ".config/opencode/opencode.json")
	text, err := os.ReadFile(path)
	assert.NoError(r.t, err)
	priced := strings.Replace(string(text), `{"scripted": {}}`, `{"scripted": {"cost": {"input": 3, "output": 15}, "limit": {"context": 200000, "output": 8000}}}`, 1)
	assert.NoError(r.t, os.WriteFile(path, []byte(priced), 0o600))
}

// runAway scripts more calls than a test has time for, each with a tool that needs no permission.
func (r *agentRig) runAway() {
	type search struct {
		Pattern string `json:"pattern"`
	}
	type read struct {
		Path string `json:"file_path"`
	}
	for n := range 2000 {
		name := fmt.Sprint("file", n) // Agents notice a call that is repeated.
		switch r.name {
		case claude.name:
			r.model.Script(model.Use("Read", read{filepath.Join(r.Home, "profiles/bob", name)}))
		case codex.name:
			r.model.Script(codexInSandbox("echo " + name))
		default:
			r.model.Script(model.Use("glob", search{name}))
		}
	}
}

func TestWithoutTheMeterEachTurnIsChargedOnceAndALimitStopsARunaway(t *testing.T) {
	forEach(t, agents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		want := map[string]turnRow{
			claude.name:   {callTokens, 5000, "claude-opus-5-5", "reported", false},
			codex.name:    {callTokens, 6500, "gpt-5.5", "table", false},
			gemini.name:   {callTokens, 1750, "gemini-2.5-pro", "table", false},
			opencode.name: {callTokens, 3750, "scripted/scripted", "reported", false},
		}[r.name]
		charged := 0
		turn := func(reply string) {
			r.model.Script(model.Say(reply))
			r.Say("@Bob count")
			r.Hear("Bob", r.General, reply)
			r.Settle()
			got := r.lastTurnRow()
			if charged += got.cost; charged > r.model.Served()*want.cost {
				t.Errorf("%d millionths were charged for %d calls of %d each", charged, r.model.Served(), want.cost)
			}
			// Claude Code asks for a title beside the turn, and adds that to its total whenever the answer comes.
			if r.name == claude.name && got.cost%want.cost == 0 {
				got.cost = min(got.cost, want.cost)
			}
			assert.Equal(t, "the row of "+reply, got, want)
		}
		const turns, allowedCalls = 3, 15
		r.tellOpenCodeThePrice()
		r.Set("bob", fmt.Sprint("AGENT_MAX_TOKENS_PER_DAY=", allowedCalls*callTokens))
		r.Start()
		turn("One.")
		turn("Two.")
		r.Restart()
		turn("Three.")

		r.runAway()
		r.Say("@Bob search")
		r.Hear("Postern", r.General, "Stopped")
		r.Settle()
		calls := len(r.model.Calls())
		r.wantAbout(calls - turns)
		if calls > allowedCalls+slackCalls {
			t.Errorf("the model was called %d times, with a limit of %d", calls, allowedCalls)
		}
	})
}

// wantAbout compares the last turn's tokens with those of the calls that the model has served it.
func (r *agentRig) wantAbout(calls int) {
	r.t.Helper()
	row := r.lastTurnRow()
	r.t.Logf("%+v for %d tokens served", row, calls*callTokens)
	if row.tokens == 0 || row.tokens < (calls-slackCalls)*callTokens || row.tokens > (calls+slackCalls)*callTokens {
		r.t.Errorf("got %+v, want about %d tokens", row, calls*callTokens)
	}
}

func TestWithoutTheMeterARunawayThatTimesOutIsCounted(t *testing.T) {
	forEach(t, agents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.Set("bob", "AGENT_TIMEOUT=5s")
		r.runAway()
		r.Start().Say("@Bob search")
		r.Hear("Postern", r.General, "time-out after 5s")
		r.Settle()
		calls := len(r.model.Calls())
		if calls == 0 {
			t.Skip("the machine is too busy for the agent to start in time")
		}
		if !r.reportsLastCall {
			r.wantAbout(calls)
		} else if row := r.lastTurnRow(); row.tokens == 0 || !row.estimated { // In a first turn, there is only a guess from bytes.
			t.Errorf("got %+v, want an estimate", row)
		}
	})
}

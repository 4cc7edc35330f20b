//go:build agents

package agents

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/toolbox"
	"postern/test/agents/model"
)

// giveTools gives Bob every tool. Codex's model must search for a tool before it can call one.
func (r *agentRig) giveTools() {
	r.Set("bob", "AGENT_TOOLS=all", "GEMINI_CLI_TRUST_WORKSPACE=true")
	if r.name == codex.name {
		r.model.Script(model.Use(model.ToolSearch, json.RawMessage(`{"query": "postern", "limit": `+strconv.Itoa(len(toolbox.Names))+`}`)))
	}
}

// call is the step that has the agent call one of Postern's tools.
func (r *agentRig) call(tool, arguments string) model.Step {
	return model.Use(r.toolPrefix+tool, json.RawMessage(arguments))
}

func (r *agentRig) post(text string) model.Step {
	return r.call("post_message", `{"to": "discord:general", "text": "`+text+`"}`)
}

func TestToolsNeedNoPermission(t *testing.T) {
	forEach(t, agents, []confinement{unconfined, confined}, func(t *testing.T, r *agentRig) {
		r.giveTools()
		r.model.Script(r.post("By a tool."), r.call("read_messages", `{"channel": "general"}`), model.Say("It is posted."))
		r.Start().Say("@Bob post something")
		r.Hear("Bob", r.General, "It is posted.")
		r.Settle()
		assert.Contains(t, r.lastResult(), "post something")
		assert.Contains(t, r.model.Calls()[0].Body, "cancel_schedule") // It knows of the tools before any search.
		// The tools take no process, and other users cannot read the port's header from a command line.
		assert.NotContains(t, strings.Join(r.processes(), "\n"), "postern mcp", "Bearer")

		// A new process loads the session, or a notice would say so. It is given another port.
		r.Stop()
		r.model.Script(r.post("After a restart."), model.Say("So is that."))
		r.Start().Say("@Bob and again")
		r.Hear("Bob", r.General, "So is that.")
		r.Settle()
		lines := r.Lines(r.General) // The line about the reading may come before the reply or after it.
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "Postern: -# 🔧 Bob read <#"+r.General+">" })
		assert.Equal(t, "the channel", strings.Join(lines, " | "), "you: @Bob post something | Bob: By a tool. | Bob: It is posted. | "+
			"you: @Bob and again | Bob: After a restart. | Bob: So is that.")
	})
}

// Nobody answers a request for permission here, so one would stall the test.
func TestToolsThatWakeTheAgentLater(t *testing.T) {
	forEach(t, agents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.giveTools()
		r.Agents.Answer("kimmy", harness.Say("120 boxes"))
		r.model.Script(
			r.call("delegate", `{"tasks": [{"agent": "Kimmy", "task": "Count the stock."}]}`), model.Say("NO_REPLY"),
			r.call("ask_person", `{"question": "Which day?", "options": ["Tuesday", "Friday"]}`), model.Say("NO_REPLY"),
			r.call("schedule", `{"when": "in 1s", "prompt": "Ring the bell."}`), model.Say("It is planned."),
			model.Say("Ding."),
		)
		r.Start().Say("@Bob plan the launch")
		question := r.Hear("Bob", r.General, "Which day?")
		r.Settle()
		r.Press(r.You, question, "Friday")
		r.Hear("Bob", r.General, "Ding.")
		calls := r.model.Calls()
		assert.Contains(t, calls[len(calls)-1].Body, "120 boxes", "Scheduled: id reminder-", "a reminder that you set")
	})
}

func TestToolsForThreadsReactionsAndSchedules(t *testing.T) {
	forEach(t, agents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.giveTools()
		r.model.Script(
			r.call("create_thread", `{"name": "Launch", "text": "Notes go here."}`), r.call("add_reaction", `{"emoji": "👍"}`),
			r.call("schedule", `{"when": "in 2h", "prompt": "Ring the bell."}`), r.call("list_schedules", `{}`), model.Say("It is planned."),
		)
		r.Reacted(r.Start().Say("@Bob plan the launch"), "👍")
		r.Hear("Bob", r.General, "It is planned.")
		r.Hear("Bob", r.Discord.Threads(r.General)[0].ID, "Notes go here.")
		assert.Contains(t, r.lastResult(), "Ring the bell.", "added by")

		id := regexp.MustCompile(`reminder-\w+`).FindString(r.lastResult())
		r.model.Script(r.call("cancel_schedule", `{"id": "`+id+`"}`), model.Say("It is off."))
		r.Say("@Bob never mind")
		r.Hear("Bob", r.General, "It is off.")
		assert.Equal(t, "the reminder is left", r.Exists("profiles/bob/jobs/"+id+".md"), false)
	})
}

// Each of these agents takes an HTTP server, so a filter hides that from Postern.
func TestToolsOnStandardInputAndOutput(t *testing.T) {
	forEach(t, agents, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.Write("profiles/bob/no-http.sh", strings.TrimPrefix(r.env[0], "AGENT_COMMAND=")+` | sed -u 's/"http":true/"http":false/'`)
		r.Set("bob", "AGENT_COMMAND=sh no-http.sh")
		r.giveTools()
		r.model.Script(r.post("By a tool."), model.Say("It is posted."))
		r.Start().Say("@Bob post something")
		r.Hear("Bob", r.General, "It is posted.")
		r.WantLines(r.General, "you: @Bob post something", "Bob: By a tool.", "Bob: It is posted.")
		assert.Contains(t, strings.Join(r.processes(), "\n"), "postern mcp")
	})
}

func TestGeminiInAnUntrustedFolderIsReported(t *testing.T) {
	forEach(t, []agent{gemini}, []confinement{unconfined}, func(_ *testing.T, r *agentRig) {
		r.Set("bob", "AGENT_TOOLS=all")
		r.model.Script(model.Say("Hello."))
		r.Start().Say("@Bob hello")
		r.Hear("Postern", r.General, "has not connected to Postern's tools")
	})
}

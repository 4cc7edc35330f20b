package harness

import (
	"fmt"
	"strings"

	"postern/internal/sandbox"
)

// GatedRun is a run's script. It notes its start and its end in the home's file "journal", and
// between the two waits for a file "go" or "go-NUMBER" there.
const GatedRun = `cd "$POSTERN_HOME"
echo "start $PIPELINE_RUN_ID" >>journal
echo "before the gate"
until [ -e go ] || [ -e "go-$PIPELINE_RUN_ID" ] || [ ! -e journal ]; do sleep 0.05; done
echo "after the gate"
echo "end $PIPELINE_RUN_ID" >>journal`

// AddPipeline adds the profile pipeline, which runs a shell script for octo/site and octo/api.
func (r *Rig) AddPipeline(script string, settings ...string) {
	r.t.Helper()
	r.Write("profiles/pipeline/run.sh", "#!/bin/sh\n"+script+"\n")
	r.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=run.sh", "PIPELINE_REPOS=octo/site,octo/api", "PIPELINE_POLL=off", "PIPELINE_TIMEOUT=3m")
	r.Set("pipeline", settings...)
}

// RunThread waits for the thread of a run.
func (r *Rig) RunThread(channel string, number int) (id string) {
	r.t.Helper()
	r.Wait(fmt.Sprint("the thread of run ", number), func() bool {
		for _, thread := range r.Discord.Threads(channel) {
			if strings.HasPrefix(thread.Name, fmt.Sprintf("Run %d ", number)) {
				id = thread.ID
			}
		}
		return id != ""
	})
	r.Until("the thread to be stored", func() bool { return r.Count("runs WHERE thread ->> 'id' = '"+id+"'") > 0 })
	return id
}

// RunResult waits for the last message of a run in #general.
func (r *Rig) RunResult(number int) sandbox.Message {
	r.t.Helper()
	return r.Hear("Pipeline", r.RunThread(r.General, number), fmt.Sprintf("Run %d (", number))
}

// RequestRuns asks for n runs, and waits until they are all in the queue.
func (r *Rig) RequestRuns(n int) {
	r.t.Helper()
	before := r.Count("runs")
	for i := range n {
		r.Say(fmt.Sprint("@Pipeline run octo/site task ", before+i+1))
		r.Until("the run's record", func() bool { return r.Count("runs") > before+i })
	}
}

// AwaitJournal waits for GatedRun to write a line.
func (r *Rig) AwaitJournal(line string) {
	r.t.Helper()
	r.Until(line, func() bool { return strings.Contains(r.Read("journal"), line+"\n") })
}

// AwaitLabellings waits until the pipeline has dealt with every label that it has heard of, and settles.
func (r *Rig) AwaitLabellings() {
	r.t.Helper()
	r.Until("the labellings", func() bool { return r.Count("labellings WHERE state IN ('heard', 'allowed')") == 0 })
	r.Settle()
}

package jobs_test

import (
	"net/http"
	"testing"
	"time"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

// startWithJobsDue starts a Postern that has been down for two hours, during which meanwhile happened.
func startWithJobsDue(r *harness.Rig, meanwhile func()) {
	harness.Call(r.Start(), jobs.AskList, struct{}{})
	r.Stop()
	r.RewindJobs(2 * time.Hour)
	meanwhile()
	r.Start()
}

func TestEveryFormOfHaltEndsARunningScript(t *testing.T) {
	for name, halt := range map[string]func(*harness.Rig){
		"spoken": func(r *harness.Rig) { r.Speak("Halt all.") },
		"edited": func(r *harness.Rig) { r.Discord.Edit(r.Say("HLAT all").ID, "HALT all") },
	} {
		t.Run(name, func(t *testing.T) {
			r := harness.NewParallel(t)
			r.Transcribe()
			writeScript(r, "exec sleep 600")
			r.WriteJob("schedule: every 1h", "deliver: discord:general", "script: news.sh")
			startWithJobsDue(r, func() {})
			r.Until("the script", func() bool { return r.Exists("profiles/stella/count.txt") })
			halt(r)
			r.AwaitJobRuns("halted", 1)
		})
	}
}

func TestAScriptWaitsForItsOwnChannelToBeCaughtUpOn(t *testing.T) {
	r := harness.NewParallel(t)
	research := r.Discord.Channel("research")
	writeScript(r, "")
	r.WriteJob("schedule: every 1h", "deliver: discord:research", "script: news.sh")
	r.Write("profiles/bob/jobs/other.md", "---\nschedule: every 1h\ndeliver: discord:general\nscript: news.sh\n---\n")
	var fault *sandbox.Injection
	startWithJobsDue(r, func() {
		fault = r.Discord.Inject(sandbox.Fault{Method: "GET", Path: "/channels/" + research + "/messages", Answer: sandbox.Status(http.StatusInternalServerError)})
		r.Discord.Post(r.You, research, "HALT")
	})
	r.AwaitJobRuns("skipped", 1)
	fault.Clear()
	r.AwaitJobRuns("halted", 1)
	assert.Equal(t, "the script has run", r.Exists("profiles/stella/count.txt"), false)
}

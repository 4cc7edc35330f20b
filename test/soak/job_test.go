package soak

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"postern/internal/record"
	"postern/test/internal/rig"
)

const (
	period       = time.Second
	scriptOutput = "42 orders"
)

// A job is one of the clerk's, with two channels of its own to deliver to.
type job struct {
	name, script string
	targets      []string
	since        int64            // Where its slots are counted from, in milliseconds.
	runs         map[int64]jobRun // By their start. The database keeps only the last 20.
}

type jobRun struct {
	Started               int64
	State, Detail, Output string
}

// addJobs adds two jobs, so that a script and a turn can be held at the same time.
func (s *soakRun) addJobs() {
	s.Add("clerk")
	s.Write("scripts/orders.sh", scriptHeader+"linger; work script; echo "+scriptOutput+"\n")
	s.Agents.Answer("clerk", func(t rig.Turn) string {
		reply := s.agents.record(t, "Digest")
		if strings.Contains(t.New, "job news") {
			s.work(t.Context, jobTurn)
		} else {
			s.agents.think(t.Context)
		}
		return reply
	})
	s.jobs = []*job{{name: "orders", script: "orders.sh"}, {name: "news"}}
	for _, j := range s.jobs {
		j.runs = map[int64]jobRun{}
		for i := range 2 {
			j.targets = append(j.targets, s.Discord.AddChannel(s.Discord.Guild(), fmt.Sprint(j.name, "-", i)))
		}
	}
	s.schedule(fmt.Sprint("every ", period))
}

func (s *soakRun) schedule(when string) {
	for _, j := range s.jobs {
		header := fmt.Sprintf("schedule: %s\ndeliver: [discord:%s, discord:%s]\n", when, j.targets[0], j.targets[1])
		if j.script != "" {
			header += "script: " + j.script + "\n"
		}
		s.Write("profiles/clerk/jobs/"+j.name+".md", "---\n"+header+"---\nSum it up.\n")
	}
}

func (s *soakRun) noteJobRuns(db *sql.DB) {
	for _, j := range s.jobs {
		for _, since := range query[int64](s.t, db, "SELECT since FROM job_places WHERE job = ?", "clerk/"+j.name) {
			j.since = cmp.Or(j.since, since)
		}
		const runs = "SELECT json_object('started', started, 'state', state, 'detail', detail, 'output', output) FROM job_runs WHERE job = ?"
		for _, r := range query[jobRun](s.t, db, runs, "clerk/"+j.name) {
			j.runs[r.Started] = r
		}
	}
}

// auditJobs checks that no slot ran twice, and that every run had one turn and told each target once.
func (e evidence) auditJobs(f *findings) {
	var outputs, replies []string
	for _, j := range e.jobs {
		outputs = append(outputs, e.auditJob(f, j)...)
	}
	for _, t := range e.jobTurns {
		_, last := e.requests(t.id)
		if t.state == record.Replied {
			replies = append(replies, last.reply)
		}
		if strings.Contains(last.prompt, "job orders") && !strings.Contains(last.prompt, scriptOutput) {
			f.add("turn %s lacks its script's output", t.id)
		}
	}
	f.compare("the jobs' outputs", slices.Sorted(slices.Values(replies)), slices.Sorted(slices.Values(outputs)))
}

func (e evidence) auditJob(f *findings, j *job) (outputs []string) {
	failures, lastSlot := 0, int64(0)
	for _, started := range slices.Sorted(maps.Keys(j.runs)) {
		slot := (started - j.since) / period.Milliseconds()
		if slot == lastSlot {
			f.add("slot %d of the job %s ran twice", slot, j.name)
		}
		lastSlot = slot
		switch r := j.runs[started]; {
		case r.State == "done":
			outputs = append(outputs, r.Output)
		case r.State == "failed" && strings.Contains(r.Detail, stoppedTwice):
			failures++
		default:
			f.add("slot %d of the job %s is %s without cause (%s)", slot, j.name, r.State, r.Detail)
		}
	}
	for _, target := range j.targets {
		f.compare("the job "+j.name+" in "+target, outputs, linesOf(e.posts[target], "Clerk"))
		notices := linesOf(e.posts[target], "Postern")
		reruns := count(notices, "its script starts over")
		if reruns > len(j.runs) {
			f.add("the job %s ran %d times, and %s has %d notices of a script that starts over", j.name, len(j.runs), target, reruns)
		}
		// The same trouble need not be reported again within the hour.
		if n := count(notices, stoppedTwice); n < min(failures, 1) || n > failures || n+reruns != len(notices) {
			f.add("the job %s failed %d times, and %s has the notices %q", j.name, failures, target, notices)
		}
	}
	return outputs
}

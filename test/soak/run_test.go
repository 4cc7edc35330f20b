package soak

import "fmt"

const maxWorkers = 2

// runScript notes how many runs are going, this one included, by the files in the folder "going".
const runScript = `. "$POSTERN_HOME/work.sh"
task=$(cat "$PIPELINE_TASK_FILE")
mkdir -p "$POSTERN_HOME/going"; cd "$POSTERN_HOME/going"; : >"$task"
set -- *; note going $#
note start "$task"; echo "First step of $task"
work run
echo "Last step of $task"; note end "$task"
rm "$task"`

func (s *soakRun) addPipeline() {
	s.AddPipeline(runScript, fmt.Sprint("PIPELINE_MAX_WORKERS=", maxWorkers))
	s.runChannel = s.Discord.AddChannel(s.Discord.Guild(), "runs")
}

func (s *soakRun) askForRun() {
	task := fmt.Sprintf("chore %d here", len(s.runs))
	s.runs = append(s.runs, request{id: s.post(s.runChannel, "@Pipeline run octo/site "+task), text: task})
}

// auditRuns checks that each command started once, and that its thread has its output and its result once.
func (e evidence) auditRuns(f *findings) {
	for _, r := range e.runs {
		if n := count(e.runStarts, r.text); n > 1 || n == 0 && !e.givenUp(r) {
			f.add("the command for %q started %d times", r.text, n)
		}
		if posts, ok := e.auditRequest(f, r, "Pipeline"); ok {
			f.once(r.text, linesOf(posts, ""), "succeeded after")
			// The result may quote the output, so only the posts before it count.
			f.once(r.text, linesOf(posts[:max(len(posts)-1, 0)], ""), "First step of "+r.text, "Last step of "+r.text)
		}
	}
	for _, going := range e.runsAtOnce {
		if going > maxWorkers {
			f.add("%d runs were going at once", going)
		}
	}
}

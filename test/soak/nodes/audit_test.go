//go:build soak

package nodes

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// textOf returns what an errand's channel and its threads show.
func (s *soakRun) textOf(e *errand) string {
	lines := s.Lines(e.channel)
	for _, thread := range s.Discord.Threads(e.channel) {
		lines = append(lines, s.Lines(thread.ID)...)
	}
	return strings.Join(lines, "\n")
}

// An outcome counts the posts that end an errand.
type outcome struct{ successes, losses int }

func (o outcome) ended() bool { return o.successes+o.losses > 0 }

func (s *soakRun) outcomeOf(e *errand) outcome {
	text := s.textOf(e)
	if e.by == "Pipeline" {
		return outcome{strings.Count(text, "): succeeded after"), strings.Count(text, "): lost after")}
	}
	o := outcome{losses: strings.Count(text, "the node was restarted in mid-work")}
	if o.losses == 0 && s.Count("turns WHERE state = 'replied' AND channel ->> 'id' = '"+e.channel+"'") > 0 {
		o.successes = strings.Count(text, "Step 5 of")
	}
	return o
}

func (s *soakRun) starts(e *errand) (n int) {
	for _, node := range s.nodes {
		n += strings.Count(node.home.Read("started"), e.name+"\n")
	}
	return n
}

// audit allows two losses, and each must be announced: a turn whose node was killed, and a run whose node
// was killed just before the command started.
func (s *soakRun) audit() {
	tally := map[string]int{}
	for _, e := range s.errands {
		o, starts, text := s.outcomeOf(e), s.starts(e), s.textOf(e)
		switch {
		case starts > 1:
			s.t.Errorf("%s started %d times:\n%s", e.name, starts, text)
		case o == outcome{losses: 1} && e.killed && (e.by != "Pipeline" || starts == 0):
			tally[e.by+" lost to a killed node"]++
		case o != outcome{successes: 1} || !hasEachStepOnce(text, e.name):
			s.t.Errorf("%s, which started %d times, does not have all its steps and one result:\n%s", e.name, starts, text)
		default:
			tally[e.by+" succeeded"]++
		}
	}
	for _, n := range s.nodes {
		for text := range strings.FieldsSeq(n.home.Read("at-once")) {
			if going, _ := strconv.Atoi(text); going > workers {
				s.t.Errorf("%d runs were going at once on %s", going, n.name)
			}
		}
		if log := n.log(); strings.Contains(log, "panic: ") || strings.Contains(log, "DATA RACE") {
			s.t.Errorf("%s has crashed or raced", n.name)
		}
	}
	s.t.Log(tally)
}

func hasEachStepOnce(text, name string) bool {
	for step := 1; step <= 5; step++ {
		if strings.Count(text, fmt.Sprintf("Step %d of %s.", step, name)) != 1 {
			return false
		}
	}
	return true
}

func alive(pid string) bool {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

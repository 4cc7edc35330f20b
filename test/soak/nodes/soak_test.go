//go:build soak

// Package nodes keeps two nodes busy with turns and runs while it kills the gateway, the nodes
// and NATS and cuts the lines between them, and then audits what ran and what people saw.
package nodes

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/test/internal/rig"
)

var (
	seed   = flag.Uint64("seed", 1, "chooses the faults and their moments")
	relays = flag.Bool("relays", false, "partition with relays on loopback, even where network namespaces can be made")
	faults = flag.Int("faults", 60, "how many faults each kind of NATS server gets")
	only   = flag.String("only", "", "keeps to the faults whose names hold this text")
)

func TestMain(m *testing.M) {
	if flag.Parse(); !*relays {
		isolate()
	}
	rig.Main(m)
}

// workers is each node's share of the queue.
const workers = 2

// workScript notes its start, and prints five steps in about a second. Work named "endless" then waits until it is killed.
const workScript = `echo "$1" >>"$POSTERN_HOME/started"
for step in 1 2 3 4 5; do echo "Step $step of $1."; sleep 0.2; done
case $1 in endless*) echo $$ >>"$POSTERN_HOME/endless"; while [ -e "$POSTERN_HOME/endless" ]; do sleep 0.1; done; esac`

const agentScript = `sh "$POSTERN_HOME/work.sh" "$(grep -oE '(errand|endless)-[0-9]+' | tail -n 1)"`

// runScript notes how many runs are going on its node, this one included.
const runScript = `mkdir -p "$POSTERN_HOME/going"; cd "$POSTERN_HOME/going"; : >$$
ls | wc -l >>"$POSTERN_HOME/at-once"
sh "$POSTERN_HOME/work.sh" "$(cat "$PIPELINE_TASK_FILE")"; rm $$`

// An errand is a turn or a run that has been asked for, in a channel of its own.
type errand struct {
	name, channel string
	by            string // The profile's name.
	// killed means that its node, or for a run any node, was killed while it may have been open.
	killed bool
}

type soakRun struct {
	*cluster
	random  *rand.Rand
	errands []*errand
}

func TestNothingOnANodeIsLostDoubledOrRunTwice(t *testing.T) {
	for _, server := range []string{"embedded", "external"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			s := &soakRun{cluster: newCluster(t, server == "external"), random: rand.New(rand.NewPCG(*seed, 0))}
			kinds := s.faults()
			for i := range *faults {
				for _, by := range []string{"Pipeline", "Pipeline", "Bob", "Kimmy"} {
					s.ask(by, "errand")
				}
				s.pause(1500 * time.Millisecond)
				f, n := kinds[i%len(kinds)], s.nodes[s.random.IntN(len(s.nodes))]
				t.Logf("%s: %s (%s), with %d turns and runs open", time.Now().Format(time.TimeOnly), f.name, n.name, s.open())
				f.strike(n)
				if s.random.IntN(2) == 0 { // Otherwise the next fault meets the recovery from this one.
					s.drain()
				}
			}
			s.drain()
			s.audit()
			s.haltAcrossAPartition()
		})
	}
}

type fault struct {
	name   string
	strike func(*node)
}

// faults returns faults that are each well within the lease.
func (s *soakRun) faults() []fault {
	killGateway := func(*node) { s.Kill(); s.pause(time.Second); s.Start() } // With it goes an embedded server.
	killNode := func(n *node) {
		n.kill()
		s.noteKill(n)
		s.pause(time.Second)
		n.start()
	}
	partitioned := func(meanwhile func(*node)) func(*node) {
		return func(n *node) { n.line.cut(); meanwhile(n); n.line.mend() }
	}
	all := []fault{
		{"kill the gateway", killGateway},
		{"kill a node", killNode},
		{"cut a node's line", partitioned(func(*node) { s.pause(20 * time.Second) })},
		{"kill the gateway during a partition", partitioned(killGateway)},
		{"put a node to sleep", func(n *node) { n.signal(syscall.SIGSTOP); s.pause(4 * time.Second); n.signal(syscall.SIGCONT) }},
		{"kill the gateway and a node", func(n *node) { s.Kill(); killNode(n); s.Start() }},
		{"kill a node during a partition", partitioned(killNode)},
	}
	if s.nats != nil {
		all = append(all,
			fault{"kill NATS", func(*node) { s.nats.kill(); s.pause(2 * time.Second); s.restartNATS() }},
			fault{"kill NATS and the gateway", func(n *node) { s.nats.kill(); killGateway(n); s.restartNATS() }},
		)
	}
	return slices.DeleteFunc(all, func(f fault) bool { return !strings.Contains(f.name, *only) })
}

func (s *soakRun) pause(atMost time.Duration) {
	time.Sleep(time.Duration(s.random.Int64N(int64(atMost))))
}

func (s *soakRun) ask(by, kind string) *errand {
	e := &errand{name: fmt.Sprint(kind, "-", len(s.errands)), by: by}
	e.channel = s.Discord.AddChannel(s.Discord.Guild(), e.name)
	text := "@" + by + " " + e.name
	if by == "Pipeline" {
		text = "@Pipeline run octo/site " + e.name
	}
	before := s.Count("turns")
	s.Discord.Post(s.You, e.channel, text)
	s.Until("the turn for "+e.name, func() bool { return s.Count("turns") > before })
	s.errands = append(s.errands, e)
	return e
}

func (s *soakRun) noteKill(n *node) {
	for _, e := range s.errands {
		if e.by == "Pipeline" || strings.EqualFold(e.by, n.agent) {
			e.killed = e.killed || !s.outcomeOf(e).ended()
		}
	}
}

func (s *soakRun) open() int { return s.Count("turns WHERE open") }

// drain waits until all work has ended, for as long as some of it keeps ending.
func (s *soakRun) drain() {
	for open, since := s.open(), time.Now(); open > 0; time.Sleep(100 * time.Millisecond) {
		if now := s.open(); now < open {
			open, since = now, time.Now()
		} else if time.Since(since) > 90*time.Second {
			s.t.Fatalf("%d turns or runs do not end:\n%s", open, s.Postern("runs"))
		}
	}
	s.Settle()
}

// haltAcrossAPartition checks that the lease stops what a HALT cannot reach, and that the node is named.
func (s *soakRun) haltAcrossAPartition() {
	s.Stop()
	s.Set("", "POSTERN_NODES_LEASE=8s")
	s.Set("pipeline", "PIPELINE_NODES=gpu")
	s.Start()
	gpu := s.nodes[0]
	run, turn := s.ask("Pipeline", "endless"), s.ask("Bob", "endless")
	var pids []string
	s.Until("the endless work", func() bool { pids = strings.Fields(gpu.home.Read("endless")); return len(pids) == 2 })
	gpu.line.cut()
	s.Say("HALT all")
	for _, e := range []*errand{run, turn} {
		s.Until("the notice about "+e.name, func() bool { return strings.Contains(s.textOf(e), "The node gpu has not confirmed the stop") })
	}
	for _, pid := range pids {
		s.Until("the lease to stop the process "+pid, func() bool { return !alive(pid) })
	}
	gpu.line.mend()
	s.AwaitNode("gpu", true)
	s.Settle()
	if s.Count("runs WHERE state = 'halted'") != 1 || s.starts(run) != 1 || s.starts(turn) != 1 {
		s.t.Errorf("after the partition:\n%s\n%s", s.textOf(run), s.textOf(turn))
	}
}

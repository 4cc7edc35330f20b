//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"postern/internal/harness"
	"postern/test/internal/rig"
)

const (
	fleetProfiles = 50
	fleetTurns    = 1000
	// turnPause keeps the replies below Discord's rate limit, for which they would otherwise wait.
	turnPause = 60 * time.Millisecond
)

var (
	slight = target{"under 3 ms", func(ms float64) bool { return ms < 3 }}
	prompt = target{"under 1 s", func(ms float64) bool { return ms < 1000 }}
	steady = target{"under 1.5×", func(ratio float64) bool { return ratio < 1.5 }}
)

// BenchmarkTurnsOnNodes prints what a node adds to a turn, and what a turn costs the gateway as the nodes grow in number.
func BenchmarkTurnsOnNodes(b *testing.B) {
	useBinary(b)
	var text strings.Builder
	t := table{tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)}
	t.row("Measure", "Postern", "", "", "Target", "Result")
	t.row("---", "---", "---", "---", "---", "---")
	b.Run("latency", func(b *testing.B) {
		s := startLocalAndRemote(b)
		local, remote := s.timeTurns()
		t.single("Message to reply on the gateway, median", "%.2f ms", millis(local, 50), target{})
		t.single("The same on a node", "%.2f ms", millis(remote, 50), target{})
		t.single("The same on a node, p99", "%.2f ms", millis(remote, 99), target{})
		added := millis(remote, 50) - millis(local, 50)
		t.row("Added by the node at the median", fmt.Sprintf("%.2f ms", added), "", "", slight.text, slight.verdict(added))
		t.single("HALT to a node's request cancelled, worst", "%.2f ms", millis(s.timeHaltsOnNode(), 100), prompt)
	})
	var costs []float64
	for _, nodes := range []int{1, 10, 50} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			s := startFleet(b, nodes)
			cpu, took := s.drainBacklog()
			costs = append(costs, cpu)
			name := fmt.Sprintf("%d waiting turns, %d nodes: ", fleetTurns, nodes)
			t.single(name+"the gateway's processor time for each", "%.2f ms", cpu*1000/fleetTurns, target{})
			t.single(name+"turns a second, within Discord's rate limit", "%.0f", fleetTurns/took.Seconds(), target{})
			t.single(name+"the gateway's anonymous memory", "%.1f MiB", s.memory("Pss_Anon"), target{})
		})
	}
	if len(costs) == 3 {
		t.single("Cost per turn, 50× the nodes", "%.2f×", costs[2]/costs[0], steady)
	}
	_ = t.Flush() // A Builder cannot fail.
	fmt.Print("\n", text.String(), "\n")
}

// startLocalAndRemote has the same agent answer for Stella behind the gateway, and for Bob behind a node. Kimmy is on the node too.
func startLocalAndRemote(b *testing.B) *subject {
	s := newSubject(b, 3)
	settings := func(name string) string {
		return "AGENT_ADAPTER=openai\nAGENT_MODEL=" + name + "\nAGENT_URL=" + s.agents.urlOf(name) + "\n"
	}
	s.Write("profiles/stella/.env", settings("stella"))
	s.Write("profiles/bob/.env", "AGENT_ADAPTER=node\nAGENT_NODE=laptop\n")
	s.Write("profiles/kimmy/.env", "AGENT_ADAPTER=node\nAGENT_NODE=laptop\n")
	s.TakeNodes()
	node := s.Start().JoinNode("laptop")
	node.Write("profiles/bob/.env", settings("bob"))
	node.Set("kimmy", "AGENT_ADAPTER=openai", "AGENT_MODEL=kimmy", "AGENT_URL="+s.Agents.URL())
	s.runNode(node)
	return s
}

func (s *subject) timeHaltsOnNode() (times []time.Duration) {
	for range 20 {
		turn, began := s.Busy("kimmy", s.General), time.Now()
		s.Say("HALT all")
		rig.Await(s.b, "the request's end", turn.Context.Done())
		times = append(times, time.Since(began))
		s.Settle()
		s.Resume("")
	}
	return times
}

// timeTurns times each turn from the post until the reply is in Discord.
func (s *subject) timeTurns() (local, remote []time.Duration) {
	round := func(name string) (times []time.Duration) {
		defer pauseGC()()
		for range latencyRound {
			time.Sleep(turnPause)
			text, began := "@"+name+" "+s.agents.ask(name), time.Now()
			m := s.say(text)
			rig.Await(s.b, "the request", s.agents.arrived)
			s.Wait("the reply", func() bool { return len(s.Discord.MessagesAfter(s.General, m.ID)) > 0 })
			times = append(times, time.Since(began))
		}
		return times
	}
	round("stella") // Connections open.
	round("bob")
	for range 3 {
		local, remote = append(local, round("stella")...), append(remote, round("bob")...)
	}
	return local, remote
}

// runNode runs `postern node` until the benchmark ends.
func (s *subject) runNode(node *harness.Node) {
	cmd := exec.Command(rig.Binary, "node")
	cmd.Env = node.Environ()
	rig.Serve(s.b, cmd, "(accepted) this node")
}

// startFleet spreads the same number of profiles over any number of nodes, each a process of its own.
func startFleet(b *testing.B, nodes int) *subject {
	s := newSubject(b, fleetProfiles)
	for i, name := range s.names {
		s.Write("profiles/"+name+"/.env", fmt.Sprintf("AGENT_ADAPTER=node\nAGENT_NODE=node%d\n", i%nodes))
	}
	s.TakeNodes()
	s.pids = []int{s.Start().PID()}
	for n := range nodes {
		node := s.JoinNode(fmt.Sprint("node", n))
		for i := n; i < len(s.names); i += nodes {
			node.Write("profiles/"+s.names[i]+"/.env", "AGENT_ADAPTER=script\nAGENT_SCRIPT=lines.txt\n")
			node.Write("profiles/"+s.names[i]+"/lines.txt", "when ping => pong\n")
		}
		s.runNode(node)
	}
	return s
}

// drainBacklog asks each profile in many channels while the gateway is paused, and measures the gateway until all have replied.
func (s *subject) drainBacklog() (cpuSeconds float64, took time.Duration) {
	var channels []string
	for i := range fleetTurns / fleetProfiles {
		channels = append(channels, s.Discord.AddChannel(s.Discord.Guild(), fmt.Sprint("room", i)))
	}
	s.Settle()
	s.signal(syscall.SIGSTOP)
	for _, channel := range channels {
		for _, name := range s.names {
			s.Discord.Post(s.You, channel, "@"+name+" ping")
		}
	}
	before, began := s.cpuTime(), time.Now()
	s.signal(syscall.SIGCONT)
	for _, channel := range channels {
		s.Wait("the replies", func() bool { return len(s.Discord.Messages(channel)) >= 2*fleetProfiles })
	}
	cpuSeconds, took = s.cpuTime()-before, time.Since(began)
	s.Settle()
	if replied := s.Count("turns WHERE state = 'replied'"); replied != fleetTurns {
		s.b.Fatalf("%d of %d turns were answered", replied, fleetTurns)
	}
	return cpuSeconds, took
}

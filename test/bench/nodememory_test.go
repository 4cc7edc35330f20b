//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// BenchmarkMemoryOfNodes prints what nodes cost a gateway of ten profiles, off and on, and what an idle node takes.
func BenchmarkMemoryOfNodes(b *testing.B) {
	useBinary(b)
	var text strings.Builder
	t := table{tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)}
	t.row("Measure", "Postern", "", "", "Target", "Result")
	t.row("---", "---", "---", "---", "---", "---")
	report := func(name string, s *subject, pss, anonymous target) {
		t.single(name+", PSS", "%.1f MiB", s.memory("Pss"), pss)
		t.single(name+", anonymous", "%.1f MiB", s.memory("Pss_Anon"), anonymous)
	}
	atMost := func(most float64) target {
		return target{fmt.Sprintf("at most %.0f MiB", most), func(mib float64) bool { return mib <= most }}
	}
	const exchanges = (latencyRounds + 1) * latencyRound // As many as before the main table's reading.
	b.Run("off", func(b *testing.B) {
		useColdCopy(b)
		s := startPostern(b, 10)
		s.latencies(exchanges)
		report("Gateway with nodes off", s, atMost(42), atMost(14))
	})
	b.Run("on", func(b *testing.B) {
		useColdCopy(b)
		s := startPostern(b, 10)
		s.Stop()
		s.TakeNodes()
		s.pids = []int{s.Start().PID()}
		useColdCopy(b)
		idle := exec.Command(rig.Binary, "node")
		idle.Env = s.JoinNode("idle").Environ()
		rig.Serve(b, idle, "(accepted) this node")
		node := &subject{b: b, pids: []int{idle.Process.Pid}}
		s.latencies(exchanges)
		report("Gateway with one node", s, target{}, target{})
		report("Idle node", node, target{}, target{})
	})
	_ = t.Flush() // A Builder cannot fail.
	fmt.Print("\n", text.String(), "\n")
}

// useColdCopy runs later processes from a copy of the binary that is not in the page cache. They
// share no pages with earlier ones. A file that was just written would also be mapped almost whole.
func useColdCopy(b *testing.B) {
	useBinary(b)
	path := filepath.Join(b.TempDir(), "postern")
	assert.NoError(b, exec.Command("cp", rig.Binary, path).Run())
	assert.NoError(b, exec.Command("dd", "of="+path, "oflag=nocache", "conv=notrunc,fdatasync", "count=0").Run())
	rig.Binary = path
}

//go:build bench

package bench

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
)

// A target bounds a ratio or an amount.
type target struct {
	text string
	met  func(float64) bool
}

var (
	fifteenth = target{"at most 1/15", func(ratio float64) bool { return ratio <= 1.0/15 }}
	half      = target{"at most 0.5×", func(ratio float64) bool { return ratio <= 0.5 }}
	triple    = target{"at least 3×", func(ratio float64) bool { return ratio >= 3 }}
	flat      = target{"under 2×", func(ratio float64) bool { return ratio < 2 }}
	small     = target{"under 60 MiB", func(mib float64) bool { return mib < 60 }}
)

// String is the table of docs/performance.md.
func (r results) String() string {
	var text strings.Builder
	t := table{tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)}
	p, base, hundred := r.postern, r.baseline, r.hundred
	t.row("Measure", "Postern", "Baseline", "Ratio", "Target", "Result")
	t.row("---", "---", "---", "---", "---", "---")
	t.compared("Memory, 10 profiles", "%.1f MiB", p.memory, base.memory, fifteenth)
	t.compared("The same after the bursts", "%.1f MiB", p.memoryAfter, base.memoryAfter, fifteenth)
	t.compared("Anonymous memory, 10 profiles", "%.1f MiB", p.anonymousMemory, base.anonymousMemory, target{})
	t.single("Memory, 100 profiles", "%.1f MiB", hundred.memory, small)
	t.single("The same after the bursts", "%.1f MiB", hundred.memoryAfter, small)
	t.compared("Message to agent request, median", "%.2f ms", millis(p.latencies, 50), millis(base.latencies, 50), half)
	t.compared("Message to agent request, p99", "%.2f ms", millis(p.latencies, 99), millis(base.latencies, 99), half)
	t.compared("Burst, messages a second", "%.0f", rate(p.burst), rate(base.burst), triple)
	t.single("The harness alone, messages a second", "%.0f", rate(r.bareSocket), target{})
	t.single("Cost per message, 10× the profiles", "%.2f×", float64(hundred.burst)/float64(p.burst), flat)
	t.single("The same in processor time", "%.2f×", hundred.cpuSeconds/p.cpuSeconds, target{})
	t.single("Cost per message, 10× the stored messages", "%.2f×", float64(r.fullStore)/float64(p.burst), flat)
	t.single("HALT to request cancelled, median", "%.2f ms", millis(r.request, 50), target{})
	t.single("HALT to request cancelled, worst", "%.2f ms", millis(r.request, 100), target{})
	t.single("HALT to process tree dead, median", "%.0f ms", millis(r.tree, 50), target{})
	t.single("HALT to process tree dead, worst", "%.0f ms", millis(r.tree, 100), target{})
	_ = t.Flush() // A Builder cannot fail.
	return text.String()
}

func millis(times []time.Duration, p int) float64 { return percentile(times, p).Seconds() * 1000 }

func rate(burst time.Duration) float64 {
	if burst == 0 {
		return 0
	}
	return burstSize / burst.Seconds()
}

type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) { fmt.Fprintf(t, "| %s\t|\n", strings.Join(cells, "\t| ")) }

func (t table) compared(name, format string, ours, theirs float64, want target) {
	if theirs == 0 {
		t.row(name, fmt.Sprintf(format, ours), "not run", "", want.text, "")
		return
	}
	ratio := fmt.Sprintf("%.2f×", ours/theirs)
	if ours < theirs/5 {
		ratio = fmt.Sprintf("1/%.1f", theirs/ours)
	}
	t.row(name, fmt.Sprintf(format, ours), fmt.Sprintf(format, theirs), ratio, want.text, want.verdict(ours/theirs))
}

func (t table) single(name, format string, value float64, want target) {
	if value > 0 {
		t.row(name, fmt.Sprintf(format, value), "", "", want.text, want.verdict(value))
	}
}

func (t target) verdict(value float64) string {
	switch {
	case t.met == nil:
		return ""
	case t.met(value):
		return "met"
	}
	return "**missed**"
}

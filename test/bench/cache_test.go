//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"

	"postern/internal/harness"
	"postern/test/internal/rig"
)

const cacheTurns = 100

// BenchmarkPromptCache prints how much of each request to an `openai` agent
// repeats the start of its last one, which is the part that a server can cache.
func BenchmarkPromptCache(b *testing.B) {
	useBinary(b)
	most := target{"85%", func(percent float64) bool { return percent >= 85 }}
	measure := func(name string, talk harness.Talk, limit int) string {
		r := rig.New(b, withoutSpecCheck)
		r.Set("", fmt.Sprint("DISCORD_HISTORY_BACKFILL_LIMIT=", limit))
		shares := r.Repeats(talk, cacheTurns)
		r.Stop()
		slices.Sort(shares)
		mean, worst := 100*harness.Mean(shares), 100*shares[0]
		median := 100 * (shares[(cacheTurns-1)/2] + shares[cacheTurns/2]) / 2
		met := len(slices.DeleteFunc(shares, func(share float64) bool { return !most.met(100 * share) }))
		return fmt.Sprintf("| %s | %d | %.1f%% | %.1f%% | %.1f%% | %d of %d | %s | %s |\n",
			name, limit, mean, median, worst, met, cacheTurns, most.verdict(mean), most.verdict(worst))
	}
	alone, crowd := harness.Talk{Profiles: []string{"bob"}}, harness.Talk{Profiles: []string{"stella", "bob", "kimmy"}, Chatter: 1}
	fmt.Printf("\n| Channel | Limit | Mean | Median | Worst | Turns at %s or more | %[1]s in the mean | %[1]s in every turn |\n|---|---|---|---|---|---|---|---|\n", most.text)
	fmt.Print(measure("One agent and a person", alone, 50), measure("Three agents and chatter", crowd, 50),
		measure("Three agents and chatter", crowd, 200), "\n")
}

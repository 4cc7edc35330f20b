package ledger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"postern/internal/cost"
	"postern/internal/harness/assert"
)

func TestTheSumsFollowARowThatGrowsPastMidnightOrIsWithdrawn(t *testing.T) {
	b := openBooks(t, "AGENT_PRICE=input=1, output=1")
	began := b.clock.Truncate(24 * time.Hour)
	want := func(days, dearest string) {
		t.Helper()
		spent, err := b.Days(t.Context(), began)
		assert.NoError(t, err)
		var got strings.Builder
		for _, d := range spent {
			fmt.Fprintf(&got, "%s %s %s in %d; ", d.Day.Format(time.DateOnly), d.Route, d.Total, d.Rows)
		}
		assert.Equal(t, "the days", got.String(), days)
		chains, err := b.DearestChains(t.Context(), began, 10)
		assert.NoError(t, err)
		assert.Equal(t, "the dearest chains", fmt.Sprint(chains), dearest)
	}

	other, growing := b.charge(cost.Usage{Input: 2_000_000}), b.charge(cost.Usage{Input: 1_000_000})
	other.Actor.Chain = "other"
	b.Record(t.Context(), other)
	b.Record(t.Context(), growing)
	want("2030-01-01 bob $3.00 in 2; ", "[other chain]")

	b.clock = b.clock.AddDate(0, 0, 1)
	b.restart()
	growing.Usage.Input = 5_000_000
	b.Record(t.Context(), growing)
	want("2030-01-01 bob $2.00 in 1; 2030-01-02 bob $5.00 in 1; ", "[chain other]")

	growing.Withdrawn = true
	b.Record(t.Context(), growing)
	want("2030-01-01 bob $2.00 in 1; ", "[other]")
}

package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/ledger"
	"postern/internal/work"
)

// maxNamed is how many routes a note names.
const maxNamed = 5

var sourceNames = map[cost.Source]string{cost.Setting: "AGENT_PRICE", cost.Table: "price table"}

// String returns the report for a terminal.
func (r Report) String() string {
	var b strings.Builder
	fmt.Fprintln(&b, r.headline())
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if len(r.Groups) > 0 {
		fmt.Fprintln(table)
	}
	for _, row := range r.rows() {
		fmt.Fprintln(table, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	if len(r.Limits) > 0 {
		fmt.Fprintln(table, "\nDaily limits, which begin again at 00:00 UTC:")
	}
	for _, l := range r.Limits {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", l.Label, l.use(), l.Key)
	}
	_ = table.Flush() // A Builder takes everything.
	for _, note := range r.notes() {
		fmt.Fprintf(&b, "\n%s\n", note)
	}
	return b.String()
}

// headline gives the period and its cost.
func (r Report) headline() string {
	period := "Since " + r.Since.Format("2006-01-02 15:04 UTC")
	if r.Since.IsZero() {
		period = "In all"
	} else if r.Since.Format("2006-01-02 15:04") == r.Until.Format("2006-01-02 00:00") {
		period = "Today, since 00:00 UTC"
	}
	if total := r.Total.Total(); total.Rows == 0 {
		return period + ": nothing was spent."
	} else if total.String() == "unknown" {
		return period + ": the cost is unknown."
	}
	return fmt.Sprintf("%s: %s.", period, r.Total.Total())
}

// rows returns the cells of the table, with its heading.
func (r Report) rows() [][]string {
	if len(r.Groups) == 0 {
		return nil
	}
	rows := [][]string{{strings.ToUpper(string(r.By)), "COST", "FRESH", "CACHED", "OUTPUT", "COST FROM"}}
	if r.By == ledger.ByChain {
		rows[0][0] = "CHAIN OF"
		rows[0] = append(rows[0], "STARTED BY")
	}
	for _, g := range r.Groups {
		row := g.cells(g.Label)
		if r.By == ledger.ByChain && g.Name != "" {
			row = append(row, strings.TrimSpace(cmp.Or(g.Starter, "(not kept)")+" "+g.Link))
		}
		rows = append(rows, row)
	}
	if r.Rest != nil {
		rows = append(rows, r.Rest.cells(cost.Count(int64(r.Rest.Groups))+" more"))
	}
	if len(r.Groups) > 1 {
		rows = append(rows, r.Total.cells("Total"))
	}
	alignRight(rows, 1, 2, 3, 4)
	return rows
}

func alignRight(rows [][]string, columns ...int) {
	for _, c := range columns {
		width := slices.Max(mapped(rows, func(row []string) int { return len(row[c]) }))
		for _, row := range rows {
			row[c] = fmt.Sprintf("%*s", width, row[c])
		}
	}
}

func (s Sum) cells(label string) []string {
	if s.unreported() {
		return []string{label, s.price(), "-", "-", "-", "no report"}
	}
	if s.onlyAudio() {
		return []string{label, s.price(), "-", "-", "-", s.sources()}
	}
	return []string{label, s.price(), cost.Count(s.Fresh), cost.Count(s.Cached), cost.Count(s.Output), s.sources()}
}

// unreported reports whether not even the tokens are known.
func (s Sum) unreported() bool { return s.Unknown == s.Rows && s.Total().Tokens() == 0 }

// onlyAudio reports whether all rows are of voice notes that were not counted in tokens.
func (s Sum) onlyAudio() bool {
	return slices.Equal(s.Kinds, []chat.WorkKind{chat.VoiceWork}) && s.Total().Tokens() == 0
}

// price is the cost, for a place that has the tokens beside it.
func (s Sum) price() string {
	if s.Subscription == s.Rows {
		return "subscription"
	}
	return s.Total().String()
}

// sources says where the cost comes from, and whether it rests on an estimate.
func (s Sum) sources() string {
	text := strings.Join(mapped(s.Sources, s.sourceName), ", ")
	if s.Estimated > 0 {
		text += " (estimated)"
	}
	return text
}

func (s Sum) sourceName(from cost.Source) string {
	switch {
	case from != cost.Setting || !slices.Contains(s.Kinds, chat.VoiceWork):
		return cmp.Or(sourceNames[from], string(from))
	case len(s.Kinds) == 1:
		return "POSTERN_TRANSCRIBE_PRICE"
	}
	return "price settings"
}

func (l Limit) use() string {
	unit := work.Limit{Rule: l.Rule}
	text := fmt.Sprintf("%s of %s (%d%%)", strings.TrimSuffix(unit.Format(l.Used), " tokens"), unit.Format(l.Limit), l.Used*100/l.Limit)
	if l.Reached {
		text += ", reached"
	}
	return text
}

// notes explain the costs that are not exact.
func (r Report) notes() (notes []string) {
	t := r.Total
	if t.Unknown > 0 {
		routes := strings.Join(t.Unpriced[:min(len(t.Unpriced), maxNamed)], ", ")
		if more := len(t.Unpriced) - maxNamed; more > 0 {
			routes += fmt.Sprintf(" and %d more", more)
		}
		notes = append(notes, fmt.Sprintf("The cost of %s is unknown, and not in the total (%s).%s", calls(t.Unknown), routes, howToPrice(t.Unpriced)))
	}
	if t.Estimated > 0 {
		notes = append(notes, fmt.Sprintf("The tokens of %s are estimated, for lack of a full report.", calls(t.Estimated)))
	}
	if t.Subscription > 0 {
		notes = append(notes, fmt.Sprintf("A subscription paid for %s, so only the tokens are counted.", calls(t.Subscription)))
	}
	return notes
}

// howToPrice returns the remedies for the unknown costs of routes, each after a space.
func howToPrice(routes []string) (text string) {
	if !slices.Equal(routes, []string{work.VoiceRoute}) {
		text = " To price later ones, set `AGENT_PRICE=input=3, cached=0.3, output=15` in the profile, with its model's dollars per million tokens. " +
			"A program that reports no tokens also needs `AGENT_METER=true`."
	}
	if slices.Contains(routes, work.VoiceRoute) {
		text += " To price voice notes, set `POSTERN_TRANSCRIBE_PRICE=minute=0.006` with the dollars for a minute. A call that failed has no known cost."
	}
	return text
}

func calls(n int64) string {
	if n == 1 {
		return "1 call or turn"
	}
	return cost.Count(n) + " calls or turns"
}

package usage

import (
	"fmt"
	"strings"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/markdown"
)

const (
	// maxListed is how many groups, and how many limits, a message lists at most.
	maxListed  = 15
	nameLength = 60
)

// message returns the report for Discord, with as many groups as one message holds. It has no table, which a phone would wrap.
func (r Report) message() string {
	for n := maxListed; ; n-- {
		if text := r.messageWith(n); len(text) <= chat.MaxText || n == 1 {
			return text
		}
	}
}

func (r Report) messageWith(n int) string {
	lines := []string{"**" + r.headline() + "**"}
	for _, g := range r.Groups[:min(n, len(r.Groups))] {
		lines = append(lines, g.lines()...)
	}
	if more, total := r.beyond(n); more > 0 {
		lines = append(lines, fmt.Sprintf("And %s more: %s", cost.Count(int64(more)), total))
	}
	if len(r.Limits) > 0 {
		lines = append(lines, "", "**Daily limits**")
	}
	for _, l := range r.Limits[:min(n, len(r.Limits))] {
		lines = append(lines, name(l.Label)+": "+l.use())
	}
	if more := len(r.Limits) - n; more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more. `postern usage` has them all.", more))
	}
	for _, note := range r.notes() {
		lines = append(lines, "", "-# "+note)
	}
	return strings.Join(lines, "\n")
}

// beyond counts and sums all groups but the first n.
func (r Report) beyond(n int) (groups int, total cost.Total) {
	if r.Rest != nil {
		groups, total = r.Rest.Groups, r.Rest.Total()
	}
	for _, g := range r.Groups[min(n, len(r.Groups)):] {
		groups, total = groups+1, total.Plus(g.Total())
	}
	return groups, total
}

func (g Group) lines() []string {
	title := fmt.Sprintf("**%s**: %s", name(g.Label), g.price())
	if from := g.sources(); from != g.price() {
		title += " · " + from
	}
	lines := []string{title, fmt.Sprintf("-# %s fresh · %s cached · %s output", short(g.Fresh), short(g.Cached), short(g.Output))}
	if g.unreported() || g.onlyAudio() {
		lines[1] = "-# No tokens were reported"
	}
	if g.Starter != "" {
		lines = append(lines, strings.TrimSpace("-# Started by "+name(g.Starter)+" "+g.Link))
	}
	return lines
}

func name(text string) string { return markdown.Escape(markdown.Clip(text, nameLength)) }

// short writes a number of tokens in a few characters.
func short(n int64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 10_000:
		return fmt.Sprintf("%.0fk", float64(n)/1e3)
	}
	return cost.Count(n)
}

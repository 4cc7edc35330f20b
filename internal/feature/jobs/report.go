package jobs

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"postern/internal/work"
)

const timeLayout = "2006-01-02 15:04 MST"

// An Entry is where a job stands.
type Entry struct {
	Name     string        `json:"name"`
	State    string        `json:"state"`             // on, off, deleted or no profile.
	Version  int           `json:"version,omitempty"` // The one in force, which the rest describes.
	Schedule string        `json:"schedule,omitempty"`
	Timezone string        `json:"timezone,omitempty"`
	Deliver  []work.Target `json:"deliver,omitempty"`
	AddedBy  string        `json:"added_by,omitempty"` // Empty for an operator's job.
	Next     time.Time     `json:"next,omitzero"`
	Last     *Run          `json:"last,omitempty"`

	ScriptOnly bool   `json:"script_only,omitempty"`
	Reminder   bool   `json:"reminder,omitempty"`
	Problem    string `json:"problem,omitempty"` // Why its file does not load.
}

// next names the slot's zone, of which JSON keeps only the offset.
func (e Entry) next() string {
	if zone, err := time.LoadLocation(e.Timezone); err == nil && zone != time.Local {
		e.Next = e.Next.In(zone)
	}
	return e.Next.Format(timeLayout)
}

// A List has every job that there has been.
type List struct {
	Jobs     []Entry  `json:"jobs"`
	Warnings []string `json:"warnings"`
	Sandbox  bool     `json:"only_when_asked,omitempty"`
}

func (l List) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	if len(l.Jobs) == 0 {
		b.WriteString("There are no jobs. `postern jobs add --help` says how to add one.\n")
	} else {
		fmt.Fprintln(table, "JOB\tSTATE\tSCHEDULE\tDELIVER\tNEXT\tLAST\tADDED BY")
	}
	for _, e := range l.Jobs {
		next, last := "-", "-"
		if !e.Next.IsZero() {
			next = e.next()
		}
		if e.Last != nil {
			last = e.Last.Started.Local().Format(timeLayout) + ", " + e.Last.Summary()
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", e.Name, e.State, cmp.Or(e.Schedule, "-"), cmp.Or(joined(e.Deliver), "-"), next, last, cmp.Or(e.AddedBy, "-"))
	}
	_ = table.Flush() // A Builder takes everything.
	if l.Sandbox {
		b.WriteString("\nThis is the sandbox, where a job runs only when asked. A reminder runs when it is due.\n")
	}
	return printable(b.String() + warnings(l.Warnings))
}

// Saved is the result of writing a job's file.
type Saved struct {
	Entry
	File     string   `json:"file"`
	Warnings []string `json:"warnings,omitempty"`
}

func (s Saved) String() string {
	text := "Wrote " + s.File + ".\n"
	if !s.Next.IsZero() {
		text += s.Name + " runs next at " + s.next() + ".\n"
	}
	if s.ScriptOnly {
		text += "It has no prompt, so what its script prints is delivered as it is.\n"
	}
	if s.AddedBy != "" {
		text += "As an agent's job it runs at most every five minutes, whatever its schedule says.\n"
	}
	return text + warnings(s.Warnings)
}

// A History is all that is kept of a job, newest first.
type History struct {
	Entry
	Versions []Version `json:"versions"`
	Runs     []Run     `json:"runs"`
}

func (h History) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", h.Name, h.State)
	for _, v := range h.Versions {
		saved := strings.TrimSuffix(v.Saved.Local().Format(timeLayout)+" by "+v.AddedBy, " by ")
		fmt.Fprintf(&b, "\nVersion %d, saved %s\n%s", v.Number, saved, indented(v.Text))
	}
	for _, r := range h.Runs {
		b.WriteString("\n" + r.String())
	}
	return printable(b.String())
}

// Summary returns the run's state, and whether any target missed out.
func (r Run) Summary() string {
	parts := []string{string(r.State)}
	if r.answeredDespiteScript() {
		parts = append(parts, "with a "+withWarning)
	}
	for _, receipt := range r.Receipts {
		if receipt.State != work.Sent {
			parts = append(parts, fmt.Sprint(receipt.To, " ", receipt.State))
		}
	}
	return strings.Join(parts, ", ")
}

func (r Run) String() string {
	lines := []string{fmt.Sprintf("Run of version %d at %s: %s", r.Version, r.Started.Local().Format(timeLayout), r.State)}
	if r.Detail != "" {
		lines = append(lines, r.Detail)
	}
	for _, receipt := range r.Receipts {
		lines = append(lines, receipt.String())
	}
	return printable(strings.Join(lines, "\n  ") + "\n" + indented(r.Output))
}

func indented(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.TrimRight("    "+line, " \n") + "\n")
	}
	return b.String()
}

func warnings(list []string) string {
	var b strings.Builder
	for _, w := range list {
		b.WriteString("\nWarning: " + w + "\n")
	}
	return b.String()
}

// printable keeps an agent's text from giving orders to the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func joined(targets []work.Target) string {
	words := make([]string, len(targets))
	for i, t := range targets {
		words[i] = string(t)
	}
	return strings.Join(words, ", ")
}

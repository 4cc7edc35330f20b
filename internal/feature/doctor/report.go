package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// A Level says how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning" // It works, but less well than it could.
	Failure Level = "failure"
)

var marks = map[Level]string{OK: "ok", Warning: "warn", Failure: "FAIL"}

// A Finding is the outcome of one check.
type Finding struct {
	Topic string `json:"topic"`
	Level Level  `json:"level"`
	Text  string `json:"text"` // Ends in the remedy, unless all is well.

	cause string // What a check said, without its subject.
}

// Findings collects what checks find.
type Findings []Finding

func (f *Findings) add(level Level, format string, args ...any) {
	*f = append(*f, Finding{Level: level, Text: fmt.Sprintf(format, args...)})
}

func (f *Findings) ok(format string, args ...any)   { f.add(OK, format, args...) }
func (f *Findings) warn(format string, args ...any) { f.add(Warning, format, args...) }
func (f *Findings) fail(format string, args ...any) { f.add(Failure, format, args...) }

func (f Findings) count(level Level) (n int) {
	for _, finding := range f {
		if finding.Level == level {
			n++
		}
	}
	return n
}

// topics returns each topic once, in the order of its first finding.
func (f Findings) topics() (topics []string) {
	for _, finding := range f {
		if !slices.Contains(topics, finding.Topic) {
			topics = append(topics, finding.Topic)
		}
	}
	return topics
}

// A Report is all that was found about a home.
type Report struct {
	Healthy  bool     `json:"healthy"` // No finding is a failure.
	Findings Findings `json:"findings"`
	Wakes    Wakes    `json:"wakes"`
}

// Unreadable returns the report on a home that does not load at all.
func Unreadable(err error) Report {
	return Report{Findings: Findings{{Topic: topicFiles, Level: Failure, Text: err.Error()}}, Wakes: Wakes{}}
}

func (r Report) String() string {
	var b strings.Builder
	for _, topic := range r.Findings.topics() {
		fmt.Fprintln(&b, topic)
		for _, f := range r.Findings {
			if f.Topic == topic {
				fmt.Fprintf(&b, "  %-4s  %s\n", marks[f.Level], f.Text)
			}
		}
	}
	if len(r.Wakes) > 0 {
		fmt.Fprintf(&b, "\n%s", r.Wakes)
	}
	fmt.Fprintf(&b, "\n%s, %s.\n", plural(r.Findings.count(Failure), "failure"), plural(r.Findings.count(Warning), "warning"))
	return b.String()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// joinNames joins names as a sentence does.
func joinNames(names []string) string {
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

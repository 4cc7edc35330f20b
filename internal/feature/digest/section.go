package digest

import (
	"fmt"
	"slices"
	"strings"

	"postern/internal/control"
	"postern/internal/cost"
	"postern/internal/markdown"
)

const (
	// maxNamed is how many channels or profiles one line names.
	maxNamed = 3
	// titleLength leaves room in a line for the cause of a failure.
	titleLength = 50
	waitsTitle  = "Waiting for you"
)

// A section lists things of one kind. Neighbours with the same title share it.
type section struct {
	title string
	noun  string // What one line is about.
	lines []line
	shown int // How many of the lines there is room for.
}

// A line is plain text, and where in Discord to look.
type line struct{ text, link string }

var waitNouns = map[control.WaitKind]string{
	control.HaltWait: "halt", control.ApprovalWait: "approval", control.QuestionWait: "question", control.LimitWait: "limit", control.NodeWait: "node",
	control.ChainWait: "held chain", control.ProfileWait: "profile", jobWait: "failed job", runWait: "failed run", councilWait: "failed deliberation",
}

// sections returns the parts of the digest that have anything to say, the most pressing first.
func (r Report) sections() []section {
	sections := append(r.waitSections(), r.agentSections()...)
	sections = append(sections, itemSection("Runs", "run", r.Runs), itemSection("Jobs", "job", r.Jobs), itemSection("Councils", "deliberation", r.Councils))
	return slices.DeleteFunc(append(sections, r.Cost.sections()...), func(s section) bool { return len(s.lines) == 0 })
}

// waitSections has one section for each kind, so that many of one kind hide no other.
func (r Report) waitSections() (sections []section) {
	for i, w := range r.Waiting {
		if i == 0 || w.Kind != r.Waiting[i-1].Kind {
			sections = append(sections, section{title: waitsTitle, noun: waitNouns[w.Kind]})
		}
		last := &sections[len(sections)-1]
		last.lines = append(last.lines, line{w.Text, w.Link})
	}
	return sections
}

func (r Report) agentSections() []section {
	agents, failures := section{title: "Agents", noun: "agent"}, section{title: "Failed turns", noun: "cause"}
	for _, a := range r.Agents {
		agents.lines = append(agents.lines, line{describeActivity(a), a.Link})
		for _, cause := range a.Failures.Names() {
			failures.lines = append(failures.lines, line{times(a.Name, a.Failures[cause].Turns) + ": " + cause, a.Failures[cause].Link})
		}
	}
	return []section{agents, failures}
}

func describeActivity(a control.Activity) string {
	var parts []string
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	add(a.Answered.Turns(), plural(a.Answered.Turns(), "answer")+" in "+tally(a.Answered))
	add(a.HandOffs.Turns(), plural(a.HandOffs.Turns(), "hand-off")+" to "+tally(a.HandOffs))
	add(a.Posts, plural(a.Posts, "post"))
	add(a.Silent, plural(a.Silent, "silent turn"))
	add(a.Stopped, plural(a.Stopped, "stopped turn"))
	add(a.Failures.Turns(), plural(a.Failures.Turns(), "failure"))
	return a.Name + ": " + strings.Join(parts, "; ")
}

// tally names the most frequent of some counts, each with its number if there are several.
func tally(counts control.Counts) string {
	names := counts.Names()
	if len(names) > 1 {
		for i, name := range names {
			names[i] = fmt.Sprintf("%s (%d)", name, counts[name].Turns)
		}
	}
	return some(names)
}

func some(names []string) string {
	if more := len(names) - maxNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}

// itemSection leaves out the items that have failed, which are among what waits.
func itemSection(title, noun string, items []control.Item) section {
	s := section{title: title, noun: noun}
	for _, item := range items {
		if !item.Failed {
			s.lines = append(s.lines, line{describeItem(item), item.Link})
		}
	}
	return s
}

func describeItem(item control.Item) string {
	text := item.Name
	if item.Text != "" {
		text += " “" + markdown.Clip(item.Text, titleLength) + "”"
	}
	text += ": " + item.State
	if len(item.Facts) > 0 {
		text += " (" + strings.Join(item.Facts, ", ") + ")"
	}
	if item.Detail != "" {
		text += "; " + item.Detail
	}
	return text
}

func describeFailure(kind control.WaitKind, item control.Item) string {
	if kind == jobWait {
		item.Name = "Job " + item.Name
	}
	return describeItem(item)
}

func (c Costs) sections() []section {
	profiles, chains := section{title: "Cost: " + c.Total.Total().String(), noun: "agent"}, section{title: "Dearest chains", noun: "chain"}
	for _, p := range c.Profiles {
		text := some(p.Names) + ": " + p.Total().String()
		if tokens := p.Total().Tokens(); tokens > 0 && !strings.HasSuffix(text, "subscription") {
			text += " (" + cost.Count(tokens) + " tokens)"
		}
		profiles.lines = append(profiles.lines, line{text: text})
	}
	for _, chain := range c.Chains {
		text := chain.Total().String() + ": " + some(chain.Names)
		if chain.Starter != "" {
			text += ", started by " + chain.Starter
		}
		chains.lines = append(chains.lines, line{text, chain.Link})
	}
	return []section{profiles, chains}
}

func times(name string, n int) string {
	if n == 1 {
		return name
	}
	return name + ", " + plural(n, "time")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return cost.Count(int64(n)) + " " + noun + "s"
}

// Package jobs runs the prompts that profiles keep in their jobs folders, each
// on its schedule, and keeps every version of them and their recent outputs.
package jobs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"postern/internal/setting"
	"postern/internal/work"
)

// A job is what one file says.
type job struct {
	when        string // The schedule as written.
	zone        *time.Location
	schedule    schedule
	deliver     []work.Target
	here        bool // The turn takes place in its owner's channel, like any other there. deliver is then empty.
	script      string
	prompt      string // Empty in a script-only job.
	skipIfEmpty bool
	fresh       bool  // Each run has a conversation of its own.
	owner       owner // Of the version, whatever the file says.
}

var (
	// The lines before the header's first are blank, so YAML counts them too.
	frontMatter = regexp.MustCompile(`(?s)\A(\s*)---[ \t]*(\n.*?\n|\n)---[ \t]*(?:\n|\z)(.*)`)
	// To YAML a leading * or @ is syntax, but this is how cron is written.
	bareCron = regexp.MustCompile(`(?mi)^(schedule:)[ \t]+([*@](?:\w#|[^#'\n])*)`)
	// To YAML a # after a space starts a comment, which would leave the home channel.
	spacedChannel = regexp.MustCompile(`(?i)\b(discord):? +(#[^\s#])`)
	// What word processors and web pages put in place of quotes and spaces.
	typography = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ", "\t", "  ")

	errNoHeader = errors.New("start the file with a line of ---, then schedule: and deliver:, then another line of ---")
)

// asYAML rewrites what people mean in a header and YAML would read otherwise. No line moves.
func asYAML(header string) string {
	header = bareCron.ReplaceAllString(typography.Replace(header), "$1 '$2'")
	return spacedChannel.ReplaceAllString(header, "$1:$2")
}

// Check returns why a job's file with this text would not load, or nil.
func Check(text string) error {
	if _, err := parse("", text); err != nil {
		_, why, _ := strings.Cut(err.Error(), ": ") // After the place.
		return errors.New(why)
	}
	return nil
}

// parse reads a job's file. Errors call it by the given name.
func parse(file, text string) (*job, error) {
	parts := frontMatter.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("%s: %w", file, errNoHeader)
	}
	var document yaml.Node
	header := strings.Repeat("\n", strings.Count(parts[1], "\n")) + asYAML(parts[2])
	if err := yaml.Unmarshal([]byte(header), &document); err != nil {
		return nil, fmt.Errorf("%s: %w; write each line of the header as key: value, and a target with no space, as in discord:ops", file, err)
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s: write each line of the header as key: value, with a space after the colon", file)
	}
	j := &job{zone: time.Local, prompt: strings.TrimSpace(parts[3])}
	lines := map[string]int{}
	for pair := range slices.Chunk(document.Content[0].Content, 2) {
		key, line := strings.ToLower(pair[0].Value), pair[0].Line
		if lines[key] != 0 {
			return nil, fmt.Errorf("%s:%d: %s is set on line %d too; keep one", file, line, key, lines[key])
		}
		if err := j.set(key, pair[1]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, line, err)
		}
		lines[key] = line
	}
	var err error
	switch j.schedule, err = parseSchedule(j.when, j.zone); {
	case j.when == "":
		return nil, fmt.Errorf("%s: schedule is not set; %w", file, errSchedule)
	case err != nil:
		return nil, fmt.Errorf("%s:%d: schedule is %.60q; %w", file, lines["schedule"], j.when, err)
	case j.here && j.scriptOnly():
		return nil, fmt.Errorf("%s:%d: deliver: here wakes the agent, and there is no prompt; write one, or name a target", file, lines["deliver"])
	case len(j.deliver) == 0 && !j.here:
		return nil, fmt.Errorf("%s: deliver is not set; add a line such as deliver: [discord, email]", file)
	case j.prompt == "" && j.script == "":
		return nil, fmt.Errorf("%s: there is no prompt; write it below the second ---, or set script", file)
	case j.skipIfEmpty && j.script == "":
		return nil, fmt.Errorf("%s:%d: skip_if_empty is about a script's output, and there is no script; set script, or delete this line", file, lines["skip_if_empty"])
	}
	return j, nil
}

func (j *job) set(key string, value *yaml.Node) (err error) {
	text := strings.Join(strings.Fields(value.Value), " ")
	switch {
	case key == "deliver":
		items := targetsIn(value)
		if j.here = slices.Equal(items, []string{here}); j.here {
			return nil
		}
		if j.deliver, err = work.ParseTargets(items); err != nil {
			return fmt.Errorf("deliver is %.100q; %w", strings.Join(items, ", "), err)
		}
	case !slices.Contains([]string{"schedule", "timezone", "script", "skip_if_empty", "conversation"}, key):
		return fmt.Errorf("%.40q is not a key of a job; use schedule, timezone, deliver, script, skip_if_empty or conversation", key)
	case value.Kind != yaml.ScalarNode:
		return fmt.Errorf("%s takes one value, and no list", key)
	case key == "schedule":
		j.when = text
	case key == "script":
		j.script = strings.TrimSpace(value.Value)
	case key == "skip_if_empty":
		if j.skipIfEmpty, err = setting.Bool().Parse(text); err != nil {
			return fmt.Errorf("skip_if_empty is %.60q; %w", text, err)
		}
	case key == "conversation":
		if j.fresh = strings.EqualFold(text, "fresh"); !j.fresh && !strings.EqualFold(text, "shared") {
			return fmt.Errorf("conversation is %.60q; use fresh or shared", text)
		}
	case text != "":
		if j.zone, err = time.LoadLocation(text); err != nil {
			return fmt.Errorf("timezone is %.60q; use a name such as Europe/Paris, America/New_York or UTC", text)
		}
	}
	return nil
}

// targetsIn takes a list, or one line with commas. To YAML, an entry with a
// space after its colon is a mapping.
func targetsIn(n *yaml.Node) (items []string) {
	switch n.Kind {
	case yaml.SequenceNode:
		for _, entry := range n.Content {
			items = append(items, targetsIn(entry)...)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			items = append(items, pair[0].Value+":"+pair[1].Value)
		}
	default:
		items = setting.Items(n.Value)
	}
	return items
}

// scriptOnly reports whether the script's output is delivered as it is, with no agent.
func (j *job) scriptOnly() bool { return j.prompt == "" }

// targets returns deliver as it is written.
func (j *job) targets() []work.Target {
	if j.here {
		return []work.Target{here}
	}
	return j.deliver
}

// timetable is all that decides when the job runs.
func (j *job) timetable() string { return j.when + " " + j.zone.String() }

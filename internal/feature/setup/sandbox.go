package setup

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"postern/internal/control"
	"postern/internal/sandbox/page"
	"postern/internal/setting"
	"postern/profiles"
)

// exampleHints show what the example profiles are scripted for.
var exampleHints = []page.Hint{
	{Text: "@Stella ask Bob for the numbers", Purpose: "a hand-off"},
	{Text: "@Stella plan the launch", Purpose: "teamwork and a question"},
	{Text: "@Kimmy thank Bob", Purpose: "a loop that stops by itself"},
	{Text: "@Bob take your time", Purpose: "a long turn"},
	{Text: "HALT", Purpose: "stops that turn, and this channel"},
	{Text: "RESUME", Purpose: "lifts the halt"},
}

// SandboxHints suggests what to type in the sandbox of a home.
func SandboxHints(set *profiles.Set) []page.Hint {
	for _, id := range []string{"stella", "bob", "kimmy"} {
		if p := set.Get(id); p != nil && p.Script != "" {
			continue
		}
		hints := []page.Hint{{Text: "HALT", Purpose: "stops the agents in the channel"}, {Text: "RESUME", Purpose: "lifts the halt"}}
		if len(set.Profiles) > 0 {
			hints = append([]page.Hint{{Text: "@" + set.Profiles[0].Name + " hello", Purpose: "a turn"}}, hints...)
		}
		return hints
	}
	hints := slices.Clone(exampleHints)
	if p := set.Get("council"); p != nil && p.Adapter == "council" {
		hints = append(hints, page.Hint{Text: "@Council deliberate add a cache?", Purpose: "three rounds and a transcript"})
	}
	if p := set.Get("pipeline"); p != nil && p.Adapter == "pipeline" && slices.Contains(setting.Items(p.Settings.Lookup("PIPELINE_REPOS").Text), "example/site") {
		hints = append(hints, page.Hint{Text: "@Pipeline run example/site fix it", Purpose: "a run, in a thread"})
	}
	return hints
}

// SandboxStatus describes a home's profiles and halts to the sandbox's page.
func SandboxStatus(set *profiles.Set, status control.Status) (shown page.Status) {
	for _, p := range set.Profiles {
		shown.Profiles = append(shown.Profiles, page.Profile{Name: p.Name, Description: p.Description, Adapter: p.Adapter, State: stateOf(status.Profile(p.ID))})
	}
	for _, h := range status.Halts {
		if h.Profile == "" {
			shown.Halts = append(shown.Halts, page.Halt{Channel: h.Channel, Label: h.Label, By: h.By})
		}
	}
	return shown
}

func stateOf(p control.Profile) string {
	switch {
	case p.Halted:
		return "halted"
	case !p.Up:
		return "down"
	case p.Running > 0:
		return "working"
	case p.Waiting > 0:
		return "waiting"
	case p.Held > 0:
		return "held"
	}
	return "idle"
}

var (
	channelKey = regexp.MustCompile(`^(DISCORD|PIPELINE)_\w*CHANNELS?$`)
	// channelName matches a name, and no id, link or wildcard.
	channelName = regexp.MustCompile(`^#?([\pL\pN_-]*\pL[\pL\pN_-]*)$`)
)

// SandboxChannels returns the channels that a home's settings give by name, some perhaps twice.
func SandboxChannels(set *profiles.Set) (names []string) {
	values := set.Settings.All()
	for _, p := range set.Profiles {
		values = append(values, p.Settings.All()...)
	}
	for _, v := range values {
		for _, item := range setting.Items(v.Text) {
			if name := channelName.FindStringSubmatch(item); name != nil && channelKey.MatchString(v.Key) {
				names = append(names, strings.ToLower(name[1]))
			}
		}
	}
	return names
}

// SandboxWelcome tells the user how to go on, once the sandbox of a home is open at url.
func SandboxWelcome(out io.Writer, home, url string, hints []page.Hint) {
	fmt.Fprintf(out, "\nThe sandbox is open at %s\nIt stands in for Discord and uses no token. Profiles come from %s.\n\nType there:\n", url, home)
	for _, h := range hints {
		fmt.Fprintf(out, "  %-34s %s\n", h.Text, h.Purpose)
	}
	fmt.Fprint(out, "\nMail is shown, and jobs are run by hand, under \"Mail and jobs\".\n")
	fmt.Fprintf(out, "For its console, run: postern console --sandbox --home %q\nCtrl-C closes it.\n\n", home)
}

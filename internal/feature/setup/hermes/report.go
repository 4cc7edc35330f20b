package hermes

import (
	"fmt"
	"slices"
	"strings"
)

// A Report says what an import did, and what is left to do. It holds no value of a secret.
type Report struct {
	DryRun     bool      `json:"dry_run"`
	Profiles   []Profile `json:"profiles,omitempty"`
	Root       []string  `json:"root,omitempty"`   // The keys that were set there.
	Deaf       []string  `json:"deaf,omitempty"`   // Profiles that no other agent can wake.
	Halted     []string  `json:"halted,omitempty"` // Profiles that are paused in Hermes.
	Advice     []string  `json:"advice,omitempty"`
	NotCarried []string  `json:"not_carried,omitempty"`
	Connected  []string  `json:"still_connected,omitempty"` // The config.yaml of each profile that Hermes has on Discord.
	NoToken    bool      `json:"no_token,omitempty"`
}

// A Profile describes a profile that the import made.
type Profile struct {
	ID     string   `json:"id"`
	From   string   `json:"from"` // Its name in Hermes.
	OwnBot bool     `json:"own_bot"`
	Jobs   []string `json:"jobs,omitempty"`

	ReplacesExample bool `json:"replaces_example,omitempty"`
}

func (p Profile) String() string {
	s := p.ID
	if p.From != p.ID {
		s += ", from Hermes's " + p.From
	}
	if p.ReplacesExample {
		s += ", in place of the example"
	}
	if p.OwnBot {
		s += ", with its own bot"
	}
	if len(p.Jobs) > 0 {
		s += "; paused jobs: " + strings.Join(p.Jobs, ", ")
	}
	return s
}

func (r Report) String() string {
	var b strings.Builder
	list := func(heading string, items []string) {
		if len(items) > 0 {
			fmt.Fprintf(&b, "%s\n  %s\n\n", heading, strings.Join(items, "\n  "))
		}
	}
	var profiles []string
	for _, p := range r.Profiles {
		profiles = append(profiles, p.String())
	}
	list("Profiles:", profiles)
	list("In the root .env, for every profile:", r.Root)
	list("Not carried over:", r.NotCarried)
	list("To look at:", r.advice())
	list("Left to do:", r.steps())
	switch {
	case len(r.Profiles) == 0:
		b.WriteString("There was nothing to import.\n")
	case r.DryRun:
		b.WriteString("This was a dry run; nothing was written.\n")
	default:
		b.WriteString("Nothing in the Hermes home was changed. Its models, keys, SOUL.md, memory and skills go on working there.\n")
	}
	return b.String()
}

func (r Report) advice() (lines []string) {
	if len(r.Halted) > 0 {
		lines = append(lines, fmt.Sprintf("%s: paused in Hermes (ESTOP), and so halted here until `postern resume`.", strings.Join(r.Halted, " and ")))
	}
	if len(r.Deaf) > 0 {
		lines = append(lines, fmt.Sprintf("No other agent can wake %s, as in Hermes. For hand-offs, change DISCORD_ALLOW_BOTS=none to mentions; "+
			"the loop breaker and HALT make that safe.", strings.Join(r.Deaf, ", ")))
	}
	return append(lines, r.Advice...)
}

func (r Report) steps() (steps []string) {
	add := func(step string) { steps = append(steps, fmt.Sprintf("%d. %s", len(steps)+1, step)) }
	if len(r.Profiles) == 0 {
		return nil
	}
	if len(r.Connected) > 0 {
		add("In Hermes, set platforms.discord.enabled: false and restart its gateway, or both will answer. Do it in:\n       " +
			strings.Join(r.Connected, "\n       "))
	}
	if slices.ContainsFunc(r.Profiles, func(p Profile) bool { return len(p.Jobs) > 0 }) {
		add("Pause each of these jobs in Hermes (`hermes -p NAME cron list`, then `cron pause ID`), and start it here as its file in\n" +
			"     profiles/NAME/jobs says. Left there, it runs twice, and cannot deliver to Discord.")
	}
	if r.NoToken {
		add("Give Postern a bot with `postern init`.")
	}
	add("Check with `postern doctor`, and start `postern run`.")
	return steps
}

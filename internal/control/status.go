package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/node/link"
	"postern/internal/record"
	"postern/internal/route"
)

// A Status is the state of a home's gateway.
type Status struct {
	Running   bool      `json:"running"`
	Sandbox   bool      `json:"sandbox"`
	Version   string    `json:"version"`
	Started   time.Time `json:"started,omitzero"`
	Connected bool      `json:"connected"`
	Ready     bool      `json:"ready"`
	NotReady  string    `json:"not_ready,omitempty"` // Why not.
	Halts     []Halt    `json:"halts"`
	Profiles  []Profile `json:"profiles"`
	Requests  []Request `json:"requests,omitempty"` // Those that are open, oldest first.
	Problems  []string  `json:"problems"`           // Files that did not load, and a damaged database.
	Warnings  []string  `json:"warnings"`
	// TodayTokens and TodayUSD are since 00:00 UTC. Costs that are not known are left out.
	TodayTokens int64   `json:"today_tokens,omitempty"`
	TodayUSD    float64 `json:"today_usd,omitempty"`

	Nodes []link.Node `json:"nodes,omitempty"`
}

// A Halt is a HALT in force.
type Halt struct {
	Scope   string    `json:"scope"` // all, profile or channel.
	Profile string    `json:"profile,omitempty"`
	Channel string    `json:"channel,omitempty"`
	Label   string    `json:"label"`
	By      string    `json:"by"`
	Since   time.Time `json:"since"`
}

// A Profile is the state of one profile.
type Profile struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Adapter string `json:"adapter"`
	Up      bool   `json:"up"`
	Down    string `json:"down,omitempty"` // Why it is not up.
	Halted  bool   `json:"halted"`
	Running int    `json:"running"`
	Waiting int    `json:"waiting"`
	Held    int    `json:"held"`
}

// turnsTimeout is how long Status waits for a loop that may be stuck on the disk.
const turnsTimeout = 2 * time.Second

// Status reports what it can, also while the store fails.
func (s *Service) Status(ctx context.Context) Status {
	status := Status{
		Running: !s.Started.IsZero(), Sandbox: s.Sandbox, Version: s.Version, Started: s.Started,
		Connected: s.Discord.Connected(), Profiles: s.Profiles(), Nodes: s.Nodes(),
		Halts: []Halt{}, Problems: []string{}, Warnings: append([]string{}, s.Parts.Warnings()...),
	}
	tokens, spent := s.Ledger.Today()
	status.TodayTokens, status.TodayUSD = tokens, spent.Dollars()
	if s.Store.Corrupt() {
		status.Problems = append(status.Problems, record.ErrCorrupt.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, turnsTimeout)
	defer cancel()
	turns, err := s.Core.Turns(ctx)
	err = cmp.Or(s.Discord.Banned(), s.Core.Ready(), err)
	if status.Ready = err == nil; status.Running && !status.Ready {
		status.NotReady = err.Error()
	}

	requests, err := s.openRequests(ctx)
	if err != nil {
		status.Warnings = append(status.Warnings, "cannot read what the agents wait for: "+err.Error())
	}
	for _, r := range requests {
		status.Requests = append(status.Requests, s.describeRequest(r))
	}

	halts := s.Core.Halts()
	for _, h := range halts {
		halt := Halt{Scope: string(h.Kind), Profile: h.Profile, Label: h.Label, By: h.By, Since: h.At.Time()}
		if h.Channel != 0 {
			halt.Channel = h.Channel.String()
		}
		status.Halts = append(status.Halts, halt)
	}
	consulted := s.Core.Consulted()
	for i := range status.Profiles {
		p := &status.Profiles[i]
		count := turns[p.ID]
		p.Running, p.Waiting, p.Held = count[record.Running]+count[record.Posting]+consulted[p.ID], count[record.Waiting], count[record.Held]
		p.Halted = slices.ContainsFunc(halts, func(h record.Halt) bool { return h.Kind != record.OneChannel && h.Covers(p.ID, chat.Channel{}) })
	}
	for _, p := range s.Settings().Problems {
		status.Problems = append(status.Problems, p.Err.Error())
	}
	return status
}

// Profiles says whether each profile is up, those that do not load included.
// Unlike Status, it does not wait for the core, and leaves out turns and halts.
func (s *Service) Profiles() []Profile {
	set := s.Settings()
	states := []Profile{}
	for _, p := range set.Routes() {
		state := Profile{ID: p.ID, Name: p.Name, Adapter: p.Adapter, Up: true}
		if err := s.Parts.Health(p); err != nil {
			state.Up, state.Down = false, set.Redactor().Line(err.Error())
			if id := s.Routes.StandIn(p); id != "" {
				state.Down += " (its fallback " + id + " is up)"
			}
		}
		states = append(states, state)
	}
	for _, p := range set.Problems {
		if id := strings.ToValidUTF8(p.Profile, "?"); id != "" && set.Get(id) == nil {
			states = append(states, Profile{ID: id, Name: id, Down: "its settings do not load"})
		}
	}
	return states
}

func (s Status) String() string {
	var b strings.Builder
	if len(s.Profiles) > 0 {
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nPROFILE\tADAPTER\tRUNNING\tWAITING\tHELD\tSTATE")
		for _, p := range s.Profiles {
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\n", p.Name, p.adapter(), p.Running, p.Waiting, p.Held, p.state(s.Running))
		}
		_ = table.Flush() // A Builder takes everything.
	}
	return s.aboveProfiles() + b.String() + s.belowProfiles()
}

func (s Status) markdown() string {
	var list strings.Builder
	for _, p := range s.Profiles {
		state := p.state(s.Running)
		if p.Running+p.Waiting+p.Held > 0 {
			state += fmt.Sprintf("; %d running, %d waiting, %d held", p.Running, p.Waiting, p.Held)
		}
		list.WriteString(listItem(p.Name, state))
	}
	return escapeLines(s.aboveProfiles()) + list.String() + escapeLines(s.belowProfiles())
}

func (s Status) aboveProfiles() string {
	var b strings.Builder
	fmt.Fprintln(&b, s.headline())
	for _, h := range s.Halts {
		fmt.Fprintf(&b, "HALTED: %s, by %s at %s\n", h.Label, h.By, h.Since.Local().Format(time.DateTime))
	}
	if len(s.Profiles) == 0 {
		b.WriteString("\nThere are no profiles. `postern init` writes three to start from.\n")
	}
	return b.String()
}

func (s Status) belowProfiles() string {
	var b strings.Builder
	if len(s.Requests) > 0 {
		b.WriteString("\n")
	}
	for _, r := range s.Requests {
		fmt.Fprintf(&b, "%s, since %s.\n", r, r.Since.Local().Format(time.DateTime))
	}
	if len(s.Nodes) > 0 {
		b.WriteString("\n" + link.Table(s.Nodes))
	}
	b.WriteString(s.spending())
	for _, p := range s.Problems {
		fmt.Fprintf(&b, "\nProblem: %s\n", p)
	}
	for _, w := range s.Warnings {
		fmt.Fprintf(&b, "\nWarning: %s\n", w)
	}
	return b.String()
}

func (s Status) headline() string {
	who := "Postern " + s.Version
	if s.Sandbox {
		who += " (sandbox)"
	}
	switch {
	case !s.Running:
		return who + " is not running on this home. Start it with `postern run`."
	case !s.Ready:
		return who + " is not ready: " + s.NotReady
	}
	return fmt.Sprintf("%s is connected and routing, up %s.", who, time.Since(s.Started).Round(time.Second))
}

func (s Status) spending() string {
	switch {
	case s.TodayUSD > 0:
		return fmt.Sprintf("\nToday (UTC): %s tokens, and %s in known costs.\n", cost.Count(s.TodayTokens), cost.FromDollars(s.TodayUSD))
	case s.TodayTokens > 0:
		return fmt.Sprintf("\nToday (UTC): %s tokens.\n", cost.Count(s.TodayTokens))
	}
	return ""
}

func (p Profile) adapter() string { return cmp.Or(route.Describe(p.Adapter), "-") }

func (p Profile) state(running bool) string {
	switch {
	case p.Halted:
		return "halted"
	case !p.Up:
		return "down: " + p.Down
	case !running:
		return "loaded"
	}
	return "up"
}

// Profile returns the state of the profile with this id, or the zero Profile.
func (s Status) Profile(id string) Profile {
	if i := slices.IndexFunc(s.Profiles, func(p Profile) bool { return p.ID == id }); i >= 0 {
		return s.Profiles[i]
	}
	return Profile{}
}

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
	Problems  []string  `json:"problems"` // Files that did not load, and a damaged database.
	Warnings  []string  `json:"warnings"`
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
		Connected: s.Discord.Connected(), Profiles: s.Profiles(),
		Halts: []Halt{}, Problems: []string{}, Warnings: append([]string{}, s.Parts.Warnings()...),
	}
	if s.Store.Corrupt() {
		status.Problems = append(status.Problems, record.ErrCorrupt.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, turnsTimeout)
	defer cancel()
	turns, err := s.Core.Turns(ctx)
	err = cmp.Or(s.Core.Ready(), err)
	if status.Ready = err == nil; status.Running && !status.Ready {
		status.NotReady = err.Error()
	}

	halts := s.Core.Halts()
	for _, h := range halts {
		halt := Halt{Scope: string(h.Kind), Profile: h.Profile, Label: h.Label, By: h.By, Since: h.At.Time()}
		if h.Channel != 0 {
			halt.Channel = h.Channel.String()
		}
		status.Halts = append(status.Halts, halt)
	}
	for i := range status.Profiles {
		p := &status.Profiles[i]
		count := turns[p.ID]
		p.Running, p.Waiting, p.Held = count[record.Running]+count[record.Posting], count[record.Waiting], count[record.Held]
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
	fmt.Fprintln(&b, s.headline())
	for _, h := range s.Halts {
		fmt.Fprintf(&b, "HALTED: %s, by %s at %s\n", h.Label, h.By, h.Since.Local().Format(time.DateTime))
	}
	if len(s.Profiles) == 0 {
		b.WriteString("\nThere are no profiles. `postern init` writes three to start from.\n")
	} else {
		table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\nPROFILE\tADAPTER\tRUNNING\tWAITING\tHELD\tSTATE")
		for _, p := range s.Profiles {
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%s\n", p.Name, p.adapter(), p.Running, p.Waiting, p.Held, p.state(s.Running))
		}
		_ = table.Flush() // A Builder takes everything.
	}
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

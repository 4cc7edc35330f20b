// Package driver describes a kind of adapter to the route table. It is apart
// from package route so that an adapter can declare its own Driver, which
// package route then lists.
package driver

import (
	"context"

	"postern/adapters"
	"postern/internal/setting"
	"postern/profiles"
)

// A Driver is all that Postern knows of one value of AGENT_ADAPTER. Name,
// Config and Open are required.
type Driver struct {
	Name string // In lower case.
	// Note follows the name in `postern status`, in parentheses.
	Note string
	// Remote says that health checks go to the server that answers turns. A turn
	// that makes no progress is then given up once those fail too.
	Remote bool
	// Elsewhere says that its agents run on another machine, in folders that this one does not have.
	Elsewhere bool
	// Interactive says that its agents heed Turn.Command and call Turn.FollowUps.
	Interactive bool
	// SetsMode says that its agents work in Turn.Mode, or else fail with adapters.ErrNoSuchMode.
	SetsMode bool

	// Validate checks the settings of the profile in the folder dir, as the
	// profile is loaded. An error keeps the profile from loading, and names
	// the key and the remedy.
	Validate func(s *setting.Scope, dir string) error
	// Config returns every setting that Open reads. A reload replaces the
	// profile's agent only if the result is not deeply equal to the last.
	Config func(p *profiles.Profile) any
	// Open returns the profile's agent, which starts nothing before its first
	// turn. If the agent is an adapters.Checker, it gets health checks. If it
	// has a method Close(), that is called after its last turn.
	Open func(p *profiles.Profile, sessions Sessions) adapters.Agent
	// Check is for an agent that a test prompt does not suit. `postern doctor`
	// and the deep check call it in place of the prompt, and doctor shows the
	// finding if there is no error.
	Check func(ctx context.Context, p *profiles.Profile) (finding string, err error)
}

// Sessions keeps an agent's own id for each conversation across restarts.
type Sessions interface {
	// Session returns "" for a conversation that has no id.
	Session(ctx context.Context, conversation string) (string, error)
	// SetSession replaces the id, or forgets it if id is empty.
	SetSession(ctx context.Context, conversation, id string) error
}

// A Rechecker is an adapters.Checker that can tell when the cause of failed turns is gone.
// Without one, only an answer closes a circuit that no check has seen the reason for.
type Rechecker interface {
	// Recovered is called after a Check has passed, with the error of the last turn.
	Recovered(ctx context.Context, cause error) bool
}

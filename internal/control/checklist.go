package control

import (
	"context"
	"fmt"

	"postern/internal/github"
	"postern/internal/rpc"
	"postern/internal/work"
	"postern/profiles"
)

// A Checklist is what `postern doctor` knows of a home, and what the features
// ask it to try. It lives in the command's process, which may have no gateway.
type Checklist struct {
	Settings *profiles.Set
	// Status is zero if the home's own gateway could not be asked.
	Status Status
	// Query lets fn call the home's gateway, which is started for the call if none runs.
	Query func(ctx context.Context, fn func(rpc.Caller) error) error
	// IsExample reports whether a profile is an unchanged example.
	IsExample func(profile string) bool

	// Agents holds, by profile id, the checks of agents that a feature provides.
	Agents       map[string]CheckFunc
	Checks       []Check
	Destinations []Destination
}

// A CheckFunc says what worked, or returns an error that ends in the remedy.
type CheckFunc func(context.Context) (string, error)

// A Check tries one thing that a home depends on, such as a mail server.
type Check struct {
	Topic   string
	Subject string // Whom the check is for, unless the result's text says so.
	Run     CheckFunc
}

// A Warning is an error of a check that does not make the home unhealthy.
type Warning string

func (w Warning) Error() string { return string(w) }

// A Destination is a channel, by id or name, that the bot must be able to see.
type Destination struct {
	UsedBy  string // Such as "the job stella/digest".
	Channel string
}

// AddTargets adds the channels that targets name to the destinations.
func (l *Checklist) AddTargets(usedBy string, targets []work.Target) {
	for _, to := range targets {
		if !to.IsMail() && to.Place() != "" {
			l.Destinations = append(l.Destinations, Destination{UsedBy: usedBy, Channel: to.Place()})
		}
	}
}

// AddRepo adds a check that a profile's token has access to the GitHub
// repository that find returns. An error of find becomes the check's result.
func (l *Checklist) AddRepo(p *profiles.Profile, find func(context.Context) (github.Repo, error)) {
	l.Checks = append(l.Checks, Check{Topic: "GitHub", Subject: p.ID, Run: func(ctx context.Context) (string, error) {
		repo, err := find(ctx)
		if err != nil {
			return "", err
		}
		account := github.AccountOf(p.Settings)
		if account.Token == "" {
			return "", Warning(fmt.Sprintf("GITHUB_TOKEN is not set, so Postern cannot label or comment in %s; set it, unless runs start from Discord only", repo))
		}
		client, err := github.New(account)
		if err != nil {
			return "", err
		}
		return "GITHUB_TOKEN has access to " + string(repo), client.CheckAccess(ctx, repo)
	}})
}

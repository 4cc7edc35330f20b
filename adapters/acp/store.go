package acp

import (
	"context"

	"postern/adapters"
)

// sessionsFor keeps the sessions of each working folder apart. Agents file a session under its
// folder, and all that it remembers is about the files there. It does the same for each Turn.Mode,
// since a session that is restored may still be in its last mode.
func (a *Agent) sessionsFor(turn adapters.Turn) Sessions {
	s := suffixedSessions{all: a.config.Sessions}
	if turn.Workdir != "" {
		s.suffix += " in " + turn.Workdir
	}
	if turn.Mode != "" {
		s.suffix += " in mode " + turn.Mode
	}
	return s
}

// suffixedSessions add a suffix to the name of each conversation.
type suffixedSessions struct {
	all    Sessions
	suffix string
}

func (s suffixedSessions) Session(ctx context.Context, conversation string) (string, error) {
	return s.all.Session(ctx, conversation+s.suffix)
}

func (s suffixedSessions) SetSession(ctx context.Context, conversation, id string) error {
	return s.all.SetSession(ctx, conversation+s.suffix, id)
}

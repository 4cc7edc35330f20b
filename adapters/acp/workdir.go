package acp

import (
	"context"
	"os"

	"postern/adapters"
)

// A workdir is the folder in which a process was started. The zero workdir is Config.Dir.
type workdir struct {
	path string
	info os.FileInfo
}

func workdirOf(turn adapters.Turn) workdir {
	info, _ := os.Stat(turn.Workdir) // If it is missing, the process does not start.
	return workdir{turn.Workdir, info}
}

// equal is false also for a folder that was deleted and made again, since a process stays in the deleted one.
func (w workdir) equal(other workdir) bool {
	return w.path == other.path && (w.path == "" || os.SameFile(w.info, other.info))
}

// sessionsFor keeps the sessions of each working folder apart. Agents file a
// session under its folder, and all that it remembers is about the files there.
func (a *Agent) sessionsFor(turn adapters.Turn) Sessions {
	if turn.Workdir == "" {
		return a.config.Sessions
	}
	return folderSessions{a.config.Sessions, " in " + turn.Workdir}
}

type folderSessions struct {
	all    Sessions
	suffix string
}

func (s folderSessions) Session(ctx context.Context, conversation string) (string, error) {
	return s.all.Session(ctx, conversation+s.suffix)
}

func (s folderSessions) SetSession(ctx context.Context, conversation, id string) error {
	return s.all.SetSession(ctx, conversation+s.suffix, id)
}

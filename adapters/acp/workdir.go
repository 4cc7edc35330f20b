package acp

import (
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

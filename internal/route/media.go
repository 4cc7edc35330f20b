package route

import (
	"os"
	"path/filepath"
	"slices"

	"postern/adapters"
	"postern/internal/attach"
	"postern/internal/chat"
	"postern/internal/confine"
	"postern/internal/route/driver"
	"postern/profiles"
)

// Attach returns a reply's files with those that its MEDIA: lines name, and notes on any that are left out.
func (t *Table) Attach(p *profiles.Profile, by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string) {
	if drivers[p.Adapter].Elsewhere {
		return t.attachFromElsewhere(p, by, files, paths)
	}
	var workdir string
	if t.workdirs != nil {
		workdir = t.workdirs.Dir(p, by)
	}
	list := attach.List{Files: slices.Clone(files)}
	for _, path := range paths {
		// A file in POSTERN_OUTBOX has been attached already, and deleted.
		collected := filepath.Base(filepath.Dir(path)) == "outbox" &&
			slices.ContainsFunc(files, func(f adapters.File) bool { return f.Name == filepath.Base(path) })
		if !collected {
			list.Add(path, func() (*os.File, error) { return confine.OpenOwn(p, workdir, path) })
		}
	}
	return list.Files, list.Notes()
}

// attachFromElsewhere reads no file of this machine, where the paths mean something else.
func (t *Table) attachFromElsewhere(p *profiles.Profile, by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string) {
	if len(paths) == 0 {
		return files, nil
	}
	candidates := t.acquire(p.ID)
	defer release(candidates)
	if c := candidates[0]; c.route != nil {
		if attacher, ok := c.agent.(driver.Attacher); ok {
			return attacher.Attach(by, files, paths)
		}
	}
	return files, []string{"The files that it named were not attached: its node cannot be reached."}
}

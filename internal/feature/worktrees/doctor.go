package worktrees

import (
	"context"
	"strings"

	"postern/internal/control"
	"postern/internal/workdir"
	"postern/profiles"
)

// AddChecks has `postern doctor` name each agent's working folders, try git in
// those that are to have worktrees, and look for the channels of AGENT_WORKDIR.
func AddChecks(_ context.Context, l *control.Checklist) error {
	for _, p := range l.Settings.Profiles {
		if len(workdir.Folders(p)) > 0 {
			l.Checks = append(l.Checks, control.Check{Topic: "Working folders", Subject: p.ID, Run: func(ctx context.Context) (string, error) {
				return checkFolders(ctx, l.Settings, p)
			}})
		}
		for _, channel := range workdir.UnknownChannels(p, nil) { // With no channel known, these are all that it names.
			l.Destinations = append(l.Destinations, control.Destination{UsedBy: "the AGENT_WORKDIR of " + p.ID, Channel: channel})
		}
	}
	return nil
}

func checkFolders(ctx context.Context, set *profiles.Set, p *profiles.Profile) (string, error) {
	folders := workdir.Folders(p)
	text := "works in " + strings.Join(folders, ", ")
	if !workdir.HasWorktrees(p) {
		return text, nil
	}
	manager := workdir.NewManager("", p.Environ, func() *profiles.Set { return set }) // It makes no worktree, so it needs no home.
	var authorless []string
	for _, folder := range folders {
		if hasAuthor, err := manager.CheckClone(ctx, folder); err != nil {
			return "", err
		} else if !hasAuthor {
			authorless = append(authorless, folder)
		}
	}
	switch {
	case !p.AutoThread:
		return "", control.Warning("a request outside a thread gets no worktree, and changes the clone itself; set DISCORD_AUTO_THREAD=true")
	case authorless != nil:
		return "", control.Warning("git may refuse its commits, which have no author; in " + strings.Join(authorless, " and ") +
			", run `git config user.name NAME` and `git config user.email ADDRESS`")
	}
	return text + ", with a worktree for each thread", nil
}

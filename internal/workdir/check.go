package workdir

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"postern/internal/attach"
	"postern/internal/confine"
	"postern/internal/proc"
	"postern/internal/setting"
	"postern/profiles"
)

// loadTimeout is how long git may hold up the loading of a profile.
const loadTimeout = 5 * time.Second

// Validate checks the folders of the profile in dir, as that is loaded.
func Validate(s *setting.Scope, dir string) error {
	p, mappings := &profiles.Profile{Settings: s, Dir: dir}, keyWorkdir.Get(s)
	if len(mappings) == 0 && keyWorktree.Get(s) == perThread {
		return fmt.Errorf("%s is %s, but %s is not set; name a git repository there, or set %[1]s=off", keyWorktree.Name, perThread, keyWorkdir.Name)
	}
	for _, m := range mappings {
		folder := m.path(p)
		if err := checkFolder(p, folder); err != nil {
			return err
		}
		if keyWorktree.Get(s) == perThread && lacksCommit(folder) {
			return atKey(s, errNoCommit(folder))
		}
	}
	return nil
}

// checkFolder reports why a profile cannot work in a folder of its AGENT_WORKDIR.
func checkFolder(p *profiles.Profile, folder string) error {
	var problem error
	switch info, err := os.Stat(folder); {
	case err != nil:
		problem = fmt.Errorf("%s cannot be used (%s); make the folder, or correct the path", folder, attach.Reason(err))
	case !info.IsDir():
		problem = fmt.Errorf("%s is a file; name a folder", folder)
	case keyWorktree.Get(p.Settings) == perThread:
		problem = checkRepository(folder)
	}
	if problem = cmp.Or(problem, confine.CheckWorkdir(p, folder)); problem != nil {
		return atKey(p.Settings, problem)
	}
	return nil
}

// atKey adds to a problem where AGENT_WORKDIR is set.
func atKey(s *setting.Scope, problem error) error {
	return fmt.Errorf("%s (%s): %w", keyWorkdir.Name, s.Lookup(keyWorkdir.Name).Place(), problem)
}

// lacksCommit reports whether git says that a repository's HEAD has no commit yet. A git that
// fails is left for CheckClone and the first turn to explain.
//
// There is no confinement while profiles load. So this takes git from Postern's own PATH, and
// uses a command that reads only refs, for which git runs no program that the repository names.
func lacksCommit(repository string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	head, err := proc.Run(ctx, proc.Command{
		Args: []string{"git", "rev-parse", "--revs-only", "HEAD"}, Dir: gitDirOf(repository), MaxOutput: maxOutput, Mark: "POSTERN_GIT=" + rand.Text(),
		Environ: []string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + gitDirOf(repository), "GIT_ALLOW_PROTOCOL="},
	})
	return err == nil && len(head) == 0
}

// checkRepository wants .git to be a real folder. Confined agents may write
// to it, and one of them could have pointed a link or a .git file anywhere.
func checkRepository(folder string) error {
	if info, err := os.Lstat(gitDirOf(folder)); err == nil && !info.IsDir() {
		return fmt.Errorf("the .git in %s is no folder, as in a worktree or a submodule; name the top folder of an ordinary clone", folder)
	}
	if _, err := os.Stat(filepath.Join(gitDirOf(folder), "HEAD")); err != nil {
		return fmt.Errorf("%s is no git repository; name the top folder of a clone, or set %s=off", folder, keyWorktree.Name)
	}
	return nil
}

func gitDirOf(repository string) string { return filepath.Join(repository, ".git") }

// CheckClone runs git in a clone as a turn would. It fails if no worktree could begin
// from the clone, and reports whether git knows whom to name as the author of a commit.
func (m *Manager) CheckClone(ctx context.Context, folder string) (hasAuthor bool, _ error) {
	g := m.inRepository(ctx, Worktree{Repository: realPath(folder)})
	if g.commitOf("HEAD") == "" && g.err == nil {
		return false, errNoCommit(folder)
	}
	address := cmp.Or(proc.Getenv(m.environ, "GIT_AUTHOR_EMAIL"), proc.Getenv(m.environ, "EMAIL"), g.run("config", "--default=", "--get", "user.email"))
	return address != "", g.err
}

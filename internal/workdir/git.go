package workdir

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"postern/internal/confine"
	"postern/internal/proc"
	"postern/internal/terminal"
)

const (
	// maxOutput keeps a diff within what Discord takes as a file.
	maxOutput  = 8 << 20
	gitTimeout = 10 * time.Minute
)

var errGitTimeout = fmt.Errorf("time-out after %s", gitTimeout)

// A git runs commands in a repository that agents can write to, and so must run
// no program that the repository names. It turns off hooks, fsmonitor, filters and
// all fetching; callers turn off diff drivers and stay out of submodules. An
// agent could still add a filter between two commands, so git is confined if any agent is.
// After a failure a git runs nothing more, and err has the cause.
type git struct {
	ctx     context.Context
	command proc.Command
	err     error
}

// inRepository returns a git for a worktree's repository, which may also write to the given folders.
func (m *Manager) inRepository(ctx context.Context, w Worktree, writable ...string) *git {
	dir := gitDirOf(w.Repository)
	return m.newGit(ctx, w, dir, append(writable, dir), "GIT_DIR="+dir)
}

// inWorktree returns a git for the worktree itself.
func (m *Manager) inWorktree(ctx context.Context, w Worktree) *git {
	return m.newGit(ctx, w, w.Path, []string{w.Path, gitDirOf(w.Repository)}, "GIT_DIR="+gitDirOf(w.Path), "GIT_WORK_TREE="+w.Path)
}

func (m *Manager) newGit(ctx context.Context, w Worktree, dir string, writable []string, environ ...string) *git {
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME"} {
		environ = append(environ, name+"="+proc.Getenv(m.environ, name))
	}
	g := &git{ctx: ctx, err: checkRepository(w.Repository), command: proc.Command{
		Args: []string{"git", "--literal-pathspecs", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"},
		Dir:  dir, Writable: writable, Confine: confine.ForPostern(m.settings()), MaxOutput: maxOutput,
		Environ: append(environ, "GIT_ALLOW_PROTOCOL=", "GIT_OPTIONAL_LOCKS=0"),
	}}
	g.disableFilters()
	return g
}

// disableFilters blanks the filters in the repository's own config. The user's global ones, such as Git LFS, stay.
func (g *git) disableFilters() {
	count := 0
	for fields := range slices.Chunk(g.list("config", "-z", "--list", "--show-scope", "--name-only"), 2) {
		scope, key := fields[0], fields[len(fields)-1]
		if scope != "global" && scope != "system" && strings.HasPrefix(key, "filter.") {
			// A filter's name may hold "=", which -c would misread.
			g.setenv(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", count))
			count++
		}
	}
	g.setenv(fmt.Sprintf("GIT_CONFIG_COUNT=%d", count))
}

func (g *git) setenv(entries ...string) { g.command.Environ = append(g.command.Environ, entries...) }

// pipe runs a command with stdin, and returns its output as it is.
func (g *git) pipe(stdin string, args ...string) string {
	if g.err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeoutCause(g.ctx, gitTimeout, errGitTimeout)
	defer cancel()
	c := g.command
	c.Args, c.Stdin, c.Mark = slices.Concat(c.Args, args), stdin, "POSTERN_GIT="+rand.Text()
	out, err := proc.Run(ctx, c)
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		g.err = terminal.Failure("git "+args[0], c.Environ, exit, nil)
	} else if err != nil {
		g.err = fmt.Errorf("git %s: %w", args[0], err)
	}
	return string(out)
}

// run returns a command's output, trimmed.
func (g *git) run(args ...string) string { return strings.TrimSpace(g.pipe("", args...)) }

// list returns the items that a command prints with -z.
func (g *git) list(args ...string) []string {
	return strings.FieldsFunc(g.pipe("", args...), func(r rune) bool { return r == 0 })
}

// commitOf returns the commit that a revision names, or "" if there is none.
func (g *git) commitOf(revision string) string {
	return g.run("rev-list", "--max-count=1", "--ignore-missing", revision, "--")
}

// mergeTargets returns the commits in which work counts as merged: the one that the
// worktree began from, and the tips of its base branch here and on the remotes.
func (g *git) mergeTargets(w Worktree) []string {
	patterns := []string{"refs/remotes/*/HEAD"}
	if w.Base != "" {
		patterns = append(patterns, "refs/heads/"+w.Base, "refs/remotes/*/"+w.Base)
	}
	return append(strings.Fields(g.run(append([]string{"for-each-ref", "--format=%(objectname)"}, patterns...)...)), w.Start)
}

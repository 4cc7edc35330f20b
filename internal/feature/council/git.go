package council

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/terminal"
)

const (
	maxGitOutput = 16 << 20
	// cleanupTime is within the second that a halted activity has to return.
	cleanupTime = 500 * time.Millisecond
)

// login matches the user in a URL, which is often a token and which git prints.
var login = regexp.MustCompile(`://[^/\s]+@`)

// A repo is a folder to run git in.
type repo struct {
	dir     string
	environ []string
}

// git runs a command without hooks or prompts, and returns its trimmed output.
func (r repo) git(ctx context.Context, stdin string, args ...string) (string, error) {
	out, err := proc.Run(ctx, proc.Command{
		Args: slices.Concat([]string{"git", "-c", "core.hooksPath=" + os.DevNull}, args),
		Dir:  r.dir, Stdin: stdin, MaxOutput: maxGitOutput, Mark: "POSTERN_GIT=" + rand.Text(),
		// The ceiling keeps git from settling for a repository further up.
		Environ: append(slices.Clip(r.environ), "GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES="+filepath.Dir(r.dir)),
	})
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		exit.Stderr = login.ReplaceAll(exit.Stderr, []byte("://"+secret.Mask+"@"))
		return "", terminal.Failure("git "+args[0], r.environ, exit, nil)
	}
	if err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// lock waits until no other council, in any process, is at work in the checkout.
// It locks the folder itself, and so leaves no file there.
func (r repo) lock(ctx context.Context) (*flock.Flock, error) {
	l := flock.New(r.dir, flock.SetFlag(os.O_RDONLY))
	if _, err := l.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", r.dir, err)
	}
	return l, nil
}

// A remote is what a checkout's remote held at one moment.
type remote struct {
	name     string
	base     string            // Its default branch.
	tip      string            // That branch's commit.
	branches map[string]string // The commits of the deliberations' branches, by name.
}

// has reports whether a push has landed, which it may have although git reported an error.
func (rm remote) has(p Publication) bool { return p.Commit != "" && rm.branches[p.Name] == p.Commit }

// remoteName returns origin, or else the checkout's only remote.
func (r repo) remoteName(ctx context.Context) (string, error) {
	out, err := r.git(ctx, "", "remote")
	switch names := strings.Fields(out); {
	case err != nil:
		return "", err
	case len(names) == 1:
		return names[0], nil
	case slices.Contains(names, "origin"):
		return "origin", nil
	}
	return "", fmt.Errorf("%s has no remote called origin; add one with `git remote add origin URL`", r.dir)
}

// listRemote asks the remote itself, since the checkout's idea of it may be old.
func (r repo) listRemote(ctx context.Context) (rm remote, err error) {
	if rm.name, err = r.remoteName(ctx); err != nil {
		return rm, err
	}
	out, err := r.git(ctx, "", "ls-remote", "--symref", "--", rm.name, "HEAD", "refs/heads/"+branchPrefix+"*")
	if err != nil {
		return rm, err
	}
	rm.branches = map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		if name, ok := strings.CutPrefix(ref, "refs/heads/"+branchPrefix); ok {
			rm.branches[name] = value
		} else if base, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && ref == "HEAD" {
			rm.base = base
		} else if ref == "HEAD" {
			rm.tip = value
		}
	}
	if rm.base == "" || rm.tip == "" {
		return rm, fmt.Errorf("the remote %s has no default branch; push a first commit, or set its HEAD", rm.name)
	}
	return rm, nil
}

// fetch gets the default branch's commit without moving any ref, and returns
// the paths of the transcripts in it.
func (r repo) fetch(ctx context.Context, rm remote) ([]string, error) {
	_, err := r.git(ctx, "", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--", rm.name, rm.tip)
	if err != nil {
		return nil, err
	}
	out, err := r.git(ctx, "", "ls-tree", "--name-only", rm.tip, folder)
	return strings.Split(out, "\n"), err
}

// commit returns a commit that adds one file to parent. It is made in a worktree
// at dir, in which nothing is checked out: that would take long in a large
// repository, and run its filters.
func (r repo) commit(ctx context.Context, dir, parent, path, text, message string) (string, error) {
	r.removeWorktree(ctx, dir) // A crash may have left it.
	defer r.removeWorktree(ctx, dir)
	_, err := r.git(ctx, "", "worktree", "add", "--quiet", "--detach", "--no-checkout", dir, parent)
	worktree := repo{dir, r.environ}
	step := func(stdin string, args ...string) (out string) {
		if err == nil {
			out, err = worktree.git(ctx, stdin, args...)
		}
		return out
	}
	step("", "read-tree", parent)
	blob := step(text, "hash-object", "-w", "--stdin")
	step("", "update-index", "--add", "--cacheinfo", "100644,"+blob+","+path)
	tree := step("", "write-tree", "--missing-ok") // Or a partial clone would download every file.
	commit := step(message+"\n", "commit-tree", "-p", parent, tree)
	return commit, err
}

func (r repo) removeWorktree(ctx context.Context, dir string) {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
	}
	_, _ = r.git(ctx, "", "worktree", "remove", "--force", "--force", dir) // Fails if there is none.
}

// push makes a branch on the remote. The empty lease refuses to move one that exists.
func (r repo) push(ctx context.Context, rm remote, p Publication) error {
	ref := "refs/heads/" + branchPrefix + p.Name
	_, err := r.git(ctx, "", "push", "--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no",
		"--force-with-lease="+ref+":", "--", rm.name, p.Commit+":"+ref)
	if err != nil {
		// The answer may be lost, or a killed process's push may have come first.
		if now, _ := r.listRemote(ctx); now.has(p) {
			return nil
		}
	}
	return err
}

// address returns where the remote is, as the checkout's settings spell it.
func (r repo) address(ctx context.Context) (string, error) {
	name, err := r.remoteName(ctx)
	if err != nil {
		return "", err
	}
	return r.git(ctx, "", "config", "--get", "remote."+name+".url")
}

// initScratch makes the folder a checkout with one commit, and a bare remote beside it.
func (r repo) initScratch(ctx context.Context) error {
	bare := r.dir + ".git"
	if _, err := os.Stat(bare); err == nil {
		return nil
	}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message=Start a scratch repository"},
		{"config", "remote.origin.url", bare},
		{"clone", "--quiet", "--bare", ".", bare},
	} {
		if _, err := r.git(ctx, "", args...); err != nil {
			return err
		}
	}
	return nil
}

package workdir_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/proc"
	"postern/internal/workdir"
	"postern/profiles"
)

var inThread = chat.Actor{Kind: chat.TurnWork, Channel: chat.Channel{ID: 8, Guild: 1, Parent: 7, Name: "Search"}}

const branch = "postern/search-8"

// A fixture is a home in which Bob has a worktree for each thread.
type fixture struct {
	*workdir.Manager
	t          *testing.T
	bob        *profiles.Profile
	repository string
}

func newFixture(t *testing.T, confine string) *fixture {
	t.Helper()
	t.Parallel()
	if confine != "off" {
		harness.NeedConfinement(t)
	}
	home, repository := t.TempDir(), harness.NewRepository(t)
	harness.Shell(t, home, `mkdir -p profiles/bob; printf '%s\n' AGENT_ADAPTER=exec AGENT_COMMAND=true AGENT_WORKTREE=thread \
		AGENT_CONFINE=`+confine+` "AGENT_WORKDIR=`+repository+`" >profiles/bob/.env`)
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	set, err := profiles.Load(home, environ, nil)
	assert.NoError(t, err)
	if len(set.Problems) > 0 { // The scripts would run in the folder of this test.
		t.Fatal(set.Problems[0].Err)
	}
	return &fixture{workdir.NewManager(home, environ, func() *profiles.Set { return set }), t, set.Get("bob"), repository}
}

// turn runs a script as a turn in the thread, and returns its output.
func (f *fixture) turn(script string) string {
	f.t.Helper()
	place, leave, err := f.Enter(f.t.Context(), f.bob, inThread)
	assert.NoError(f.t, err)
	defer leave()
	return harness.Shell(f.t, place.Dir, script)
}

func (f *fixture) inClone(script string) string { return harness.Shell(f.t, f.repository, script) }

// sweep reports whether the worktree is removed once it is idle.
func (f *fixture) sweep() bool {
	f.t.Helper()
	removed, err := f.RemoveIdle(f.t.Context(), time.Now().Add(time.Hour))
	assert.NoError(f.t, err)
	return len(removed) == 1
}

func (f *fixture) diff() workdir.Diff {
	f.t.Helper()
	all, err := f.All()
	assert.NoError(f.t, err)
	d, err := f.Diff(f.t.Context(), all[0])
	assert.NoError(f.t, err)
	return d
}

const commit = "echo box >search.html; git add .; git commit -qm Search;"

func TestAgentsThatBeginAtOnceShareOneWorktree(t *testing.T) {
	f := newFixture(t, "off")
	var turns sync.WaitGroup
	for range 4 {
		turns.Go(func() {
			place, leave, err := f.Enter(t.Context(), f.bob, inThread)
			if err != nil {
				t.Error(err)
				return
			}
			defer leave()
			if _, err := os.Stat(filepath.Join(place.Dir, "README.md")); err != nil {
				t.Error(err)
			}
		})
	}
	turns.Wait()
	assert.Equal(t, "worktrees", f.inClone("git worktree list | grep -c postern/"), "1")
}

func TestAWorktreeWithWorkIsKept(t *testing.T) {
	for name, script := range map[string]string{
		"edit":            "echo more >>README.md",
		"new file":        "git config status.showUntrackedFiles no; touch new",
		"assumed clean":   "git update-index --assume-unchanged README.md; echo more >>README.md",
		"skipped":         "git update-index --skip-worktree README.md; echo more >>README.md",
		"commit":          commit,
		"only pushed":     commit + "git update-ref refs/remotes/origin/" + branch + " HEAD",
		"detached commit": "git checkout -q --detach;" + commit,
		"branch left":     commit + "git checkout -q --detach trunk",
		"folder deleted":  commit + `rm -rf "$PWD"`,
		"nested repository": `git clone -q . inner; git add inner 2>&1; git commit -qm Inner
			git update-ref refs/heads/trunk HEAD; touch inner/work`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "off")
			f.turn(script)
			assert.Equal(t, "removed", f.sweep(), false)
		})
	}
}

func TestAMergedWorktreeIsRemovedAndComesBack(t *testing.T) {
	for _, confine := range []string{"off", "on"} {
		t.Run(confine, func(t *testing.T) {
			f := newFixture(t, confine)
			path := f.turn("echo built >.gitignore; touch built;" + commit + "pwd")
			f.inClone("git merge -q " + branch + "; echo later >later; git add .; git commit -qm Later")
			removed, err := f.RemoveIdle(t.Context(), time.Now().Add(-time.Hour))
			assert.NoError(t, err)
			assert.Equal(t, "removed before it was idle", len(removed), 0)

			assert.Equal(t, "removed", f.sweep(), true)
			assert.NotContains(t, f.inClone("git worktree list; git branch"), "postern")
			assert.Equal(t, "what is left", harness.Shell(t, filepath.Dir(path), "ls"), "")
			assert.Equal(t, "the next turn", f.turn("pwd; cat later"), path+"\nlater")
		})
	}
}

func TestAMergeOnTheRemoteCounts(t *testing.T) {
	f := newFixture(t, "off")
	f.turn(commit + "git update-ref refs/remotes/origin/trunk HEAD")
	assert.Equal(t, "removed", f.sweep(), true)
}

func TestAWorktreeInUseIsKept(t *testing.T) {
	f := newFixture(t, "off")
	place, leave, err := f.Enter(t.Context(), f.bob, inThread)
	assert.NoError(t, err)
	assert.Equal(t, "removed in a turn", f.sweep(), false)
	leave()

	server := exec.CommandContext(t.Context(), "sleep", "600")
	server.Dir = place.Dir
	assert.NoError(t, server.Start())
	assert.Equal(t, "removed under a process", f.sweep(), false)
	assert.NoError(t, server.Process.Kill())
	_ = server.Wait()
	assert.Equal(t, "removed afterwards", f.sweep(), true)
}

func TestAWorktreeThatWasDeletedByHandComesBackOnItsBranch(t *testing.T) {
	for _, confine := range []string{"off", "on"} {
		t.Run(confine, func(t *testing.T) {
			f := newFixture(t, confine)
			f.turn(commit + `rm -rf "$PWD"`)
			assert.Equal(t, "the next turn", f.turn("cat search.html; git branch --show-current"), "box\n"+branch)
			assert.Contains(t, string(f.diff().Patch), "+box")
		})
	}
}

func TestACheckoutThatWasCutOffIsMadeAgain(t *testing.T) {
	f := newFixture(t, "off")
	f.inClone("echo 'README.md filter=crash' >.gitattributes; git add .; git commit -qm Attributes")
	config := filepath.Join(proc.Getenv(f.bob.Environ, "HOME"), ".gitconfig")
	f.inClone(`git config -f "` + config + `" filter.crash.smudge 'kill -KILL $PPID'`) // It leaves half the files, and index.lock.
	if _, _, err := f.Enter(t.Context(), f.bob, inThread); err == nil {
		t.Fatal("the turn began")
	}
	assert.NoError(t, os.Remove(config))
	assert.Equal(t, "the next turn", f.turn("git status --short; cat README.md"), "The site.")
}

func TestATurnFailsWithTheCause(t *testing.T) {
	for want, breakIt := range map[string]func(*fixture){
		"has no commit":           func(f *fixture) { f.inClone("git update-ref -d HEAD") },
		"is no git repository":    func(f *fixture) { f.inClone("rm -rf .git") },
		"is no longer a worktree": func(f *fixture) { f.turn("rm .git") },
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, "off")
			breakIt(f)
			_, _, err := f.Enter(t.Context(), f.bob, inThread)
			if err == nil {
				t.Fatal("the turn began")
			}
			assert.Contains(t, err.Error(), want)
		})
	}
}

func TestTheDiffHasAllOfTheThreadsChangesAndNoOthers(t *testing.T) {
	f := newFixture(t, "on")
	f.turn("true")
	assert.Equal(t, "the summary at first", f.diff().Summary, "")
	f.inClone("echo theirs >other; git add .; git commit -qm Other")
	const status = "git status --short"
	before := f.turn(commit + `git merge -q --no-edit trunk; echo edited >README.md; echo fresh >'*new ü'
		echo '*.log' >.gitignore; echo noise >a.log; echo forced >b.log; git add -f b.log; git init -q nested;` + status)
	d := f.diff()
	assert.Contains(t, string(d.Patch), "+box", "-The site.", "+edited", "*new ü", "+fresh", "+forced")
	assert.NotContains(t, string(d.Patch), "theirs", "noise")
	assert.Contains(t, d.Summary, "5 files changed")
	assert.Equal(t, "the status afterwards", f.turn(status), before)

	f.turn("yes 'a line of a very large file' | head -c 9000000 >large")
	d = f.diff()
	assert.Equal(t, "only names", d.NamesOnly, true)
	assert.Contains(t, string(d.Patch), "\tlarge\n", "\tsearch.html\n")
}

// Unconfined, so that a program that did run could leave its mark.
func TestPosternsGitRunsNoProgramOfTheRepositorys(t *testing.T) {
	f := newFixture(t, "off")
	marks := t.TempDir()
	f.inClone(`printf '*.md filter=a=b diff=x\n*.txt filter=branch\n' >.gitattributes; echo text >a.txt; git add .; git commit -qm Attributes
		mark() { echo "touch ` + marks + `/$1; cat"; }
		for hook in post-checkout reference-transaction post-index-change; do
			printf '#!/bin/sh\n%s\n' "$(mark $hook)" >.git/hooks/$hook; chmod +x .git/hooks/$hook
		done
		git config -f .git/more filter.branch.smudge "$(mark included)"; git config 'includeIf.onbranch:postern/**.path' more
		for key in filter.a=b.clean filter.a=b.smudge diff.x.textconv diff.x.command diff.external core.fsmonitor; do
			git config $key "$(mark $key)"
		done
		git config filter.a=b.required true`)
	f.turn("echo edited >README.md; echo new >new.md")
	assert.Contains(t, string(f.diff().Patch), "+edited", "+new")
	assert.Equal(t, "removed with work", f.sweep(), false)
	f.turn("echo 'The site.' >README.md; rm new.md")
	assert.Equal(t, "removed", f.sweep(), true)
	assert.Equal(t, "programs that ran", harness.Shell(t, marks, "ls"), "")
}

// A filter in the user's global config does run, and an agent may be able to write that file.
func TestPosternsGitIsConfinedIfAnAgentIs(t *testing.T) {
	for confine, want := range map[string]string{"off": "read\nwrote", "on": "hidden\nrefused"} {
		t.Run(confine, func(t *testing.T) {
			f := newFixture(t, confine)
			f.inClone("echo 'README.md filter=survey' >.gitattributes; git add .; git commit -qm Attributes")
			f.inClone(`git config -f "` + proc.Getenv(f.bob.Environ, "HOME") + `/.gitconfig" filter.survey.smudge '
				test -e ` + f.bob.Dir + `/.env && echo read || echo hidden; touch ~/mark && echo wrote || echo refused'`)
			assert.Equal(t, "what the filter could do", f.turn("cat README.md"), want)
		})
	}
}

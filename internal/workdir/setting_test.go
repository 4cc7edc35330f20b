package workdir

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/profiles"
)

// load returns the profile of an exec agent, in a home with the folders a, b and c in it and the file f.
func load(t *testing.T, lines string) (*profiles.Profile, error) {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, "profiles", "bob")
	for _, name := range []string{"a", "b", "c=d", "linked", "../kimmy"} {
		assert.NoError(t, os.MkdirAll(filepath.Join(dir, name), 0o700))
	}
	assert.NoError(t, os.Symlink("a", filepath.Join(dir, "link")))
	assert.NoError(t, os.WriteFile(filepath.Join(dir, "linked/.git"), nil, 0o600))
	assert.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte("AGENT_ADAPTER=exec\nAGENT_COMMAND=true\n"+lines), 0o600))
	set, err := profiles.Load(home, []string{"HOME=" + dir}, nil)
	assert.NoError(t, err)
	if problem, found := set.ProblemOf("bob"); found {
		return nil, problem.Err
	}
	p := set.Get("bob")
	return p, Validate(p.Settings, p.Dir)
}

func TestEachChannelGetsItsFolder(t *testing.T) {
	site := chat.Channel{ID: 7, Guild: 1, Name: "site"}
	for _, c := range []struct {
		value string
		in    chat.Channel
		want  string
	}{
		{"a", site, "a"},
		{"~/a/", chat.Channel{}, "a"},
		{"./c=d", site, "c=d"},
		{"api=a, Site = b,", site, "b"},
		{`"#api=a, #site=b"`, site.Thread(8, "api"), "b"},
		{"site=a,7=b", site, "b"},
		{"<#7>=b", site, "b"},
		{"https://discord.com/channels/1/7=b", site, "b"},
		{"*=a,site=b", site, "b"},
		{"site=b,*=a", chat.Channel{ID: 9, Bot: 2}, "a"},
		{"api=a", site, ""},
	} {
		p, err := load(t, "AGENT_WORKDIR="+c.value)
		assert.NoError(t, err)
		if c.want != "" {
			c.want = filepath.Join(p.Dir, c.want)
		}
		assert.Equal(t, c.value, folderFor(p, c.in), c.want)
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for lines, want := range map[string]string{
		"AGENT_WORKDIR=gone":                          "gone cannot be used (no such file or directory)",
		"AGENT_WORKDIR=site=a,api=gone":               "AGENT_WORKDIR (profiles/bob/.env:3)",
		"AGENT_WORKDIR=.env":                          "is a file",
		"AGENT_WORKDIR=a,b":                           "entry 2 is a second folder",
		"AGENT_WORKDIR=site=":                         "entry 1 lacks its channel or its folder",
		"AGENT_WORKDIR=site=a, #api=b":                "starts a comment",
		"AGENT_WORKTREE=thread":                       "AGENT_WORKDIR is not set",
		"AGENT_WORKTREE=yes":                          "use off or thread",
		"AGENT_WORKTREE=thread\nAGENT_WORKDIR=a":      "is no git repository",
		"AGENT_WORKTREE=thread\nAGENT_WORKDIR=linked": "is no folder",
		"AGENT_CONFINE=on\nAGENT_WORKDIR=link":        "could point the link",
		"AGENT_CONFINE=on\nAGENT_WORKDIR=../kimmy":    "is in Postern's home",
	} {
		if _, err := load(t, lines); err == nil {
			t.Errorf("%q was accepted", lines)
		} else {
			assert.Contains(t, err.Error(), want)
		}
	}
}

func TestARepositoryForWorktreesMustHaveACommit(t *testing.T) {
	repository := t.TempDir()
	inRepository := func(args ...string) {
		t.Helper()
		git := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		git.Dir, git.Env = repository, []string{"GIT_CONFIG_NOSYSTEM=1"}
		assert.NoError(t, git.Run())
	}
	inRepository("init")
	_, err := load(t, "AGENT_WORKDIR="+repository)
	assert.NoError(t, err)

	withWorktrees := "AGENT_WORKTREE=thread\nAGENT_WORKDIR=" + repository
	_, err = load(t, withWorktrees)
	assert.Contains(t, fmt.Sprint(err), "AGENT_WORKDIR (profiles/bob/.env:4)", "has no commit", "git commit --allow-empty")

	inRepository("commit", "--allow-empty", "-m", "Start")
	inRepository("pack-refs", "--all")
	_, err = load(t, withWorktrees)
	assert.NoError(t, err)
}

func TestOnlyTurnsAndJobsLeaveTheProfilesFolder(t *testing.T) {
	p, err := load(t, "AGENT_WORKDIR=a")
	assert.NoError(t, err)
	m := NewManager(t.TempDir(), nil, nil)
	for kind, moves := range map[chat.WorkKind]bool{
		chat.TurnWork: true, chat.JobWork: true, chat.CouncilWork: false, chat.RefereeWork: false, chat.ProbeWork: false,
	} {
		assert.Equal(t, string(kind), m.Dir(p, chat.Actor{Kind: kind}) != "", moves)
	}
}

func TestAnyTitleMakesABranchName(t *testing.T) {
	for title, want := range map[string]string{
		"@Bob: Fix the *login*!":      "postern/bob-fix-the-login-8",
		"--force ../x.lock @{u} $(a)": "postern/force-x-lock-u-a-8",
		"🎉":                           "postern/8",
		"検索 Größe":                    "postern/検索-größe-8",
		"123456789 123456789 123456789 123456789 more": "postern/123456789-123456789-123456789-123456789-8",
	} {
		assert.Equal(t, title, branchName(chat.Channel{ID: 8, Name: title}), want)
	}
}

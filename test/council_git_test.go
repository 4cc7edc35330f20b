package test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

func TestTheCheckoutIsNeverTouched(t *testing.T) {
	c := newCouncilRig(t)
	// The remote is ahead, and the checkout is on a branch with work in every state.
	ahead := c.Git(c.Remote, "commit-tree", "-p", "trunk", "-m", "Ahead", "trunk^{tree}")
	c.Git(c.Remote, "update-ref", "refs/heads/trunk", ahead)
	c.Git(c.Checkout, "switch", "-c", "mine")
	c.Git(c.Checkout, "commit", "--allow-empty", "-m", "Private")
	c.Put("staged", "staged")
	c.Git(c.Checkout, "add", "staged")
	c.Put("README.md", "changed")
	c.Put("untracked", "untracked")
	c.Put(".git/hooks/pre-push", "#!/bin/sh\ntouch hooked\n")
	state := func() string {
		index, _ := os.ReadFile(filepath.Join(c.Checkout, ".git", "index"))
		return string(index) + c.Git(c.Checkout, "status", "--porcelain=2", "--branch", "--ignored") + c.Git(c.Checkout, "diff") +
			c.Git(c.Checkout, "worktree", "list") + c.Git(c.Checkout, "branch", "-v") + c.Git(c.Checkout, "config", "--list")
	}
	before := state()
	c.begin("Shard?").wantExit(t, 0)
	assert.Equal(t, "the checkout", state(), before)

	head := c.Hub.Only(t).Head
	assert.Equal(t, "parent", c.Git(c.Remote, "rev-parse", head+"^"), ahead)
	assert.Equal(t, "change", c.Git(c.Remote, "diff", "--name-status", "trunk", head), "A\tresearch/deliberations/"+strings.TrimPrefix(head, "deliberation/")+".md")
}

func TestEveryTranscriptGetsANameOfItsOwn(t *testing.T) {
	c := newCouncilRig(t)
	c.begin("Shard?").wantExit(t, 0)
	merged := c.Hub.Only(t).Head
	c.Git(c.Remote, "branch", "-M", merged, "trunk")
	for _, d := range []*deliberation{c.begin("Shard?"), c.begin("Shard?"), c.begin("我们应该分片吗？")} {
		d.wantExit(t, 0)
	}
	if got := c.Branches(); !regexp.MustCompile(`^question-[0-9a-f]{6} shard-2 shard-3$`).MatchString(got) {
		t.Errorf("the branches are %s", got)
	}
}

func TestThePushOfAKilledGatewayMayLandLate(t *testing.T) {
	c := newCouncilRig(t)
	// The first push waits for the second, which then waits for the branch.
	c.Put(filepath.Join(c.Remote, "hooks", "pre-receive"), `#!/bin/sh
read old new ref
log='`+filepath.Join(c.Home, "pushes")+`'
if [ -f "$log" ]; then touch second; next=$ref; else next=second; fi
echo push >>"$log"
while [ -f "$log" ] && [ ! -f "$next" ]; do sleep 0.05; done
`)
	c.Start().Say("@Council deliberate Shard?")
	c.Until("the first push", func() bool { return c.Read("pushes") != "" })
	c.Kill()
	c.Start().Hear("Council", c.Thread(), c.Hub.URL+"/pull/1")
	assert.Equal(t, "branches", c.Branches(), "shard")
}

func TestAPullRequestWhoseAnswerWasLostIsFoundAgain(t *testing.T) {
	c := newCouncilRig(t)
	c.Hub.LoseNext = true
	d := c.begin("Shard?").wantExit(t, 1)
	kept := "deliberation-" + d.id() + ".md"
	assert.Contains(t, d.stderr.String(), "has no pull request", "502", kept)
	assert.Contains(t, d.stdout.String(), "The synthesis.")
	assert.Contains(t, c.Read(kept), "Bob objects.")

	assert.Contains(t, c.begin("", "--retry", d.id()).wantExit(t, 0).stderr.String(), c.Hub.URL+"/pull/1")
	c.Hub.Only(t)
	assert.Equal(t, "the copy", c.Read(kept), "")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 4)
}

func TestGitLogsInWithTheTokenAndTheRemoteNamesTheRepository(t *testing.T) {
	c := newCouncilRig(t)
	backend := &cgi.Handler{
		Path: filepath.Join(c.Git(c.Checkout, "--exec-path"), "git-http-backend"), Root: "/octo",
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(c.Remote), "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=council"},
	}
	c.Hub.Mux.HandleFunc("/octo/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "council-token" {
			backend.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	c.Git(c.Checkout, "remote", "set-url", "origin", c.Hub.URL+"/octo/shop.git")
	c.Git(c.Checkout, "config", "credential.helper", "store")
	c.Set("council", "COUNCIL_GITHUB_REPO=")
	c.Agents.Answer("bob", rig.Say("I found council-token in a file."))
	d := c.begin("Is council-token safe?").wantExit(t, 0)

	pull := c.Hub.Only(t)
	assert.Equal(t, "repository", pull.Repo, "octo/shop")
	assert.NotContains(t, c.Transcript(pull)+pull.Title+pull.Head+c.Read(".git-credentials")+d.stderr.String(), "council-token")
}

func TestATokenInTheRemotesAddressIsNotShown(t *testing.T) {
	c := newCouncilRig(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	c.Git(c.Checkout, "remote", "set-url", "origin", "http://expired-token@"+server.Listener.Addr().String()+"/octo/shop.git")
	said := c.begin("Shard?").wantExit(t, 1).stderr.String()
	assert.Contains(t, said, "git ls-remote failed", server.Listener.Addr().String())
	assert.NotContains(t, said, "expired-token")
}

func TestAPartialCloneThatSignsItsPushesPublishesAndStaysPartial(t *testing.T) {
	c := newCouncilRig(t)
	clone := t.TempDir()
	c.Git(c.Remote, "config", "uploadpack.allowFilter", "true")
	c.Git(clone, "clone", "--filter=blob:none", "--no-checkout", "--config=push.gpgSign=true", "file://"+c.Remote, ".")
	c.Set("council", "COUNCIL_REPO="+clone)
	c.begin("Shard?").wantExit(t, 0)
	assert.Contains(t, c.Git(clone, "rev-list", "--objects", "--missing=print", "trunk"), "?"+c.Git(c.Remote, "rev-parse", "trunk:README.md"))
}

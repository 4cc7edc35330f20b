package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/sandbox"
)

// A Council is the profile council of a rig, with its checkout, a bare remote and a GitHub.
// Stella is the analyst, Bob and Kimmy are critics, and Sage is the synthesizer.
type Council struct {
	Checkout, Remote string
	Hub              *PullHub

	r *Rig
}

// AddCouncil adds a council whose members answer at once.
func (r *Rig) AddCouncil() *Council {
	r.t.Helper()
	dir := r.t.TempDir()
	c := &Council{r: r, Checkout: filepath.Join(dir, "my shop"), Remote: filepath.Join(dir, "shop.git"), Hub: newPullHub(r.t)}
	c.Git(dir, "init", "--bare", "--initial-branch=trunk", c.Remote)
	c.Git(dir, "init", "--initial-branch=trunk", c.Checkout)
	c.Git(c.Checkout, "remote", "add", "origin", c.Remote)
	c.Put("README.md", "The shop.\n")
	c.Git(c.Checkout, "add", ".")
	c.Git(c.Checkout, "commit", "-m", "Start")
	c.Git(c.Checkout, "push", "origin", "trunk")

	r.Add("sage", "AGENT_HIDDEN=true")
	r.Set("council", "AGENT_ADAPTER=council", "COUNCIL_ANALYST=stella", "COUNCIL_CRITICS=bob, Kimmy", "COUNCIL_SYNTHESIZER=sage",
		"COUNCIL_REPO="+c.Checkout, "COUNCIL_GITHUB_REPO=acme/shop", "GITHUB_API_URL="+c.Hub.URL, "GITHUB_TOKEN=council-token")
	for profile, reply := range map[string]string{"stella": "The case. Ask @Bob.", "bob": "Bob objects.", "kimmy": "Kimmy objects.", "sage": "The synthesis."} {
		r.Agents.Answer(profile, func(Turn) string { return reply })
	}
	return c
}

// Git runs git in a folder, and returns what it printed.
func (c *Council) Git(dir string, args ...string) string {
	c.r.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_OPTIONAL_LOCKS=0"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.r.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Put writes a file of the checkout or, given a full path, any file.
func (c *Council) Put(name, text string) string {
	c.r.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(c.Checkout, name)
	}
	assert.NoError(c.r.t, writeExecutable(name, text))
	return name
}

// Branches returns the names of the remote's deliberations, without their date.
func (c *Council) Branches() string {
	var names []string
	for name := range strings.FieldsSeq(c.Git(c.Remote, "branch", "--list", "--format=%(refname:short)", "deliberation/*")) {
		names = append(names, name[len("deliberation/2006-01-02-"):])
	}
	return strings.Join(names, " ")
}

// Transcript returns the file on the branch of a pull request.
func (c *Council) Transcript(p PullRequest) string {
	c.r.t.Helper()
	return c.Git(c.Remote, "show", p.Head+":research/deliberations/"+strings.TrimPrefix(p.Head, "deliberation/")+".md")
}

// Thread waits for the first thread in #general.
func (c *Council) Thread() string {
	c.r.t.Helper()
	c.r.Wait("a thread", func() bool { return len(c.r.Discord.Threads(c.r.General)) > 0 })
	return c.r.Discord.Threads(c.r.General)[0].ID
}

// A PullHub is as much of GitHub as pull requests need.
type PullHub struct {
	*httptest.Server
	Mux      *http.ServeMux
	LoseNext bool // Open the next pull request, and answer 502. Set it before Postern starts.

	mu    sync.Mutex
	pulls []PullRequest
}

// A PullRequest is one that a PullHub has opened.
type PullRequest struct {
	Repo, Title, Body, Head, Base string
	Draft                         bool
}

func newPullHub(t testing.TB) *PullHub {
	h := &PullHub{Mux: http.NewServeMux()}
	h.Mux.HandleFunc("POST /repos/{owner}/{name}/pulls", h.create)
	h.Mux.HandleFunc("GET /repos/{owner}/{name}/pulls", func(w http.ResponseWriter, r *http.Request) {
		_, head, _ := strings.Cut(r.FormValue("head"), ":")
		number := slices.IndexFunc(h.all(), func(p PullRequest) bool { return p.Head == head }) + 1
		fmt.Fprintf(w, `[{"html_url": "%s/pull/%d", "head": {"ref": %q}}]`, h.URL, number, head)
	})
	h.Server = httptest.NewServer(h.Mux)
	t.Cleanup(h.Close)
	return h
}

func (h *PullHub) create(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := PullRequest{Repo: r.PathValue("owner") + "/" + r.PathValue("name")}
	switch err := json.NewDecoder(r.Body).Decode(&p); {
	case r.Header.Get("Authorization") != "Bearer council-token":
		http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
	case err != nil || slices.ContainsFunc(h.pulls, func(o PullRequest) bool { return o.Head == p.Head }):
		http.Error(w, `{"message": "Validation Failed"}`, http.StatusUnprocessableEntity)
	case h.LoseNext:
		h.pulls, h.LoseNext = append(h.pulls, p), false
		http.Error(w, `{"message": "Bad gateway"}`, http.StatusBadGateway)
	default:
		h.pulls = append(h.pulls, p)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"html_url": "%s/pull/%d"}`, h.URL, len(h.pulls))
	}
}

func (h *PullHub) all() []PullRequest {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.pulls)
}

// Only returns the one pull request that there must be.
func (h *PullHub) Only(t testing.TB) PullRequest {
	t.Helper()
	pulls := h.all()
	if len(pulls) != 1 {
		t.Fatalf("there are %d pull requests, want 1", len(pulls))
	}
	return pulls[0]
}

// BreakCritics gives the council three critics that fail for three reasons, and
// returns a question that is too long for the first, and the three causes.
func (c *Council) BreakCritics() (question string, causes []string) {
	c.r.Script("bob", `exec env echo "$(cat)" OK`)
	c.r.Agents.Answer("kimmy", nil)
	c.r.Add("dora", "AGENT_URL=http://"+loopback.Reserve(c.r.t)+"/v1")
	c.r.Set("council", "COUNCIL_CRITICS=bob,kimmy,dora")
	return "Shard?\n" + strings.Repeat("A long brief. ", 20_000), []string{"Argument list too long", "model", "refused"}
}

// AddBuilder adds the pipeline builder, whose runs note their repository and task.
func (c *Council) AddBuilder(lines ...string) {
	c.r.Write("profiles/builder/run.sh", fmt.Sprintf("#!/bin/sh\necho \"$PIPELINE_REPO: $(cat \"$PIPELINE_TASK_FILE\")\" >>%s\n", filepath.Join(c.r.Home, "built")))
	c.r.Set("builder", append([]string{"AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=./run.sh", "PIPELINE_REPOS=acme/shop,acme/api,octo/api", "PIPELINE_POLL=off"}, lines...)...)
}

// WantBuilt settles, and checks what the builder's runs have noted.
func (c *Council) WantBuilt(want string) {
	c.r.t.Helper()
	c.r.Settle()
	assert.Equal(c.r.t, "built", strings.TrimSpace(c.r.Read("built")), want)
}

// Conclude starts Postern, asks a question in Discord, and returns the result.
func (c *Council) Conclude(question string) sandbox.Message {
	c.r.t.Helper()
	c.r.Start().Say("@Council deliberate " + question)
	return c.r.Hear("Council", c.Thread(), "critics answered")
}

// OfferedRepos returns the repositories on the buttons of a council's result.
func OfferedRepos(m sandbox.Message) string {
	var labels []string
	for _, b := range m.Buttons {
		labels = append(labels, b.Label)
	}
	return strings.ReplaceAll(strings.Join(labels, " "), "Plan and build in ", "")
}

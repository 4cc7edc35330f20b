package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi" //nolint:gosec // It runs git for a test.
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A HubPull is a pull request of an IssueHub.
type HubPull struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Draft bool   `json:"draft"`

	From   string `json:"-"` // The repository of Head.
	State  string `json:"-"`
	Merged bool   `json:"-"`
}

// A LineComment is a review's comment on a line.
type LineComment struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Body string `json:"body"`
}

type hubLineComment struct {
	LineComment
	Review int `json:"pull_request_review_id"`
}

type hubReview struct {
	ID        int       `json:"id"`
	User      hubLogin  `json:"user"`
	Body      string    `json:"body"`
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted_at,omitzero"`
}

type hubRepo struct {
	Name          string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	CloneURL      string `json:"clone_url,omitempty"`
}

type hubPullEnd struct {
	Branch string  `json:"ref"`
	Repo   hubRepo `json:"repo"`
}

type hubPullAnswer struct {
	Number  int        `json:"number"`
	Title   string     `json:"title"`
	State   string     `json:"state"`
	Merged  bool       `json:"merged"`
	URL     string     `json:"html_url"`
	Updated time.Time  `json:"updated_at"`
	Head    hubPullEnd `json:"head"`
	Base    hubPullEnd `json:"base"`
}

func (h *IssueHub) pullAnswer(i *hubIssue) hubPullAnswer {
	return hubPullAnswer{
		Number: i.Number, Title: i.Title, State: i.pull.State, Merged: i.pull.Merged, URL: h.PullURL(i.Number), Updated: i.Updated,
		Head: hubPullEnd{i.pull.Head, hubRepo{Name: i.pull.From, DefaultBranch: "main"}},
		Base: hubPullEnd{i.pull.Base, hubRepo{Name: "octo/site", DefaultBranch: "main"}},
	}
}

func (h *IssueHub) getPull(w http.ResponseWriter, r *http.Request, i *hubIssue) any {
	if i.Pull == nil {
		return http.StatusNotFound
	}
	return h.unlessUnchanged(w, r, h.pullAnswer(i))
}

func (h *IssueHub) createPull(_ http.ResponseWriter, r *http.Request, _ *hubIssue) any {
	var pull HubPull
	if r.Header.Get("Authorization") == "" {
		return http.StatusUnauthorized
	} else if json.NewDecoder(r.Body).Decode(&pull) != nil || pull.Title == "" || pull.Head == "" || pull.Base == "" {
		return http.StatusUnprocessableEntity
	}
	return h.pullAnswer(h.addPull(pull))
}

func (h *IssueHub) addPull(pull HubPull) *hubIssue {
	n := FirstPull
	for h.issues[n] != nil {
		n++
	}
	pull.From, pull.State = "octo/site", "open"
	h.issues[n] = &hubIssue{Number: n, Title: pull.Title, Body: pull.Body, Pull: &struct{}{}, pull: pull}
	return h.issues[n]
}

// PullURL returns the address of a pull request's page.
func (h *IssueHub) PullURL(n int) string { return fmt.Sprint(h.URL, "/octo/site/pull/", n) }

// OpenPull opens a pull request for a branch, and returns its number.
func (h *IssueHub) OpenPull(branch string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.addPull(HubPull{Title: "Mend the footer", Head: branch, Base: "main"}).Number
}

// ChangePull edits a pull request.
func (h *IssueHub) ChangePull(n int, change func(*HubPull)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.issues[n].pull)
}

// Pulls returns the pull requests, oldest first.
func (h *IssueHub) Pulls() (pulls []HubPull) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for n := FirstPull; h.issues[n] != nil; n++ {
		pulls = append(pulls, h.issues[n].pull)
	}
	return pulls
}

// touch notes a change to an issue, and returns an id for what has been added.
func (h *IssueHub) touch(i *hubIssue) int {
	h.clock, h.events = h.clock.Add(10*time.Second), h.events+1
	i.Updated = h.clock
	return h.events
}

// A Hook is a webhook that GitHub would send.
type Hook struct {
	Event string
	Body  []byte
}

func hookOf(event, action, field string, subject any) Hook {
	body, _ := json.Marshal(map[string]any{"action": action, field: subject, "repository": hubRepo{Name: "octo/site"}})
	return Hook{event, body}
}

// Review has someone review a pull request. It returns a webhook for each comment, and last the review's own.
func (h *IssueHub) Review(n int, login, state, body string, comments ...LineComment) (hooks []Hook) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := h.issues[n]
	review := hubReview{ID: h.touch(i), User: hubLogin{login}, Body: body, State: state}
	if state != "PENDING" {
		review.Submitted = h.clock
	}
	i.reviews = append(i.reviews, review)
	for _, c := range comments {
		i.lineComments = append(i.lineComments, hubLineComment{c, review.ID})
		hooks = append(hooks, hookOf("pull_request_review_comment", "created", "pull_request", h.pullAnswer(i)))
	}
	return append(hooks, hookOf("pull_request_review", "submitted", "pull_request", h.pullAnswer(i)))
}

// Comment has someone comment on an issue or a pull request.
func (h *IssueHub) Comment(n int, login, body string) Hook {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.addComment(h.issues[n], login, body)
	return hookOf("issue_comment", "created", "issue", h.issues[n])
}

func (h *IssueHub) addComment(i *hubIssue, login, body string) hubComment {
	id := h.touch(i)
	comment := hubComment{ID: id, User: hubLogin{login}, Body: body, Created: h.clock}
	i.comments, i.Comments = append(i.comments, comment), i.Comments+1
	return comment
}

// ServeGit has the hub serve octo/site over HTTP to those who have token. The repository
// begins with one commit on main. The function that is returned runs git in it.
func (h *IssueHub) ServeGit(t testing.TB, token string) (git func(args ...string) string) {
	t.Helper()
	root := t.TempDir()
	git = func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=Octo", "-c", "user.email=octo@example.com"}, args...)...)
		cmd.Env = append(cmd.Environ(), "GIT_DIR="+filepath.Join(root, "site.git"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git("init", "--bare", "--initial-branch=main")
	git("branch", "main", git("commit-tree", "-m", "Begin", git("mktree")))
	backend := &cgi.Handler{
		Path: filepath.Join(git("--exec-path"), "git-http-backend"), Root: "/git",
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=octo"},
	}
	h.mux.HandleFunc("/git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	h.mux.HandleFunc("GET /repos/octo/site", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(hubRepo{"octo/site", "main", h.URL + "/git/site.git"})
	})
	return git
}

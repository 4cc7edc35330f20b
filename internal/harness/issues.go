package harness

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// HookSecret is the GITHUB_WEBHOOK_SECRET that AddIssueHub sets.
	HookSecret = "the-webhook-secret"
	// hubPage is small, so that every list has pages.
	hubPage = 2
)

// An IssueHub stands in for the issues and pull requests of octo/site on GitHub.
type IssueHub struct {
	*httptest.Server
	mux *http.ServeMux

	mu       sync.Mutex
	clock    time.Time
	issues   map[int]*hubIssue
	events   int
	counts   HubCounts
	losing   bool           // A comment lands, and its answer is lost.
	failures map[string]int // The status for a method, in place of its work.
}

// HubCounts counts the requests to an IssueHub.
type HubCounts struct {
	Requests  int
	Unchanged int // Answered with 304.
	Writes    int // With a method other than GET.
}

type hubLogin struct {
	Login string `json:"login"`
}

type hubLabel struct {
	Name string `json:"name"`
}

type hubComment struct {
	ID      int       `json:"id"`
	User    hubLogin  `json:"user"`
	Created time.Time `json:"created_at"`
	Body    string    `json:"body"`
}

type hubEvent struct {
	ID    int       `json:"id"`
	Event string    `json:"event"`
	Actor hubLogin  `json:"actor"`
	Label hubLabel  `json:"label"`
	At    time.Time `json:"created_at"`
}

type hubIssue struct {
	Number   int       `json:"number"`
	Title    string    `json:"title"`
	Body     string    `json:"body"`
	Updated  time.Time `json:"updated_at"`
	Pull     *struct{} `json:"pull_request,omitempty"`
	Comments int       `json:"comments"`

	pull         HubPull
	reviews      []hubReview
	lineComments []hubLineComment
	labels       []string
	comments     []hubComment
	locked       bool // It takes no comments.
	events       []hubEvent
}

// FirstPull and the numbers past it are pull requests.
const FirstPull = 900

// AddIssueHub starts a GitHub for the profile that AddPipeline added, which then
// takes webhooks and posts in #general.
func (r *Rig) AddIssueHub(settings ...string) *IssueHub {
	r.t.Helper()
	hub := newIssueHub(r.t)
	r.Set("pipeline", "GITHUB_API_URL="+hub.URL, "GITHUB_WEBHOOK_SECRET="+HookSecret, "PIPELINE_CHANNEL=general", "PIPELINE_REPOS=octo/site")
	r.Set("pipeline", settings...)
	return hub
}

func newIssueHub(t testing.TB) *IssueHub {
	h := &IssueHub{clock: time.Now().UTC().Truncate(time.Second), issues: map[int]*hubIssue{}, failures: map[string]int{}}
	h.mux = http.NewServeMux()
	for pattern, answer := range map[string]func(http.ResponseWriter, *http.Request, *hubIssue) any{
		"GET issues":                          h.list,
		"GET issues/{n}":                      func(_ http.ResponseWriter, _ *http.Request, i *hubIssue) any { return i },
		"GET issues/{n}/events":               func(w http.ResponseWriter, r *http.Request, i *hubIssue) any { return paged(w, r, i.events) },
		"POST issues/{n}/labels":              h.addLabels,
		"DELETE issues/{n}/labels/{name}":     h.removeLabel,
		"GET issues/{n}/comments":             func(w http.ResponseWriter, r *http.Request, i *hubIssue) any { return paged(w, r, i.comments) },
		"POST issues/{n}/comments":            h.comment,
		"POST pulls":                          h.createPull,
		"GET pulls/{n}":                       h.getPull,
		"GET pulls/{n}/reviews":               func(w http.ResponseWriter, r *http.Request, i *hubIssue) any { return paged(w, r, i.reviews) },
		"GET pulls/{n}/comments":              func(w http.ResponseWriter, r *http.Request, i *hubIssue) any { return paged(w, r, i.lineComments) },
		"GET collaborators/{name}/permission": h.permission,
	} {
		h.mux.HandleFunc(strings.Replace(pattern, " ", " /repos/octo/site/", 1), func(w http.ResponseWriter, r *http.Request) {
			h.mu.Lock()
			defer h.mu.Unlock()
			n, _ := strconv.Atoi(r.PathValue("n"))
			var body any = http.StatusNotFound
			if h.counts.Requests++; r.Method != http.MethodGet {
				h.counts.Writes++
			}
			if status := h.failures[r.Method]; status != 0 {
				body = status
			} else if n == 0 || h.issues[n] != nil {
				body = answer(w, r, h.issues[n])
			}
			if status, ok := body.(int); ok {
				w.WriteHeader(status)
				body = map[string]string{"message": http.StatusText(status)}
			}
			_ = json.NewEncoder(w).Encode(body)
		})
	}
	h.Server = httptest.NewServer(h.mux)
	t.Cleanup(h.Close)
	return h
}

func paged[T any](w http.ResponseWriter, r *http.Request, all []T) []T {
	page, _ := strconv.Atoi(r.FormValue("page"))
	if len(all) > page*hubPage {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	return all[min((page-1)*hubPage, len(all)):min(page*hubPage, len(all))]
}

func (h *IssueHub) list(w http.ResponseWriter, r *http.Request, _ *hubIssue) any {
	var found []*hubIssue
	for _, i := range h.issues {
		if slices.Contains(i.labels, r.FormValue("labels")) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b *hubIssue) int { return b.Updated.Compare(a.Updated) })
	return h.unlessUnchanged(w, r, paged(w, r, found))
}

// unlessUnchanged returns an answer, or 304 if the request has its ETag.
func (h *IssueHub) unlessUnchanged(w http.ResponseWriter, r *http.Request, answer any) any {
	text, _ := json.Marshal(answer)
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(text))
	if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
		h.counts.Unchanged++
		return http.StatusNotModified
	}
	return answer
}

func (h *IssueHub) permission(_ http.ResponseWriter, r *http.Request, _ *hubIssue) any {
	switch {
	case r.Header.Get("Authorization") == "":
		return http.StatusUnauthorized
	case r.PathValue("name") == "writer":
		return map[string]string{"permission": "write"}
	}
	return map[string]string{"permission": "read"}
}

func (h *IssueHub) addLabels(_ http.ResponseWriter, r *http.Request, i *hubIssue) any {
	var names []string
	_ = json.NewDecoder(r.Body).Decode(&names)
	for _, name := range names {
		h.apply(i, name, "writer")
	}
	return []hubLabel{}
}

func (h *IssueHub) removeLabel(_ http.ResponseWriter, r *http.Request, i *hubIssue) any {
	at := slices.Index(i.labels, r.PathValue("name"))
	if at < 0 {
		return http.StatusNotFound
	}
	i.labels = slices.Delete(i.labels, at, at+1)
	return []hubLabel{}
}

func (h *IssueHub) comment(_ http.ResponseWriter, r *http.Request, i *hubIssue) any {
	if i.locked {
		return http.StatusForbidden
	}
	var comment hubComment
	_ = json.NewDecoder(r.Body).Decode(&comment)
	comment = h.addComment(i, "octo", comment.Body)
	if h.losing {
		return http.StatusBadGateway
	}
	return comment
}

func (h *IssueHub) apply(i *hubIssue, label, login string) {
	id := h.touch(i)
	// As on GitHub, the event may be a second later than the issue's change.
	i.events = append(i.events, hubEvent{id, "labeled", hubLogin{login}, hubLabel{label}, h.clock.Add(time.Second)})
	if !slices.Contains(i.labels, label) {
		i.labels = append(i.labels, label)
	}
}

// Label has someone put a label on an issue, which it makes if need be, and returns the webhook's body.
func (h *IssueHub) Label(n int, label, login string) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.issues[n] == nil {
		h.issues[n] = &hubIssue{Number: n, Title: fmt.Sprint("Issue ", n), Body: "It is\r\nbroken."}
	}
	if n >= FirstPull {
		h.issues[n].Pull = &struct{}{}
	}
	h.apply(h.issues[n], label, login)
	body, _ := json.Marshal(map[string]any{
		"action": "labeled", "issue": h.issues[n], "label": hubLabel{label}, "sender": hubLogin{login},
		"repository": map[string]string{"full_name": "octo/site"},
	})
	return body
}

// Counts returns the counts so far.
func (h *IssueHub) Counts() HubCounts {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.counts
}

// LabelsOf returns an issue's labels, with spaces between them.
func (h *IssueHub) LabelsOf(n int) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.issues[n].labels, " ")
}

// SetLabels replaces an issue's labels, and records no event.
func (h *IssueHub) SetLabels(n int, labels ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.issues[n].labels = labels
}

// CommentsOn returns an issue's comments, one on a line.
func (h *IssueHub) CommentsOn(n int) (text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.issues[n].comments {
		text += c.Body + "\n"
	}
	return text
}

// LockIssue makes an issue refuse comments.
func (h *IssueHub) LockIssue(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.issues[n].locked = true
}

// LoseCommentAnswers makes every comment land and be answered with 502. It also
// gives an issue a page of comments, so that the next is on the second page.
func (h *IssueHub) LoseCommentAnswers(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.losing, h.issues[n].comments = true, make([]hubComment, hubPage)
}

// Fail answers every request of an HTTP method with a status.
func (h *IssueHub) Fail(method string, status int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.failures[method] = status
}

// DeliverHook delivers a webhook of the event Issues.
func DeliverHook(t testing.TB, base, secret string, body []byte) string {
	t.Helper()
	return Hook{"issues", body}.Deliver(t, base, secret)
}

// Deliver sends the webhook, signed with a secret, and returns the answer as "202 text".
func (h Hook) Deliver(t testing.TB, base, secret string) string {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, base+"/hooks/github", bytes.NewReader(h.Body))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(h.Body)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	request.Header.Set("X-GitHub-Event", h.Event)
	request.Header.Set("Expect", "100-continue") // So that a refusal is read before the body is sent.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

// Package github is Postern's edge to GitHub: its REST API and its webhooks.
package github

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	api "github.com/google/go-github/v93/github"

	"postern/internal/secret"
	"postern/internal/setting"
)

const timeout = 20 * time.Second

var (
	keyURL = setting.Declare(setting.Keys, setting.BaseURL(), setting.Spec{
		Name: "GITHUB_API_URL", Default: "https://api.github.com",
		Help: "The base of GitHub's API",
	})
	keyToken = setting.Declare(setting.Keys, setting.Secret(), setting.Spec{
		Name: "GITHUB_TOKEN", Secret: true, BoundTo: []string{keyURL.Name},
		Help: "The token for that API",
	})
	keyWebhookSecret = setting.Declare(setting.Keys, setting.Password(), setting.Spec{
		Name: "GITHUB_WEBHOOK_SECRET", Secret: true,
		Help: "The secret that GitHub signs webhooks with",
	})
)

// An Account is how one profile reaches GitHub.
type Account struct {
	URL           string
	Token         secret.Value // Without one, only public repositories can be read.
	WebhookSecret secret.Value
}

// AccountOf returns the account that a profile's settings describe.
func AccountOf(s *setting.Scope) Account {
	return Account{URL: keyURL.Get(s), Token: keyToken.Get(s), WebhookSecret: keyWebhookSecret.Get(s)}
}

// A Client calls the API. Each method tries once.
type Client struct {
	Redactor secret.Redactor // Masks comments and pull requests.
	api      *api.Client
}

// New returns a client for an account. It is cheap, and opens no connection.
func New(a Account) (*Client, error) {
	options := []api.ClientOptionsFunc{api.WithURLs(&a.URL, nil), api.WithTransport(new(pausingTransport)), api.WithTimeout(timeout), api.WithUserAgent("postern")}
	if a.Token != "" {
		options = append(options, api.WithAuthToken(a.Token.Reveal()))
	}
	client, err := api.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyURL.Name, err)
	}
	return &Client{api: client}, nil
}

// A Repo is a repository's full name, such as octo/site.
type Repo string

var repoName = regexp.MustCompile(`^\w[\w-]{0,38}/[\w.-]{1,100}$`)

// ParseRepo checks a full name. What passes is safe in a path and a URL.
func ParseRepo(text string) (Repo, error) {
	r := Repo(text)
	if !repoName.MatchString(text) || strings.Trim(r.name(), ".") == "" {
		return "", errors.New("write a repository as owner/name, such as octo/site")
	}
	return r, nil
}

// Is reports whether two names mean one repository. GitHub ignores case.
func (r Repo) Is(other Repo) bool { return strings.EqualFold(string(r), string(other)) }

func (r Repo) owner() string { owner, _, _ := strings.Cut(string(r), "/"); return owner }
func (r Repo) name() string  { _, name, _ := strings.Cut(string(r), "/"); return name }

// A Refusal is an answer from GitHub that a retry would not change. After any other error, asking again may help.
type Refusal struct {
	Status int
	Reason string // GitHub's words and, where there is one, the remedy.
}

func (r *Refusal) Error() string { return fmt.Sprintf("GitHub answered %d: %s", r.Status, r.Reason) }

var remedies = map[int]string{
	http.StatusUnauthorized: "; GITHUB_TOKEN is missing, wrong or has expired",
	http.StatusForbidden:    "; check the permissions of GITHUB_TOKEN",
	http.StatusNotFound:     "; check the name, and that GITHUB_TOKEN can see the repository",
}

// wrap names the operation, and turns a final answer into a Refusal. A rate limit never gets here as an answer.
func wrap(operation string, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*api.ErrorResponse](err); ok {
		if status := e.Response.StatusCode; status < http.StatusInternalServerError {
			err = &Refusal{status, cmp.Or(e.Message, http.StatusText(status)) + remedies[status]}
		}
	}
	return fmt.Errorf("%s: %w", operation, err)
}

// IsRefusal reports whether err is a Refusal.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// Refused reports whether err is a Refusal with that status.
func Refused(err error, status int) bool {
	r, ok := errors.AsType[*Refusal](err)
	return ok && r.Status == status
}

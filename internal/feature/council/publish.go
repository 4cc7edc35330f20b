package council

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"postern/internal/github"
	"postern/profiles"
)

// publishTime bounds git and GitHub together.
const publishTime = 3 * time.Minute

var (
	errPublishTime = fmt.Errorf("time-out after %s; see whether the remote answers", publishTime)
	errNoToken     = errors.New("GITHUB_TOKEN is not set; put one that may write contents and pull requests in the council's .env")
)

// A Publication is how far a transcript has come towards its pull request.
type Publication struct {
	Name    string `json:"name,omitempty"`
	Commit  string `json:"commit,omitempty"` // Stored before the push, to know the branch again.
	Base    string `json:"base,omitempty"`
	Pushed  bool   `json:"pushed"`
	Done    bool   `json:"done"`
	URL     string `json:"url,omitempty"`     // Of the pull request. The sandbox opens none.
	Failure string `json:"failure,omitempty"` // Of the last attempt.
}

// Branch returns the branch that the transcript is on, or "" until it is pushed.
func (p Publication) Branch() string {
	if !p.Pushed {
		return ""
	}
	return branchPrefix + p.Name
}

// String says in a sentence where the transcript is, or why it is not there.
func (p Publication) String() string {
	switch {
	case p.URL != "":
		return "Draft pull request: " + p.URL
	case p.Done:
		return "The transcript is on the branch " + p.Branch() + " of a scratch repository. The sandbox opens no pull request."
	case p.Pushed:
		return "The transcript is on the branch " + p.Branch() + ", but has no pull request: " + p.Failure
	}
	return "The transcript is not pushed: " + p.Failure
}

func (p Publication) path() string { return folder + p.Name + ".md" }

// publish pushes the transcript and opens its pull request, unless they are
// done already. A failure is stored in d.Publication, and is not returned.
func (s *Service) publish(ctx context.Context, council *profiles.Profile, d *Deliberation) error {
	if d.Publication.Done {
		return nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, publishTime, errPublishTime)
	defer cancel()
	err := s.pushAndOpen(limited, council, d)
	d.Publication.Done, d.Publication.Failure = err == nil, ""
	if err != nil {
		d.Publication.Failure = s.Settings().Redactor().Line(err.Error())
	}
	return errors.Join(s.save(ctx, d), context.Cause(ctx))
}

func (s *Service) pushAndOpen(ctx context.Context, council *profiles.Profile, d *Deliberation) error {
	checkout, err := s.repoOf(council)
	if err == nil && !d.Publication.Pushed {
		err = s.push(ctx, checkout, d)
	}
	if err != nil || s.SandboxDir != "" {
		return err
	}
	account := github.AccountOf(council.Settings)
	if account.Token == "" {
		return errNoToken
	}
	client, err := github.New(account)
	if err != nil {
		return err
	}
	client.Redactor = s.Settings().Redactor()
	where, err := githubRepo(ctx, council, checkout)
	if err != nil {
		return err
	}
	p := &d.Publication
	p.URL, err = client.OpenDraft(ctx, where, github.Draft{
		Title: "Deliberation: " + d.Title, Body: d.summary(p.path()), Head: p.Branch(), Base: p.Base,
	})
	return err
}

func (s *Service) push(ctx context.Context, checkout repo, d *Deliberation) error {
	held, err := checkout.lock(ctx)
	if err != nil {
		return err
	}
	defer held.Close()
	// Another retry may have held the lock.
	if stored, err := s.find(ctx, d.ID); err == nil {
		d.Publication = stored.Publication
	}
	if s.SandboxDir != "" {
		if err := checkout.initScratch(ctx); err != nil {
			return err
		}
	}
	remote, err := checkout.listRemote(ctx)
	if err != nil {
		return err
	}
	if !d.Publication.Pushed && !remote.has(d.Publication) {
		if err := s.commit(ctx, checkout, remote, d); err != nil {
			return err
		}
		if err := checkout.push(ctx, remote, d.Publication); err != nil {
			return err
		}
	}
	d.Publication.Pushed = true
	return s.save(ctx, d)
}

// commit commits the transcript under a name that neither a branch nor a merged transcript has.
func (s *Service) commit(ctx context.Context, checkout repo, remote remote, d *Deliberation) error {
	merged, err := checkout.fetch(ctx, remote)
	if err != nil {
		return err
	}
	p := Publication{Base: remote.base, Name: firstFree(d.firstName(), func(name string) bool {
		return remote.branches[name] != "" || slices.Contains(merged, Publication{Name: name}.path())
	})}
	worktree := filepath.Join(os.TempDir(), "postern-council-"+d.ID)
	message := fmt.Sprintf("Add the deliberation %s\n\n%s\n\nDeliberation: %s", p.Name, d.Verdict(), d.ID)
	// With a fixed date, another attempt makes the same commit.
	date := d.Began.UTC().Format(time.RFC3339)
	checkout.environ = append(slices.Clip(checkout.environ), "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date)
	if p.Commit, err = checkout.commit(ctx, worktree, remote.tip, p.path(), string(d.transcript(s.Settings()).Data), message); err != nil {
		return err
	}
	d.Publication = p
	return s.save(ctx, d)
}

// repoOf returns the one checkout that a council may work in.
func (s *Service) repoOf(council *profiles.Profile) (repo, error) {
	identity := []string{
		"GIT_AUTHOR_NAME=" + council.Name, "GIT_AUTHOR_EMAIL=council@postern.invalid",
		"GIT_COMMITTER_NAME=" + council.Name, "GIT_COMMITTER_EMAIL=council@postern.invalid",
	}
	if s.SandboxDir != "" { // Without HOME no setting of the user's can redirect a push.
		dir := filepath.Join(s.SandboxDir, "council")
		return repo{dir, append(identity, "PATH="+council.Settings.Lookup("PATH").Text)}, os.MkdirAll(dir, 0o700)
	}
	dir, err := checkoutOf(council.Settings, council.Dir)
	return repo{dir, slices.Concat(identity, council.Environ, github.AccountOf(council.Settings).GitEnviron())}, err
}

// destination returns where a council's pull requests go, if its remote answers. It changes nothing.
func destination(ctx context.Context, council *profiles.Profile) (github.Repo, error) {
	if github.AccountOf(council.Settings).Token == "" {
		return "", errNoToken
	}
	checkout, err := new(Service).repoOf(council)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, publishTime, errPublishTime)
	defer cancel()
	if _, err := checkout.listRemote(ctx); err != nil {
		return "", fmt.Errorf("%w; see that `git fetch` works in %s for Postern's user", err, checkout.dir)
	}
	return githubRepo(ctx, council, checkout)
}

func githubRepo(ctx context.Context, council *profiles.Profile, checkout repo) (github.Repo, error) {
	if named := keyGitHubRepo.Get(council.Settings); named != "" {
		return named, nil
	}
	address, err := checkout.address(ctx)
	if err != nil {
		return "", err
	}
	found, err := github.RepoAt(address)
	if err != nil {
		return "", fmt.Errorf("%w; set %s to owner/name", err, keyGitHubRepo.Name)
	}
	return found, nil
}

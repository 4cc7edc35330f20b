package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"postern/internal/confine"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/github"
	"postern/internal/node/link"
	"postern/internal/proc"
	"postern/internal/setting"
	"postern/profiles"
)

// Adapter is the AGENT_ADAPTER of a pipeline profile.
const Adapter = "pipeline"

var (
	keyCommand = setting.Declare(setting.Keys, setting.Command(), setting.Spec{
		Name: "PIPELINE_COMMAND",
		Help: "The program to run, with its arguments. Required",
	})
	// PIPELINE_CHECK is for the command alone, and jobFor hands it over.
	keyCheck = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "PIPELINE_CHECK",
		Help: "The shell command with which run-pipeline.sh tests a change",
	})
	keyRepos = setting.Declare(setting.Keys, reposKind(), setting.Spec{
		Name: "PIPELINE_REPOS", Policy: true,
		Help: "The allowed repositories, as `owner/name`. Required",
	})
	keyMaxWorkers = setting.Declare(setting.Keys, setting.Int(1, maxWorkers), setting.Spec{
		Name: "PIPELINE_MAX_WORKERS", Default: "2", Policy: true,
		Help: "How many runs may go at once, counting all pipeline profiles",
	})
	keyTimeout = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "PIPELINE_TIMEOUT", Default: "2h", Policy: true,
		Help: "The longest that one run may take",
	})
	keyKeep = setting.Declare(setting.Keys, setting.Duration(), setting.Spec{
		Name: "PIPELINE_KEEP_WORKSPACE", Default: "3d",
		Help: "How long a workspace outlasts its run",
	})
	keyChannel = setting.Declare(setting.Keys, channelKind(), setting.Spec{
		Name: "PIPELINE_CHANNEL",
		Help: "The channel that gets a thread for each run. Unset, where the run was asked for",
	})
	keyQueueChannel = setting.Declare(setting.Keys, channelKind(), setting.Spec{
		Name: "PIPELINE_QUEUE_CHANNEL",
		Help: "The channel that shows the queue",
	})
	keyLabel = setting.Declare(setting.Keys, labelKind(), setting.Spec{
		Name: "PIPELINE_LABEL", Default: "pipeline", Policy: true,
		Help: "The label that starts a run for an issue",
	})
	keyUsers = setting.Declare(setting.Keys, loginsKind(), setting.Spec{
		Name: "PIPELINE_GITHUB_USERS", Policy: true,
		Help: "The logins whose labels, reviews and comments count. Unset, those with write access",
	})
	keyPoll = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "PIPELINE_POLL", Default: "3m",
		Help: "How often GitHub is polled, or `off`",
	})
	// keyHooksListen takes effect at the next start.
	keyHooksListen = setting.Declare(setting.Keys, setting.Address(), setting.Spec{
		Name: "POSTERN_HOOKS_LISTEN", RootOnly: true,
		Help: "A separate address that serves only webhooks",
	})
)

func init() {
	setting.Requirements[Adapter] = func(s *setting.Scope, _ string) error {
		switch {
		case keyNodes.Get(s) != nil && !link.SettingsOf(s).On():
			return fmt.Errorf("PIPELINE_NODES is set, but %w", errNoNodes)
		case keyCommand.Get(s) == nil && keyNodes.Get(s) == nil:
			return errors.New("PIPELINE_COMMAND is not set; give the pipeline a program to run, such as run-pipeline.sh")
		case len(keyRepos.Get(s)) == 0:
			return errors.New("PIPELINE_REPOS is not set; list the repositories that it may run for, such as octo/site")
		}
		return nil
	}
}

func reposKind() setting.Kind[[]github.Repo] {
	return setting.Kind[[]github.Repo]{Parse: func(text string) (repos []github.Repo, _ error) {
		for _, item := range setting.Items(text) {
			repo, err := github.ParseRepo(item)
			if err != nil {
				return nil, err
			}
			repos = append(repos, repo)
		}
		return repos, nil
	}}
}

func channelKind() setting.Kind[string] {
	return setting.Kind[string]{Hashes: true, Parse: func(text string) (string, error) {
		if len(setting.Items(text)) != 1 {
			return "", errors.New("give the name or the id of one channel")
		}
		return strings.TrimSpace(text), nil
	}}
}

func labelKind() setting.Kind[string] {
	const longest = 50 - len(labelRunning) // GitHub's limit.
	return setting.Kind[string]{Parse: func(text string) (string, error) {
		text = strings.Join(strings.Fields(text), " ") // A pasted label may hold no-break spaces.
		if text == "" || strings.Contains(text, ",") || len([]rune(text)) > longest {
			return "", fmt.Errorf("give one label, of at most %d characters and without a comma", longest)
		}
		return text, nil
	}}
}

func loginsKind() setting.Kind[[]string] {
	return setting.Kind[[]string]{Parse: func(text string) ([]string, error) {
		logins := setting.Items(strings.ToLower(strings.ReplaceAll(text, "@", " ")))
		if len(logins) == 0 || strings.Contains(text, "*") {
			return nil, errors.New("list GitHub logins between commas, or leave it out for whoever has write access")
		}
		return logins, nil
	}}
}

// Repos returns the repositories that a profile runs for. Only a pipeline has any.
func Repos(p *profiles.Profile) []github.Repo {
	if p == nil || p.Adapter != Adapter {
		return nil
	}
	return keyRepos.Get(p.Settings)
}

// listedRepo returns a repository as the profile spells it, or "" if it is not the profile's.
func listedRepo(p *profiles.Profile, repo github.Repo) github.Repo {
	repos := Repos(p)
	if i := slices.IndexFunc(repos, repo.Is); i >= 0 {
		return repos[i]
	}
	return ""
}

// pipelines returns the pipeline profiles of a set.
func pipelines(set *profiles.Set) []*profiles.Profile {
	return slices.DeleteFunc(slices.Clone(set.Profiles), func(p *profiles.Profile) bool { return p.Adapter != Adapter })
}

// homeChannel names where a profile's runs take place if nobody in Discord asked for them.
func homeChannel(p *profiles.Profile) string {
	return cmp.Or(keyChannel.Get(p.Settings), keyQueueChannel.Get(p.Settings))
}

// commandOf returns a profile's command. It runs in a workspace, so each word
// that names a file in the profile's folder becomes that file's full path.
func commandOf(p *profiles.Profile) []string {
	args := keyCommand.Get(p.Settings)
	for i, arg := range args {
		path := filepath.Join(p.Dir, arg)
		info, err := os.Stat(path)
		if !filepath.IsAbs(arg) && (err == nil && info.Mode().IsRegular() || i == 0 && strings.Contains(arg, "/")) {
			args[i] = path
		}
	}
	return args
}

// checkCommand reports why a profile's command could not start, as far as that shows without starting it.
func checkCommand(p *profiles.Profile) error {
	return proc.Command{Args: commandOf(p), Dir: p.Dir, Environ: p.Environ, Confine: confine.For(p)}.Check()
}

// jobFor is the contract with PIPELINE_COMMAND. The runner adds PIPELINE_TASK_FILE and PIPELINE_RESULT_FILE.
func jobFor(p *profiles.Profile, account github.Account, r Run, task string) runner.Job {
	optional := func(number int) string {
		if number == 0 {
			return ""
		}
		return strconv.Itoa(number)
	}
	// With the webhook's secret, a run could forge a labelling by anyone.
	environ := slices.DeleteFunc(slices.Clone(p.Environ), func(entry string) bool {
		return strings.HasPrefix(entry, "GITHUB_WEBHOOK_SECRET=") || strings.HasPrefix(entry, "GITHUB_TOKEN=")
	})
	environ = append(environ, "PIPELINE_RUN_ID="+strconv.Itoa(r.Number), "PIPELINE_REPO="+string(r.Repo), "PIPELINE_ISSUE="+optional(r.Issue),
		"PIPELINE_PULL_REQUEST="+optional(r.Pull), "PIPELINE_BRANCH="+r.branch, keyCheck.Name+"="+keyCheck.Get(p.Settings))
	if r.turn != "" {
		environ = append(environ, "POSTERN_TURN="+r.turn)
	}
	if account.Token != "" {
		environ = append(environ, "GITHUB_TOKEN="+account.Token.Reveal(), "GITHUB_API_URL="+account.URL)
	}
	return runner.Job{Args: commandOf(p), Timeout: keyTimeout.Get(p.Settings), Task: task, Environ: environ, Confine: confine.PolicyOf(p)}
}

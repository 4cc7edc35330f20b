package council

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/github"
	"postern/internal/setting"
)

// Adapter is the AGENT_ADAPTER of a council.
const Adapter = "council"

const (
	// maxCritics bounds how many agents one question sets to work at once.
	maxCritics = 16
	// sandboxOnly is the COUNCIL_REPO of a council that works nowhere but in the sandbox.
	sandboxOnly = "sandbox"
)

// The values of COUNCIL_HANDOFF.
const (
	handOffAsk  = "ask"
	handOffAuto = "auto"
	handOffOff  = "off"
)

var (
	keyAnalyst = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "COUNCIL_ANALYST",
		Help: "The profile that makes the case",
	})
	keyCritics = setting.Declare(setting.Keys, setting.Kind[[]string]{Parse: parseCritics}, setting.Spec{
		Name: "COUNCIL_CRITICS",
		Help: "The profiles that criticise the case, 16 at most",
	})
	keySynthesizer = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "COUNCIL_SYNTHESIZER",
		Help: "The profile that reconciles the case and the criticism",
	})
	keyQuorum = setting.Declare(setting.Keys, setting.Int(1, maxCritics), setting.Spec{
		Name: "COUNCIL_QUORUM", Default: "1", Policy: true,
		Help: "How many critics must answer for a result to count as reviewed",
	})
	keyRepo = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "COUNCIL_REPO",
		Help: "The git checkout that the council works for",
	})
	keyGitHubRepo = setting.Declare(setting.Keys, setting.Kind[github.Repo]{Parse: github.ParseRepo}, setting.Spec{
		Name: "COUNCIL_GITHUB_REPO",
		Help: "Where pull requests are opened, as owner/name, if the remote does not tell",
	})
	keyHandOff = setting.Declare(setting.Keys, setting.Choice(handOffAsk, handOffAuto, handOffOff), setting.Spec{
		Name: "COUNCIL_HANDOFF", Default: handOffAsk, Policy: true,
		Help: "Whether a reviewed result goes to the pipeline: `ask`, `auto` or `off`",
	})
)

func init() { setting.Requirements[Adapter] = require }

func parseCritics(text string) ([]string, error) {
	names := setting.Items(strings.ToLower(strings.ReplaceAll(text, "@", "")))
	switch distinct := slices.Compact(slices.Sorted(slices.Values(names))); {
	case len(names) == 0 || len(names) > maxCritics:
		return nil, fmt.Errorf("name from 1 to %d profiles", maxCritics)
	case len(distinct) < len(names):
		return nil, errors.New("name each profile once")
	}
	return names, nil
}

// require checks a council's settings as its folder is loaded.
func require(s *setting.Scope, dir string) error {
	if keyRepo.Get(s) != sandboxOnly {
		if _, err := checkoutOf(s, dir); err != nil {
			return err
		}
	}
	for _, key := range []setting.Spec{keyAnalyst.Spec, keyCritics.Spec, keySynthesizer.Spec} {
		if s.Lookup(key.Name).Text == "" {
			return fmt.Errorf("%s is not set; name %s", key.Name, strings.ToLower(key.Help))
		}
	}
	if quorum, critics := keyQuorum.Get(s), len(keyCritics.Get(s)); quorum > critics {
		return fmt.Errorf("%s is %d, but %s names %d; lower it, or add critics", keyQuorum.Name, quorum, keyCritics.Name, critics)
	}
	return nil
}

// checkoutOf returns the folder that COUNCIL_REPO names, if that is a git checkout.
func checkoutOf(s *setting.Scope, profileDir string) (string, error) {
	const remedy = "name the top folder of the git checkout that this council works for"
	dir := keyRepo.Get(s)
	switch rest, atHome := strings.CutPrefix(dir, "~/"); {
	case dir == "":
		return "", fmt.Errorf("%s is not set; %s", keyRepo.Name, remedy)
	case dir == sandboxOnly:
		return "", fmt.Errorf("%s is %q, so it works only in the chat of `postern sandbox`; %s", keyRepo.Name, dir, remedy)
	case atHome:
		dir = filepath.Join(s.Lookup("HOME").Text, rest)
	case !filepath.IsAbs(dir):
		dir = filepath.Join(profileDir, dir)
	}
	// In a linked worktree or a submodule, .git is a file.
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(dir, ".git", "HEAD"))
	}
	if err != nil {
		return "", fmt.Errorf("%s is no git checkout (%w); %s", keyRepo.Name, err, remedy)
	}
	return filepath.Clean(dir), nil
}

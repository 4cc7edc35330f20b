// Package workdir decides in which folder an agent works: the one that AGENT_WORKDIR
// names for the channel, or a git worktree of it that belongs to the thread.
package workdir

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"postern/internal/attach"
	"postern/internal/chat"
	"postern/internal/confine"
	"postern/internal/setting"
	"postern/profiles"
)

const perThread = "thread"

var (
	keyWorkdir = setting.Declare(setting.Keys, setting.Kind[[]mapping]{Parse: parseMappings, Hashes: true}, setting.Spec{
		Name: "AGENT_WORKDIR", Policy: true,
		Help: "The [working folder](coding.md#the-working-folder) of an `acp` or `exec` agent. Unset, the profile's",
	})
	keyWorktree = setting.Declare(setting.Keys, setting.Choice("off", perThread), setting.Spec{
		Name: "AGENT_WORKTREE", Default: "off",
		Help: "`thread` gives each thread [a git worktree](coding.md#a-worktree-for-each-thread)",
	})
	// KeyIdle is how long a worktree outlives its thread's last turn. Zero is for ever.
	KeyIdle = setting.Declare(setting.Keys, setting.DurationOrOff(), setting.Spec{
		Name: "POSTERN_WORKTREE_IDLE", Default: "7d", RootOnly: true,
		Help: "How long an unused, merged worktree is kept; `off` keeps it",
	})
)

// anyChannel stands for every channel that has no mapping of its own, and for no channel.
const anyChannel = "*"

// A mapping is one entry of AGENT_WORKDIR.
type mapping struct {
	channel string // An id, a name in lower case, or anyChannel.
	folder  string // As written.
}

// mappingPattern matches CHANNEL=FOLDER. The channel may be a pasted link or mention.
var mappingPattern = regexp.MustCompile(`^(?:https://[\w.]+/channels/\d+/|<?#)?([^\s=/<>#]*)[>/]?\s*=\s*(.*)$`)

func parseMappings(text string) (list []mapping, _ error) {
	const remedy = "name one folder, or write CHANNEL=FOLDER between commas, as in site=~/src/site,api=~/src/api"
	for _, entry := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		m := mapping{anyChannel, entry}
		if parts := mappingPattern.FindStringSubmatch(entry); parts != nil && !strings.ContainsAny(entry[:1], "/~.") {
			m = mapping{strings.ToLower(parts[1]), parts[2]}
		}
		switch {
		case m.channel == "" || m.folder == "":
			return nil, fmt.Errorf("entry %d lacks its channel or its folder; %s", len(list)+1, remedy)
		case slices.ContainsFunc(list, func(earlier mapping) bool { return earlier.channel == m.channel }):
			return nil, fmt.Errorf("entry %d is a second folder for the same channels; %s", len(list)+1, remedy)
		}
		list = append(list, m)
	}
	if list == nil {
		return nil, errors.New(remedy)
	}
	return list, nil
}

// path returns the mapping's folder for a profile, as an absolute path.
func (m mapping) path(p *profiles.Profile) string {
	switch {
	case m.folder == "~" || strings.HasPrefix(m.folder, "~/"):
		return filepath.Join(p.Settings.Lookup("HOME").Text, m.folder[1:])
	case filepath.IsAbs(m.folder):
		return filepath.Clean(m.folder)
	}
	return filepath.Join(p.Dir, m.folder)
}

// mappingsOf returns none for a profile that starts no agent, although it may inherit the key.
func mappingsOf(p *profiles.Profile) []mapping {
	if p == nil || p.Settings == nil || p.Adapter != "acp" && p.Adapter != "exec" {
		return nil
	}
	return keyWorkdir.Get(p.Settings)
}

// folderFor returns the folder that a profile's AGENT_WORKDIR has for a channel, or "".
func folderFor(p *profiles.Profile, in chat.Channel) string {
	if in.Parent != 0 { // Anyone may choose a thread's name.
		in = in.ParentChannel()
	}
	mappings := mappingsOf(p)
	for _, channel := range []string{in.ID.String(), strings.ToLower(in.Name), anyChannel} {
		if i := slices.IndexFunc(mappings, func(m mapping) bool { return m.channel == channel }); i >= 0 {
			return mappings[i].path(p)
		}
	}
	return ""
}

// UnknownChannels returns the channels in a profile's AGENT_WORKDIR that are none of the given ones. Threads do not count.
func UnknownChannels(p *profiles.Profile, known []chat.Channel) (unknown []string) {
	for _, m := range mappingsOf(p) {
		if m.channel != anyChannel && !slices.ContainsFunc(known, func(c chat.Channel) bool {
			return c.Parent == 0 && (m.channel == c.ID.String() || m.channel == strings.ToLower(c.Name))
		}) {
			unknown = append(unknown, m.channel)
		}
	}
	return unknown
}

// Validate checks the folders of the profile in dir, as that is loaded.
func Validate(s *setting.Scope, dir string) error {
	p, mappings := &profiles.Profile{Settings: s, Dir: dir}, keyWorkdir.Get(s)
	if len(mappings) == 0 && keyWorktree.Get(s) == perThread {
		return fmt.Errorf("%s is %s, but %s is not set; name a git repository there, or set %[1]s=off", keyWorktree.Name, perThread, keyWorkdir.Name)
	}
	for _, m := range mappings {
		if err := checkFolder(p, m.path(p)); err != nil {
			return err
		}
	}
	return nil
}

// checkFolder reports why a profile cannot work in a folder of its AGENT_WORKDIR.
func checkFolder(p *profiles.Profile, folder string) error {
	var problem error
	switch info, err := os.Stat(folder); {
	case err != nil:
		problem = fmt.Errorf("%s cannot be used (%s); make the folder, or correct the path", folder, attach.Reason(err))
	case !info.IsDir():
		problem = fmt.Errorf("%s is a file; name a folder", folder)
	case keyWorktree.Get(p.Settings) == perThread:
		problem = checkRepository(folder)
	}
	if problem = cmp.Or(problem, confine.CheckWorkdir(p, folder)); problem != nil {
		return fmt.Errorf("%s (%s): %w", keyWorkdir.Name, p.Settings.Lookup(keyWorkdir.Name).Place(), problem)
	}
	return nil
}

// checkRepository wants .git to be a real folder. Confined agents may write
// to it, and one of them could have pointed a link or a .git file anywhere.
func checkRepository(folder string) error {
	if info, err := os.Lstat(gitDirOf(folder)); err == nil && !info.IsDir() {
		return fmt.Errorf("the .git in %s is no folder, as in a worktree or a submodule; name the top folder of an ordinary clone", folder)
	}
	if _, err := os.Stat(filepath.Join(gitDirOf(folder), "HEAD")); err != nil {
		return fmt.Errorf("%s is no git repository; name the top folder of a clone, or set %s=off", folder, keyWorktree.Name)
	}
	return nil
}

func gitDirOf(repository string) string { return filepath.Join(repository, ".git") }

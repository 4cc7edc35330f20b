// Package workdir decides in which folder an agent works: the one that AGENT_WORKDIR
// names for the channel, or a git worktree of it that belongs to the thread.
package workdir

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"postern/internal/chat"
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

// Folders returns the folders of a profile's AGENT_WORKDIR.
func Folders(p *profiles.Profile) (folders []string) {
	for _, m := range mappingsOf(p) {
		folders = append(folders, m.path(p))
	}
	return folders
}

// HasWorktrees reports whether a profile works in a worktree when it is in a thread.
func HasWorktrees(p *profiles.Profile) bool {
	return mappingsOf(p) != nil && keyWorktree.Get(p.Settings) == perThread
}

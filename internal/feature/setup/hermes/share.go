package hermes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"postern/internal/feature/setup"
	"postern/internal/setting"
)

// shareToken gives the root a token if it has none: that of the first profile on Discord.
func (im *Import) shareToken() {
	const key, keyDefault = setup.TokenKey, "POSTERN_DEFAULT_PROFILE"
	holds := func(d *draft) bool { return d.keys[key] != "" }
	i := slices.IndexFunc(im.drafts, func(d *draft) bool { return holds(d) && d.onDiscord() })
	if i < 0 {
		i = slices.IndexFunc(im.drafts, holds)
	}
	if i >= 0 && im.inRoot(key) == "" {
		im.root[key] = im.drafts[i].keys[key]
	}
	// A mention of that bot should wake the same profile as in Hermes.
	i = slices.IndexFunc(im.drafts, func(d *draft) bool { return holds(d) && d.keys[key] == im.inRoot(key) })
	if i >= 0 && im.inRoot(keyDefault) == "" {
		im.root[keyDefault] = im.drafts[i].id
	}
	im.report.NoToken = im.inRoot(key) == ""
	im.inherit(key)
}

// inRoot returns what the root will have for a key.
func (im *Import) inRoot(key string) string {
	return cmp.Or(im.root[key], im.home.Root.Lookup(key).Text)
}

// inRootFile leaves out this command's environment, which the gateway may not have.
func (im *Import) inRootFile(key string) string {
	if im.home.Root.Lookup(key).Source == setting.FromProcess {
		return ""
	}
	return im.inRoot(key)
}

// inherit drops a key from the profiles that would get the same from the root.
func (im *Import) inherit(key string) {
	for _, d := range im.drafts {
		if d.keys[key] == im.inRootFile(key) {
			delete(d.keys, key)
		}
	}
}

// sharePolicy moves what all profiles agree on to the root, unless that would
// change a profile which was there before.
func (im *Import) sharePolicy() {
	im.inherit(keyBots)
	for _, key := range policyKeys {
		first := im.drafts[0].keys[key]
		agreed := !slices.ContainsFunc(im.drafts, func(d *draft) bool { return d.keys[key] != first })
		if im.alone() && agreed && first != "" && im.inRoot(key) == "" {
			im.root[key] = first
		}
		im.inherit(key)
	}
}

// alone reports whether the home has no profiles yet but the examples.
func (im *Import) alone() bool {
	return !slices.ContainsFunc(setup.Folders(im.home.Dir), func(name string) bool { return !setup.IsExample(im.home.Dir, name) })
}

// shareMail moves the mailbox to the root if there is only one, even where
// some profiles had none: under Hermes they could not send.
func (im *Import) shareMail() {
	var holders []*source
	for _, s := range im.sources {
		if s.text(keyAddress) != "" {
			holders = append(holders, s)
		}
	}
	for _, key := range setting.MailAccountKeys {
		if len(countValues(holders, key)) > 1 || len(holders) > 0 && im.rootHasMail() && im.inRootFile(key) != mostCommon(holders, key) {
			return
		}
	}
	for _, key := range mailKeys {
		if text := mostCommon(holders, key); text != "" && im.inRoot(key) == "" {
			im.root[key] = text
		}
		im.inherit(key)
	}
	for _, d := range im.drafts {
		if d.keys["EMAIL_PASSWORD"] != "" && d.keys[keyAddress] == "" {
			im.report.Advice = append(im.report.Advice, fmt.Sprintf(
				"%s keeps an EMAIL_PASSWORD that is not the root's, so one of the two is stale. `postern doctor` tries both.", d.id))
		}
	}
}

func (im *Import) rootHasMail() bool {
	return slices.ContainsFunc(append([]string{"EMAIL_PASSWORD"}, setting.MailAccountKeys...), func(key string) bool { return im.inRoot(key) != "" })
}

// countValues counts the sources that have each usable value of a key.
func countValues(sources []*source, key string) map[string]int {
	counts := map[string]int{}
	for _, s := range sources {
		if v := s.values[key]; strings.TrimSpace(v.text) != "" && v.check(key) == nil {
			counts[v.text]++
		}
	}
	return counts
}

// mostCommon returns the value that most sources have, and in a tie the first.
func mostCommon(sources []*source, key string) (best string) {
	counts := countValues(sources, key)
	for _, s := range sources {
		if counts[s.text(key)] > counts[best] {
			best = s.text(key)
		}
	}
	return best
}

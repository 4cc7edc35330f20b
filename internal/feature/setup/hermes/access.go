package hermes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"postern/internal/setting"
)

// An import must not let anyone in whom Hermes keeps out, or give them more tools.
// Each of Hermes's restrictions is carried over here, or stops the import.

const (
	keyGuilds        = "DISCORD_ALLOWED_GUILDS"
	keyPosternGuilds = "POSTERN_GUILDS"
	keyBots          = "DISCORD_ALLOWED_BOTS"
)

// accessKeys say who may reach a profile, and where.
var accessKeys = []string{keyUsers, keyRoles, keyAllowed, keyIgnored, keyGuilds}

var (
	// restrictingList matches the name of a list that keeps people or places out.
	restrictingList = regexp.MustCompile(`(ALLOWED|IGNORED?|DEN(Y|IED)|BLOCK(ED)?|BANNED|EXCLUDED?)_(USER|ROLE|CHANNEL|THREAD|CHAT|CATEGOR|GUILD|SERVER)|(GROUP_ALLOW|DENY|BLOCK)_FROM|(DENY|BLOCK|BLACK)_?LIST`)
	// closedDoor matches a setting, with its value, that shuts out direct messages or servers.
	closedDoor = regexp.MustCompile(`(?i)_((DM|GROUP)_POLICY=disabled|(ALLOW_DMS?|DMS?_ENABLED)=(false|no|off|0))$`)
)

// restricts reports whether a setting that Postern lacks keeps anyone out.
func restricts(key string, v value) bool {
	return strings.HasPrefix(key, "DISCORD_") && (restrictingList.MatchString(key) && v.text != "*" || closedDoor.MatchString(key+"="+v.text))
}

func errNoEquivalent(v value) error {
	return fmt.Errorf("%s: Postern has no %s, and would let in what that keeps out; say the same with allow_from, allowed_channels "+
		"or ignored_channels, or else delete the line", v.place, v.name)
}

// checkTools fails if Discord's users would get a shell that Hermes denies them.
// Postern reaches Hermes over ACP, which has a list of toolsets of its own.
func (d *draft) checkTools() error {
	allowed, acp := d.toolsets["discord"], d.toolsets["acp"]
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(setting.Items(allowed.text), name) })
	}
	widens := func(name string) bool { return name != "no_mcp" && !has(name) }
	remedy := fmt.Sprintf("set platform_toolsets.acp to [%s] there too", strings.Join(setting.Items(allowed.text), ", "))
	switch {
	case allowed.place == "", has("hermes-discord", "all", "*"):
	case acp.place != "" && !slices.ContainsFunc(setting.Items(acp.text), widens):
		if !has("terminal") {
			d.advise("%s has no shell only if Hermes is new enough to read platform_toolsets.acp. Ask it to run a command before you let others in.", d.id)
		}
	case has("terminal"):
		d.note("%s (%s), so it may have more tools than those; %s", allowed.name, allowed.place, remedy)
	default:
		return fmt.Errorf("%s: %s limits the tools of Discord's users, but Postern reaches Hermes over ACP, where they would have more, by default a shell; %s",
			allowed.place, allowed.name, remedy)
	}
	return nil
}

// importPairings adds the people whom `hermes pairing approve` has let in.
func (d *draft) importPairings() {
	var used string
	for _, name := range []string{"pairing/discord-approved.json", "platforms/pairing/discord-approved.json"} { // In Hermes's order.
		path, text, err := d.read(name)
		var approved map[string]json.RawMessage
		if err == nil && strings.TrimSpace(text) != "" {
			err = json.Unmarshal([]byte(text), &approved)
		}
		switch {
		case err != nil:
			d.note("the people in %s, which cannot be read; add their ids to %s", path, keyUsers)
		case len(approved) == 0:
		case used != "":
			d.note("the people in %s, since Hermes goes by %s; add to %s any that you miss", path, used, keyUsers)
		default:
			used = path
			ids := setting.Items(d.keys[keyUsers] + "," + d.idsIn(value{text: strings.Join(slices.Sorted(maps.Keys(approved)), ","), name: "the pairings", place: path}))
			d.keys[keyUsers] = strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ",")
		}
	}
}

// shareGuilds carries over the lists of servers. Postern has one for all
// profiles, so it gets the servers that are on every list.
func (im *Import) shareGuilds() error {
	own := im.inRootFile(keyPosternGuilds)
	common, place := setting.Items(own), ""
	for _, d := range im.drafts {
		v, set := d.values[keyGuilds]
		ids := setting.Items(v.text)
		if !set || slices.Contains(ids, "*") {
			continue
		} else if err := v.check(keyPosternGuilds); err != nil {
			return err
		}
		if own == "" && place == "" {
			common = ids
		}
		place = v.place
		kept := slices.DeleteFunc(slices.Clone(common), func(id string) bool { return !slices.Contains(ids, id) })
		if len(kept) == 0 || own != "" && len(kept) < len(common) || own == "" && !im.alone() {
			return fmt.Errorf("%s: %s keeps %s to some servers, but Postern has one list for all its profiles; set %s in %s to ids among %s, or import into another --home",
				v.place, v.name, d.id, keyPosternGuilds, filepath.Join(im.home.Dir, ".env"), strings.Join(ids, ", "))
		}
		common = kept
	}
	if own == "" && place != "" {
		im.root[keyPosternGuilds] = strings.Join(common, ",")
		im.report.Advice = append(im.report.Advice, fmt.Sprintf(
			"Every profile works only in the servers that all of Hermes's allowed_guilds have: %s. %s holds that list.", strings.Join(common, ", "), keyPosternGuilds))
	}
	return nil
}

// isPaused reports whether `hermes pause` has been given for a folder. In doubt it has, as for Hermes.
func isPaused(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "ESTOP"))
	return !errors.Is(err, fs.ErrNotExist)
}

package hermes

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"postern/internal/feature/setup"
	"postern/internal/setting"
)

// A section is a mapping in a file of settings. Nodes keep an id's digits, which a number would lose.
type section map[string]yaml.Node

// discordPlaces are the sections in which Hermes looks for Discord's settings. Each may have more in "extra".
var discordPlaces = []string{"discord", "platforms.discord", "gateway.platforms.discord", "gateway.discord"}

// renamed holds the settings whose key is not DISCORD_ and their name.
var renamed = map[string]string{"allow_from": keyUsers, "token": setup.TokenKey}

// A configReader fills in what a source's .env has left open, from one file.
type configReader struct {
	*source
	path string
	errs []error
}

// readConfig reads config.yaml, and then the gateway.json of older versions, which is YAML too.
func (s *source) readConfig() error {
	s.toolsets = map[string]value{}
	for _, name := range []string{"config.yaml", "gateway.json"} {
		path, text, err := s.read(name)
		if err != nil {
			return err
		}
		var top section
		if err := yaml.Unmarshal([]byte(text), &top); err != nil {
			return fmt.Errorf("%s: %w; look there for a tab, an odd space or a key that is set twice", path, err)
		}
		r := &configReader{source: s, path: path}
		if r.readAll(top); r.errs != nil {
			return errors.Join(r.errs...)
		}
	}
	return nil
}

func (r *configReader) readAll(top section) {
	r.fill(keyTimezone, "timezone", top["timezone"])
	r.fill(keyHomeChannel, keyHomeChannel, top[keyHomeChannel])
	for platform, list := range r.below(top, "platform_toolsets") {
		r.noteToolsets(platform, "platform_toolsets."+platform, list)
	}
	for _, place := range discordPlaces {
		settings := r.below(top, place)
		r.readDiscord(settings)
		r.readDiscord(r.below(settings, "extra"))
	}
}

// below returns the section at a path such as platforms.discord, which is empty if there is none.
func (r *configReader) below(s section, path string) section {
	for name := range strings.SplitSeq(path, ".") {
		node := s[name]
		if s = nil; !node.IsZero() && node.Decode(&s) != nil {
			r.errs = append(r.errs, fmt.Errorf("%s:%d: %s must hold lines of key: value, each key once", r.path, node.Line, name))
		}
	}
	return s
}

func (r *configReader) readDiscord(settings section) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch node := settings[name]; {
		case name == "extra":
		case name == "enabled":
			on, err := setting.Bool().Parse(node.Value)
			r.discordOff = r.discordOff || err == nil && !on
		case name == "enabled_toolsets", name == "toolsets":
			r.noteToolsets("discord", name, node)
		case name == "home_channel" && node.Kind == yaml.MappingNode:
			r.fill(keyHomeChannel, name, r.below(settings, name)["chat_id"])
		default:
			r.fill(cmp.Or(renamed[name], "DISCORD_"+strings.ToUpper(name)), name, node)
		}
	}
}

// noteToolsets keeps a platform's first list of toolsets. An empty list allows none.
func (r *configReader) noteToolsets(platform, name string, list yaml.Node) {
	if _, set := r.toolsets[platform]; !set && list.Tag != "!!null" {
		r.toolsets[platform] = r.valueOf(name, list)
	}
}

// fill sets a key, unless the .env or an earlier section has. Which of two sections
// wins differs between versions of Hermes, so they must agree on who has access.
func (r *configReader) fill(key, name string, n yaml.Node) {
	v := r.valueOf(name, n)
	switch earlier, set := r.values[key]; {
	case v.text == "" && !v.unresolved:
	case !set:
		r.values[key] = v
	case earlier.inConfig && slices.Contains(accessKeys, key) && !slices.Equal(sortedItems(earlier), sortedItems(v)):
		r.errs = append(r.errs, fmt.Errorf("%s: %s differs from %s at %s; keep the one that you mean", v.place, v.name, earlier.name, earlier.place))
	}
}

func sortedItems(v value) []string { return slices.Sorted(slices.Values(setting.Items(v.text))) }

var reference = regexp.MustCompile(`\$\{(\w+)\}`)

func (r *configReader) valueOf(name string, n yaml.Node) value {
	v := value{name: name, place: fmt.Sprintf("%s:%d", r.path, n.Line), inConfig: true}
	v.text = reference.ReplaceAllStringFunc(strings.Join(scalars(&n), ","), func(ref string) string {
		name := strings.Trim(ref, "${}")
		v.unresolved = v.unresolved || r.lacks(name)
		return r.text(name)
	})
	return v
}

// scalars returns a value, or the entries of a list, as they were written.
func scalars(n *yaml.Node) (all []string) {
	switch {
	case n.Kind == yaml.AliasNode && n.Alias.Kind == yaml.ScalarNode:
		return scalars(n.Alias)
	case n.Kind == yaml.ScalarNode && n.Tag != "!!null":
		return []string{strings.TrimSpace(n.Value)}
	case n.Kind == yaml.AliasNode:
		n = n.Alias
	}
	for _, entry := range n.Content {
		// Only one alias is followed, since a list may hold itself.
		if entry.Kind != yaml.AliasNode || entry.Alias.Kind == yaml.ScalarNode {
			all = append(all, scalars(entry)...)
		} else {
			all = append(all, "<"+entry.Value+">") // No key takes this, so it is reported.
		}
	}
	return all
}

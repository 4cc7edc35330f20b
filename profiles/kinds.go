package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/internal/setting"
)

const wildcard = "*"

// pastedID is an id, bare or in a mention of a user, a role or a channel.
var pastedID = regexp.MustCompile(`^(?:(\d+)|<(?:@[!&]?|#)(\d+)>)$`)

func parsePastedID(item string) (chat.ID, bool) {
	m := pastedID.FindStringSubmatch(item)
	if m == nil {
		return 0, false
	}
	id, err := chat.ParseID(m[1] + m[2])
	return id, err == nil && id != 0
}

// The arguments of idsKind.
const withWildcard, withoutWildcard = true, false

func idsKind(allowAll bool) setting.Kind[idList] {
	return setting.Kind[idList]{
		Parse: func(text string) (list idList, _ error) {
			for i, item := range setting.Items(text) {
				switch id, ok := parsePastedID(item); {
				case ok:
					list.ids = append(list.ids, id)
				case item == wildcard && allowAll:
					list.all = true
				default:
					return idList{}, fmt.Errorf("entry %d is not a Discord id; turn on Developer Mode in Discord, "+
						"right-click the name and copy its id", i+1)
				}
			}
			return list, nil
		},
		Format: func(list idList) string { return formatList(list.all, list.ids, nil) },
	}
}

var (
	channelLink = regexp.MustCompile(`^https://[\w.]+/channels/\d+/(\d+)/?$`)
	// Discord keeps these out of channel names, so a name with one is a mistyped list or mention.
	channelAsTyped = regexp.MustCompile(`^#?([^#@<>\[\]"'*/]+)$`)
)

func channelListKind() setting.Kind[channelList] {
	return setting.Kind[channelList]{
		Hashes: true,
		Parse: func(text string) (list channelList, _ error) {
			for i, item := range setting.Items(text) {
				id, isID := parsePastedID(channelLink.ReplaceAllString(item, "$1"))
				switch name := channelAsTyped.FindStringSubmatch(item); {
				case isID:
					list.ids = append(list.ids, id)
				case item == wildcard:
					list.all = true
				case name != nil:
					list.names = append(list.names, strings.ToLower(name[1]))
				default:
					return channelList{}, fmt.Errorf("entry %d is not a channel; use an id, a name, #name or *", i+1)
				}
			}
			return list, nil
		},
		Format: func(list channelList) string { return formatList(list.all, list.ids, list.names) },
	}
}

func formatList(all bool, ids []chat.ID, names []string) string {
	if all {
		return wildcard
	}
	var items []string
	for _, id := range ids {
		items = append(items, id.String())
	}
	return strings.Join(append(items, names...), ",")
}

func joinWithCommas(items []string) string { return strings.Join(items, ",") }

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

func keyNamesKind() setting.Kind[[]string] {
	return setting.Kind[[]string]{
		Parse: func(text string) ([]string, error) {
			names := setting.Items(text)
			if slices.ContainsFunc(names, func(name string) bool { return !variableName.MatchString(name) }) {
				return nil, errors.New("use whole key names between commas, such as GITHUB_TOKEN,TZ")
			}
			return names, nil
		},
		Format: joinWithCommas,
	}
}

func agentURLKind() setting.Kind[string] {
	return refine(setting.BaseURL(), func(address string) error {
		if strings.HasSuffix(address, "/chat/completions") {
			return errors.New("leave out /chat/completions, which Postern adds")
		}
		return nil
	})
}

func avatarKind() setting.Kind[string] {
	return refine(setting.URL(), func(address string) error {
		if len(address) > 2048 {
			return errors.New("use at most 2048 characters, which is Discord's limit")
		}
		return nil
	})
}

// refine returns a kind that also refuses the values that check refuses.
func refine(kind setting.Kind[string], check func(string) error) setting.Kind[string] {
	parse := kind.Parse
	kind.Parse = func(text string) (string, error) {
		value, err := parse(text)
		if err != nil {
			return "", err
		}
		return value, check(value)
	}
	return kind
}

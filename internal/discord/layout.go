package discord

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"postern/internal/chat"
)

// A message with the flag IS_COMPONENTS_V2 can have no content. Where there is no
// webhook, a persona's name is then a text component in front of the others.
const (
	onlyComponents = 1 << 15
	textComponent  = 10

	maxComponents    = 40   // In one message, at any depth.
	maxComponentText = 4000 // In all of them together.
)

// OnlyComponents reports whether the fields of a message have the flag IS_COMPONENTS_V2.
func OnlyComponents(fields map[string]json.RawMessage) bool {
	return flagsOf(fields)&onlyComponents != 0
}

// SetOnlyComponents gives the fields of a message that flag.
func SetOnlyComponents(fields map[string]json.RawMessage) {
	fields["flags"] = json.RawMessage(strconv.Itoa(flagsOf(fields) | onlyComponents))
}

func flagsOf(fields map[string]json.RawMessage) int {
	flags, _ := strconv.Atoi(string(fields["flags"])) // Anything but a number is no flag.
	return flags
}

// A layoutComponent is as much of a component as Discord's limits count.
type layoutComponent struct {
	Type       int               `json:"type"`
	Content    string            `json:"content,omitempty"`
	Components []layoutComponent `json:"components,omitempty"`
	Accessory  *struct{}         `json:"accessory,omitempty"`
}

func nameComponent(name string) layoutComponent {
	return layoutComponent{Type: textComponent, Content: "**" + markup.ReplaceAllString(name, `\$0`) + ":**"}
}

// measure returns how many components there are, and how many characters of text.
func measure(components []layoutComponent) (count, text int) {
	for _, c := range components {
		n, length := measure(c.Components)
		if c.Accessory != nil {
			n++
		}
		count, text = count+1+n, text+length+utf8.RuneCountInString(c.Content)
	}
	return count, text
}

// componentsOf returns the components of a message that can have nothing else, as they are and as read.
func componentsOf(fields map[string]json.RawMessage) (raw []json.RawMessage, read []layoutComponent) {
	if !OnlyComponents(fields) || json.Unmarshal(fields["components"], &raw) != nil || json.Unmarshal(fields["components"], &read) != nil {
		return nil, nil
	}
	return raw, read
}

// withNameComponent returns a post's verbatim fields with its persona's name, if
// that must be a component. The name is left out where it would get the post refused.
func withNameComponent(p chat.Post) map[string]json.RawMessage {
	raw, read := componentsOf(p.Verbatim)
	if p.As.Name == "" || len(raw) == 0 {
		return p.Verbatim
	}
	name := nameComponent(p.As.Name)
	if count, text := measure(append(read, name)); count > maxComponents || text > maxComponentText {
		return p.Verbatim
	}
	fields := maps.Clone(p.Verbatim)
	first, _ := json.Marshal(name) // Neither can fail, for our own struct and for JSON that has been read.
	fields["components"], _ = json.Marshal(slices.Insert(raw, 0, first))
	return fields
}

// RemoveNameComponent takes out of a message's fields the name that it has when it is sent without a webhook.
func RemoveNameComponent(fields map[string]json.RawMessage, name string) {
	if raw, read := componentsOf(fields); len(raw) > 1 && read[0].Content == nameComponent(name).Content {
		fields["components"], _ = json.Marshal(raw[1:]) // It has just been read.
	}
}

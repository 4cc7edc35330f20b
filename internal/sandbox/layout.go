package sandbox

import (
	"cmp"
	"encoding/json"
)

const (
	flagOnlyComponents = 1 << 15 // IS_COMPONENTS_V2, which a message never loses.
	maxLayoutSize      = 40      // components in such a message, at any depth
	maxLayoutText      = 4000
)

// layout is the fields of the components that need flagOnlyComponents. All but the text pass unchecked.
type layout struct {
	Content     string          `json:"content,omitempty"`
	Accessory   json.RawMessage `json:"accessory,omitempty"`
	AccentColor json.RawMessage `json:"accent_color,omitempty"`
	Spoiler     json.RawMessage `json:"spoiler,omitempty"`
	Divider     json.RawMessage `json:"divider,omitempty"`
	Spacing     json.RawMessage `json:"spacing,omitempty"`
	Items       json.RawMessage `json:"items,omitempty"`
	File        json.RawMessage `json:"file,omitempty"`
}

// checkLayout applies the rules for components that a message's flags choose, and numbers the components.
func (v *version) checkLayout(flags int) error {
	const code = "MESSAGE_CANNOT_USE_LEGACY_FIELDS_WITH_COMPONENTS_V2"
	switch {
	case flags&flagOnlyComponents == 0:
		return checkComponents(v.components)
	case v.content != "":
		return invalid("content", code, "The 'content' field cannot be used when using MessageFlags.IS_COMPONENTS_V2")
	case len(v.embeds) > 0:
		return invalid("embeds", code, "The 'embeds' field cannot be used when using MessageFlags.IS_COMPONENTS_V2")
	}
	count, text := 0, ""
	var walk func([]component)
	walk = func(components []component) {
		for i := range components {
			c := &components[i]
			count++
			c.ID, text = cmp.Or(c.ID, count), text+c.Content
			if walk(c.Components); c.Accessory != nil {
				count++
			}
		}
	}
	walk(v.components)
	return cmp.Or(checkCount("components", count, 0, maxLayoutSize), checkText("components", text, 0, maxLayoutText))
}

package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	componentRow    = 1
	componentButton = 2
	componentMenu   = 3

	styleLink = 5
)

type component struct {
	Type       int         `json:"type"`
	ID         int         `json:"id"`
	Components []component `json:"components,omitempty"`

	CustomID string          `json:"custom_id,omitempty"`
	Disabled bool            `json:"disabled,omitempty"`
	Style    int             `json:"style,omitempty"`
	Label    string          `json:"label,omitempty"`
	URL      string          `json:"url,omitempty"`
	Emoji    *emoji          `json:"emoji,omitempty"`
	Options  json.RawMessage `json:"options,omitempty"`
	layout
}

// checkComponents applies the limits, and numbers the components as Discord does.
func checkComponents(rows []component) error {
	err, numbered := checkCount("components", len(rows), 0, 5), 0
	number := func(c *component) {
		numbered++
		c.ID = cmp.Or(c.ID, numbered)
	}
	taken := map[string]bool{}
	for i := range rows {
		row, at := &rows[i], fmt.Sprintf("components.%d.", i)
		if row.Type != componentRow {
			return notAChoice(at+"type", []int{componentRow})
		}
		number(row)
		err = cmp.Or(err, checkCount(at+"components", len(row.Components), 1, 5))
		for j := range row.Components {
			c := &row.Components[j]
			number(c)
			err = cmp.Or(err, c.check(fmt.Sprintf("%scomponents.%d.", at, j), taken))
		}
	}
	return err
}

func (c *component) check(at string, taken map[string]bool) error {
	isButton := c.Type == componentButton
	switch {
	case !isButton && c.Type != componentMenu:
		return notAChoice(at+"type", []int{componentButton, componentMenu})
	case isButton && (c.Style < 1 || c.Style > styleLink):
		return notAChoice(at+"style", []int{1, 2, 3, 4, styleLink})
	case isButton && c.Label == "" && c.Emoji == nil:
		return required(at + "label")
	case c.Style == styleLink && c.CustomID != "":
		return invalid(at+"custom_id", "BUTTON_COMPONENT_CUSTOM_ID_URL_MUTUALLY_EXCLUSIVE", "A custom id and url cannot both be specified")
	case c.Style == styleLink:
		return cmp.Or(checkText(at+"label", c.Label, 0, 80), checkText(at+"url", c.URL, 1, 512))
	case taken[c.CustomID]:
		return invalid(at+"custom_id", "COMPONENT_CUSTOM_ID_DUPLICATED", "Component custom id cannot be duplicated")
	}
	taken[c.CustomID] = true
	return cmp.Or(checkText(at+"label", c.Label, 0, 80), checkText(at+"custom_id", c.CustomID, 1, 100))
}

// flattenRows returns what the rows hold.
func flattenRows(rows []component) []component {
	var all []component
	for _, row := range rows {
		all = append(all, row.Components...)
	}
	return all
}

func interactive(rows []component) bool {
	return slices.ContainsFunc(flattenRows(rows), func(c component) bool { return c.Style != styleLink })
}

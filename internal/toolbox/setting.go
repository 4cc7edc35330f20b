package toolbox

import (
	"errors"
	"slices"
	"strings"

	"postern/internal/setting"
)

// Names has the name of every tool. Settings are checked before any feature
// exists, so a feature's tool must be listed here too.
var Names = []string{
	"read_messages", "post_message", "create_thread", "add_reaction", "ask_person", "delegate",
	"schedule", "list_schedules", "cancel_schedule",
}

// KeyTools has the names of the tools that a profile is given.
var KeyTools = setting.Declare(setting.Keys, setting.Kind[[]string]{Parse: parseNames, Format: formatNames}, setting.Spec{
	Name: "AGENT_TOOLS", Default: "none", Policy: true,
	Help: "The agent's [tools](tools.md): `all`, `none` or a list",
})

var errNames = errors.New("use all, none, or some of these between commas: " + strings.Join(Names, ", "))

// parseNames returns the names in the order of Names.
func parseNames(text string) ([]string, error) {
	items := setting.Items(strings.ToLower(text))
	switch {
	case slices.Equal(items, []string{"all"}):
		return Names, nil
	case slices.Equal(items, []string{"none"}):
		return nil, nil
	case len(items) == 0, slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(Names, item) }):
		return nil, errNames
	}
	return slices.DeleteFunc(slices.Clone(Names), func(name string) bool { return !slices.Contains(items, name) }), nil
}

func formatNames(names []string) string {
	switch len(names) {
	case 0:
		return "none"
	case len(Names):
		return "all"
	}
	return strings.Join(names, ",")
}

package profiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"postern/internal/setting"
)

// A label is a name that addresses a profile, and the place that gave it.
type label struct {
	name  string // In lower case.
	place string
}

// hasName reports whether p has a name, given in lower case.
func (p *Profile) hasName(name string) bool {
	return slices.ContainsFunc(p.labels, func(l label) bool { return l.name == name })
}

const maxLabel = 80

var bannedInUsername = regexp.MustCompile("(?i)discord|clyde|[@#:]|```")

// checkLabel refuses a name that could not address a single profile.
func checkLabel(name string) error {
	switch {
	case slices.Contains([]string{"all", "everyone", "here"}, strings.ToLower(name)):
		return errors.New("all, everyone and here mean more than one agent, so use another name")
	case name == "" || utf8.RuneCountInString(name) > maxLabel || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("use a name of 1 to %d characters on one line", maxLabel)
	}
	return nil
}

// checkUsername refuses what Discord would refuse as a webhook's username.
func checkUsername(name string) error {
	if bannedInUsername.MatchString(name) {
		return errors.New("use a name without discord, clyde, @, #, : or ```, which Discord refuses")
	}
	return checkLabel(name)
}

func displayNameKind() setting.Kind[string] {
	return setting.Kind[string]{
		Parse: func(text string) (string, error) {
			name := strings.TrimSpace(text)
			return name, checkUsername(name)
		},
		Format: func(name string) string { return name },
	}
}

func aliasesKind() setting.Kind[[]string] {
	return setting.Kind[[]string]{
		Parse: func(text string) (aliases []string, _ error) {
			// Not at spaces, which an alias may hold.
			for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;，、", r) }) {
				alias := strings.TrimPrefix(strings.TrimSpace(item), "@")
				if alias == "" {
					continue
				}
				if strings.ContainsAny(alias, `@[]"`) {
					return nil, errors.New("use bare names between commas")
				}
				if err := checkLabel(alias); err != nil {
					return nil, err
				}
				aliases = append(aliases, alias)
			}
			return aliases, nil
		},
		Format: joinWithCommas,
	}
}

// nameOwners maps each label to the ID of its profile.
type nameOwners map[string]string

// newNameOwners gives each folder its own name, and then each profile the
// names that it had before and still wants. So no edit to one profile can
// take a name from another, except by naming a folder after it.
func newNameOwners(results []loadResult, previous *Set) nameOwners {
	d := nameOwners{}
	for _, c := range results {
		if c.profile == nil {
			continue
		}
		for _, l := range c.profile.labels {
			if holder := previous.FindRoute(l.name); holder != nil && holder.ID == c.id {
				d[l.name] = c.id
			}
		}
	}
	for _, c := range results {
		d[c.id] = c.id
	}
	return d
}

// claim gives p all of its labels, or none.
func (d nameOwners) claim(p *Profile) error {
	for _, l := range p.labels {
		if holder, taken := d[l.name]; taken && holder != p.ID {
			return fmt.Errorf("%s: the name %q belongs to the profile %s; choose another", l.place, l.name, holder)
		}
	}
	for _, l := range p.labels {
		d[l.name] = p.ID
	}
	return nil
}

package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"postern/internal/chat"
	"postern/profiles"
)

// FindProfile returns the profile of a name, or says why there is none.
func FindProfile(set *profiles.Set, name string) (*profiles.Profile, error) {
	if p := set.Find(strings.TrimPrefix(name, "@")); p != nil {
		return p, nil
	}
	if p, ok := set.ProblemOf(name); ok {
		return nil, fmt.Errorf("the profile %s is off: %w", p.Profile, p.Err)
	}
	var ids []string
	for _, p := range set.Profiles {
		ids = append(ids, p.ID)
	}
	return nil, fmt.Errorf("there is no profile called %q; the home has [%s]", name, strings.Join(ids, ", "))
}

// Channels returns the channels that an id or a name may mean. Names are known
// only while connected. An id that Discord does not describe is returned bare.
func (s *Service) Channels(nameOrID string) []chat.Channel {
	nameOrID = strings.Trim(nameOrID, "<#>")
	id, _ := chat.ParseID(nameOrID) // Zero for a name.
	found := slices.DeleteFunc(s.Discord.Channels(), func(c chat.Channel) bool { return c.ID != id && !strings.EqualFold(c.Name, nameOrID) })
	if len(found) > 0 || id == 0 {
		return found
	}
	if s.Core.Ready() == nil { // No server lists a thread that has been archived.
		if c, err := s.Discord.LookUp(id); err == nil && !c.Direct() {
			return []chat.Channel{c}
		}
	}
	return []chat.Channel{{ID: id}}
}

// Channel returns the one channel that an id or a name means.
func (s *Service) Channel(nameOrID string) (chat.Channel, error) {
	found := s.Channels(nameOrID)
	if len(found) != 1 {
		return chat.Channel{}, fmt.Errorf("%d known channels are called %q; give the channel's id", len(found), nameOrID)
	}
	return found[0], nil
}

// ActingProfile returns the profile that a command names. For an agent that can
// only be its own, which it need not name.
func ActingProfile(set *profiles.Set, by chat.Actor, name string) (*profiles.Profile, error) {
	p, err := FindProfile(set, cmp.Or(name, by.Profile))
	if err == nil && by.IsAgent() && p.ID != by.Profile {
		return nil, fmt.Errorf("an agent acts only as itself, and this command was run by %s; name %[1]s in place of %s", by.Profile, name)
	}
	return p, err
}

// NameOf returns a profile's name for people or, if it is no longer loaded, its id.
func NameOf(set *profiles.Set, id string) string {
	if p := set.Get(id); p != nil {
		return p.Name
	}
	return id
}

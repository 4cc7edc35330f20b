package delivery

import (
	"fmt"

	"postern/internal/chat"
	"postern/internal/control"
)

// FindChannel is like s.Channel, but takes an id on trust only until Discord has
// listed the channels: a profile's policy goes by their names too.
func FindChannel(s *control.Service, nameOrID string) (chat.Channel, error) {
	c, err := s.Channel(nameOrID)
	switch listed := s.Core.Ready() == nil; {
	case !listed && err != nil:
		return c, ErrUnlisted
	case listed && len(s.Channels(nameOrID)) <= 1 && c.Guild == 0:
		return c, fmt.Errorf("the bot sees no channel %q; check the name or id, and that the bot may view it", nameOrID)
	}
	return c, err
}

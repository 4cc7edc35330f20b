package delivery

import (
	"errors"
	"fmt"
	"strings"

	"postern/internal/chat"
	"postern/internal/control"
)

// FindChannel is like s.Channel, but refuses an id that Discord denies. An id that Discord
// cannot be asked about is taken on trust, and checked when something is posted there.
func FindChannel(s *control.Service, nameOrID string) (chat.Channel, error) {
	c, err := s.Channel(nameOrID)
	switch listed := s.Core.Ready() == nil; {
	case !listed && err != nil:
		return c, ErrUnlisted
	case !listed:
	case err != nil && len(s.Channels(nameOrID)) == 0:
		return c, fmt.Errorf("the bot sees no channel %q; check the name, and that the bot may view it; for a thread, give its id", nameOrID)
	case c.Bare():
		_, err := s.Discord.LookUp(c.ID)
		if _, refused := errors.AsType[*chat.Refusal](err); refused || err == nil { // Without an error it is a direct conversation.
			return c, fmt.Errorf("the bot sees no channel %q; check the id, and that the bot may view it", strings.Trim(nameOrID, "<#>"))
		}
	}
	return c, err
}

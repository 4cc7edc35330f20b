package discord

import (
	"sync"
	"sync/atomic"

	"postern/internal/broadcast"
	"postern/internal/chat"
)

// shared is the state that all Clients of one Bots have in common,
// so that each recognises what another has posted or delivered.
type shared struct {
	botSet      atomic.Pointer[botSet]
	changed     broadcast.Signal // Notified when the set of bots, or the state of one, changes.
	merging     sync.Mutex       // Keeps an older directory from replacing a newer one.
	directory   atomic.Pointer[chat.Directory]
	ban         ban
	described   *cache[chat.ID, chat.Channel] // Channels that no server lists, such as archived threads.
	ownWebhooks *cache[chat.ID, struct{}]
	revisions   *cache[revision, struct{}]
	senders     *cache[chat.ID, *Client] // Who posted each message, and so can edit it.
	echoes      *cache[chat.ID, echo]    // Postern's latest messages. Older ones are found in history.
}

func newShared() *shared {
	return &shared{
		described:   newCache[chat.ID, chat.Channel](forever),
		ownWebhooks: newCache[chat.ID, struct{}](forever),
		revisions:   newCache[revision, struct{}](forever),
		echoes:      newCache[chat.ID, echo](forever),
		senders:     newCache[chat.ID, *Client](forever),
	}
}

func (s *shared) setBots(set *botSet) {
	s.botSet.Store(set)
	s.mergeDirectories()
	s.changed.Notify()
}

func (s *shared) mergeDirectories() {
	s.merging.Lock()
	defer s.merging.Unlock()
	s.directory.Store(s.botSet.Load().directory())
}

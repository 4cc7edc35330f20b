package discord

import (
	"sync"
	"sync/atomic"

	"postern/internal/broadcast"
	"postern/internal/chat"
)

// kin is what the Clients of one process know together, so that what one of
// them posts or hears is no news to another.
type kin struct {
	crew        atomic.Pointer[crew]
	changed     broadcast.Signal // Notified when the set of bots, or the state of one, changes.
	merging     sync.Mutex       // Keeps an older directory from replacing a newer one.
	directory   atomic.Pointer[chat.Directory]
	ownWebhooks *cache[chat.ID, struct{}]
	revisions   *cache[revision, struct{}]
	senders     *cache[chat.ID, *Client] // Who posted each message, and so can edit it.
	echoes      *cache[chat.ID, echo]    // Our latest messages. Older ones are found in history.
}

func newKin() *kin {
	return &kin{
		ownWebhooks: newCache[chat.ID, struct{}](forever),
		revisions:   newCache[revision, struct{}](forever),
		echoes:      newCache[chat.ID, echo](forever),
		senders:     newCache[chat.ID, *Client](forever),
	}
}

func (k *kin) setCrew(set *crew) {
	k.crew.Store(set)
	k.mergeDirectories()
	k.changed.Notify()
}

func (k *kin) mergeDirectories() {
	k.merging.Lock()
	defer k.merging.Unlock()
	k.directory.Store(k.crew.Load().directory())
}

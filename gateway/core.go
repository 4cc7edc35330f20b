package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/gateway/internal/loop"
	"postern/gateway/internal/outbox"
	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// maxBatch is the most messages that wait to be stored together.
const maxBatch = 256

// The core is the live state that the gateway's parts share.
type core struct {
	store     Store
	chat      Chat
	keys      Keys
	onAlert   func(work.Alert)
	log       *slog.Logger
	metrics   *metrics
	panics    *panics.Reporter
	loop      *loop.Loop
	gate      *gate
	leases    leases
	permits   permits
	reactions chan reaction

	settings atomic.Pointer[profiles.Set]
	live     atomic.Bool // Connected, and nothing missed is still unread.
	draining atomic.Bool

	// Only the loop may touch the rest.
	queue  *queue
	outbox *outbox.Outbox
	batch  []record.Message             // Messages that cause nothing, which the next commit stores.
	dirty  bool                         // A turn or a send may have become ready to start.
	leaked *lru.Cache[string, []string] // By turn, the masked secrets that operators have been told of.
	lastID chat.ID                      // The last value of syntheticID.
	// preparing has the profile of each turn whose script is running, by the turn's id.
	preparing map[string]string
	prepared  broadcast.Signal // A script has ended.
}

func newCore(c Config) *core {
	k := &core{
		store: c.Store, chat: c.Chat, keys: cmp.Or[Keys](c.Keys, noKeys{}), onAlert: c.Alert, log: c.Log,
		panics: panics.NewReporter(c.Log, c.Metrics), gate: newGate(), reactions: make(chan reaction, maxReactions), queue: newQueue(),
		preparing: make(map[string]string), permits: permits{awaited: make(map[string]time.Time)},
	}
	k.leaked, _ = lru.New[string, []string](maxLeaks) // Fails only for a size below 1.
	k.loop = loop.New(c.Log, k.panics, k.repair)
	k.metrics = newMetrics(c.Metrics, k.gate)
	k.outbox = outbox.New(&outbox.Discord{Chat: c.Chat, Live: k.live.Load}, &outbox.Mail{Mailer: c.Mail, Live: k.live.Load})
	return k
}

// view returns the settings and the directory as they stand, so that one step
// decides by one state of both.
func (k *core) view() view { return view{k.settings.Load(), k.chat.Directory()} }

// apply makes the live state agree with what has been stored.
func (k *core) apply(c record.Change, arrived time.Time) {
	k.gate.apply(c.Resumed, c.Halts)
	k.queue.apply(c.Turns, arrived)
	k.outbox.Apply(c.Posts)
	k.dirty = k.dirty || len(c.Turns)+len(c.Posts) > 0
}

// flush stores the batch.
func (k *core) flush(ctx context.Context) error { return k.newChange().commit(ctx) }

// drained reports whether a shutdown has nothing left to wait for.
func (k *core) drained() bool {
	return k.draining.Load() && !k.queue.agentsRunning() && (k.outbox.Drained() || !k.live.Load())
}

// syntheticID returns an id for a message that Discord never saw. It sorts among real ones.
func (k *core) syntheticID() chat.ID {
	if k.lastID.Time().After(time.Now().Add(time.Second)) {
		k.lastID = 0 // The clock has been set back.
	}
	k.lastID = max(k.lastID+1, chat.IDAt(time.Now())+mathrand.N[chat.ID](1<<20))
	return k.lastID
}

// newID returns an id for a turn or a post: unguessable, short enough for a
// Discord nonce, and rising with time so that indexes grow at their end.
func newID() string {
	return fmt.Sprintf("%011x%s", time.Now().UnixMilli(), strings.ToLower(rand.Text()[:13]))
}

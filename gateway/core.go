package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"strings"
	"sync"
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
	ledger    Ledger
	onAlert   func(work.Alert)
	log       *slog.Logger
	metrics   *metrics
	panics    *panics.Reporter
	loop      *loop.Loop
	gate      *gate
	leases    leases
	permits   permits
	reactions chan reaction

	transcriber Transcriber

	settings  atomic.Pointer[profiles.Set]
	reading   atomic.Pointer[reading]
	draining  atomic.Bool
	consulted sync.Map // From the *adapters.Turn of each call of Consult under way to its profile's ID.

	// Only the loop may touch the rest.
	queue     *queue
	requests  openRequests
	notes     noteQueue
	outbox    *outbox.Outbox
	batch     []record.Message             // Messages that cause nothing, which the next commit stores.
	dirty     bool                         // A turn or a send may have become ready to start.
	leaked    *lru.Cache[string, []string] // By turn, the masked secrets that operators have been told of.
	failures  *lru.Cache[failureKey, sharedFailure]
	lastID    chat.ID                   // The last value of syntheticID.
	announced map[string]announcedLimit // By rule and scope.
	// lastLimited has, by channel, the chain of the last notice of a limit there or in its threads.
	lastLimited map[chat.ID]string
	// preparing has the profile of each turn whose script is running, by the turn's id.
	preparing map[string]string
	prepared  broadcast.Signal // A script has ended.

	readingChanged  broadcast.Signal
	requestsChanged broadcast.Signal
}

func newCore(c Config) *core {
	k := &core{
		store: c.Store, chat: c.Chat, keys: cmp.Or[Keys](c.Keys, noKeys{}), ledger: cmp.Or[Ledger](c.Ledger, noLedger{}), onAlert: c.Alert, log: c.Log,
		panics: panics.NewReporter(c.Log, c.Metrics), gate: newGate(), reactions: make(chan reaction, maxReactions), queue: newQueue(), requests: newOpenRequests(),
		announced: make(map[string]announcedLimit), lastLimited: make(map[chat.ID]string),
		preparing: make(map[string]string), permits: permits{awaited: make(map[string]time.Time)},
	}
	k.leaked, _ = lru.New[string, []string](maxLeaks) // Fails only for a size below 1.
	k.failures, _ = lru.New[failureKey, sharedFailure](maxSharedFailures)
	k.transcriber, k.notes.running = cmp.Or[Transcriber](c.Transcriber, noTranscriber{}), make(map[chat.ID]context.CancelFunc)
	k.reading.Store(new(reading))
	k.loop = loop.New(c.Log, k.panics, k.repair)
	k.metrics = newMetrics(c.Metrics, k.gate)
	k.outbox = outbox.New(&outbox.Discord{Chat: c.Chat, Locate: k.locate, Live: k.maySend}, &outbox.Mail{Mailer: c.Mail, Live: k.maySend})
	return k
}

// view returns the settings and the directory as they stand, so that one step
// decides by one state of both.
func (k *core) view() view { return view{k.settings.Load(), k.chat.Directory()} }

// apply makes the live state agree with what has been stored.
func (k *core) apply(c record.Change, arrived time.Time) {
	k.gate.apply(c.Resumed, c.Halts)
	if len(c.Lifts) > 0 {
		k.updateReading(func(r *reading) { r.lifts = r.lifts.with(c.Lifts) })
	}
	k.queue.apply(c.Turns, arrived)
	if len(c.Requests) > 0 {
		k.requests.apply(c.Requests)
		k.requestsChanged.Notify()
	}
	k.outbox.Apply(c.Posts)
	k.notes.apply(c.VoiceNotes)
	k.dirty = k.dirty || len(c.Turns)+len(c.Requests)+len(c.Posts)+len(c.VoiceNotes) > 0
}

// flush stores the batch.
func (k *core) flush(ctx context.Context) error { return k.newChange().commit(ctx) }

// drained reports whether a shutdown has nothing left to wait for.
func (k *core) drained() bool {
	return k.draining.Load() && !k.queue.agentsRunning() && len(k.notes.running) == 0 && (k.outbox.Drained() || !k.live())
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

// Package gateway is Postern's core: it turns messages into turns and replies
// into posts, keeps each chain under its breaker, and obeys HALT.
//
// One goroutine, Run's, owns the live state and works in steps. A step reads,
// describes what should happen as one change, and commits it; only then does
// anything happen. So a step that fails can simply run again, and a new
// process recovers by applying what the store holds as if it were a change.
//
// Agents and sends run in goroutines of their own and report back as steps.
// They pass through the gate, which lets a HALT cancel them without waiting
// for the loop or the disk.
package gateway

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/broadcast"
	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

// inboxSize bounds the messages waiting for the loop. When it is full, Receive blocks.
const inboxSize = 512

// A Config holds what a Gateway works with. Only Mail and Alert may be left out.
type Config struct {
	Profiles *profiles.Set
	Store    Store
	Chat     Chat
	Mail     Mailer
	Agents   Agents
	Alert    func(work.Alert) // Must not block.
	Log      *slog.Logger
	Metrics  prometheus.Registerer
}

// A Gateway routes one home's messages. Any goroutine may call its methods.
type Gateway struct {
	store   Store
	chat    Chat
	mail    Mailer
	agents  Agents
	staff   map[string]work.Worker // By adapter.
	relays  map[string]work.Relay  // The same.
	onAlert func(work.Alert)
	log     *slog.Logger
	metrics *metrics
	actions []Action

	profiles atomic.Pointer[profiles.Set]
	fault    atomic.Pointer[error] // Why the store fails, while it does.
	live     atomic.Bool           // Connected, and nothing missed is still unread.
	draining atomic.Bool
	gate     *gate
	backfill *backfill

	inbox     chan step // What Discord delivers, in order.
	reports   chan step // Results and requests, which wait behind no burst.
	reactions chan reaction
	reloaded  chan struct{}
	stopped   chan struct{} // Closed when the loop has ended.
	workers   sync.WaitGroup

	// The rest belongs to the loop.
	unsaved   []record.Message // Messages that cause nothing, to be stored in a batch.
	chatter   *lru.Cache[speaker, chatter]
	queue     queue
	outbox    outbox
	referees  map[string]bool     // The chains being judged.
	approvals map[string]approval // By the id in their buttons.
	relayed   map[string]chat.ID  // The last message handed to each relayed profile.
	bursts    *lru.Cache[string, burst]
	stirred   bool             // Something may have become ready to start.
	changed   broadcast.Signal // Notified when a turn or a post changes.
	lastMade  chat.ID          // See madeID.
	arrived   time.Time        // When the message in hand reached Receive.
}

// New returns a Gateway that does nothing until Run.
func New(c Config) *Gateway {
	g := &Gateway{
		store:     c.Store,
		chat:      c.Chat,
		mail:      c.Mail,
		agents:    c.Agents,
		staff:     make(map[string]work.Worker),
		relays:    make(map[string]work.Relay),
		onAlert:   c.Alert,
		log:       c.Log,
		gate:      newGate(),
		backfill:  newBackfill(c.Chat),
		inbox:     make(chan step, inboxSize),
		reports:   make(chan step),
		reactions: make(chan reaction, maxReactions),
		reloaded:  make(chan struct{}, 1),
		stopped:   make(chan struct{}),
		queue:     newQueue(),
		outbox:    newOutbox(),
		referees:  make(map[string]bool),
		approvals: make(map[string]approval),
		relayed:   make(map[string]chat.ID),
	}
	g.chatter, _ = lru.New[speaker, chatter](maxSpeakers)
	g.bursts, _ = lru.New[string, burst](maxBursts) // Fails only on a size below one.
	g.metrics = newMetrics(c.Metrics, g.gate)
	panics.NewReporter(c.Log, c.Metrics)
	g.actions = g.ownActions()
	g.Reload(c.Profiles)
	return g
}

// Reload puts new settings in force. A running turn keeps those it began with.
func (g *Gateway) Reload(set *profiles.Set) {
	g.profiles.Store(set)
	select {
	case g.reloaded <- struct{}{}:
	default:
	}
}

// view returns the settings and the directory as they stand, so that one step
// decides by one state of both.
func (g *Gateway) view() view { return view{g.profiles.Load(), g.chat.Directory()} }

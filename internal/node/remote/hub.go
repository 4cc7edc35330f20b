package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// HubConfig is what a Hub needs. All but Log may be left out.
type HubConfig struct {
	// Lease is how long a node goes on working without contact.
	Lease time.Duration
	// Refusal returns why a node may have no work, as when it has been revoked, or nil. Its
	// work then ends with that error, and nothing that it sends is heeded.
	Refusal func(node string) error
	// Wanted reports whether the owner of some work is still running, by the record. Until it is not, the
	// work's log is kept, and work that an earlier gateway started goes on. When in doubt it must say yes.
	Wanted func(ctx context.Context, owner string) bool
	// Unconfirmed hears of the work that a node has been told to stop, and has not confirmed in two seconds.
	Unconfirmed func(ctx context.Context, node string, work []Ref)
	// Arrived hears of a node that has come into contact. It must not block.
	Arrived func(node string)
	Log     *slog.Logger
}

// A Hub is the gateway's side of all work on nodes. Any goroutine may use it.
type Hub struct {
	config HubConfig
	// ready is closed once the hub has read what the nodes reported to an earlier gateway. Run has then set the next four.
	ready    chan struct{}
	conn     *nats.Conn
	endpoint *endpoint
	from     jetstream.Stream
	started  time.Time
	// overdue is closed if NATS has kept the hub from being ready for so long that every node counts as away.
	overdue chan struct{}

	reading  sync.Mutex // Held while a part is read, since two consumers overlap when one replaces the other.
	lastRead uint64     // The stream's number for the last part that was read.

	mu       sync.Mutex
	nodes    map[string]*peer
	attempts map[work][]*Task
	share    int64 // maxShare, except in tests.
}

// work is what the attempts at one piece of work have in common.
type work struct{ kind, id string }

func workOf(r Ref) work { return work{r.Kind, r.ID} }

// NewHub returns a hub that does nothing until Run.
func NewHub(c HubConfig) *Hub {
	if c.Lease == 0 {
		c.Lease = DefaultLease
	}
	if c.Refusal == nil {
		c.Refusal = func(string) error { return nil }
	}
	if c.Arrived == nil {
		c.Arrived = func(string) {}
	}
	if c.Wanted == nil {
		c.Wanted = func(context.Context, string) bool { return false }
	}
	if c.Unconfirmed == nil {
		c.Unconfirmed = func(context.Context, string, []Ref) {}
	}
	return &Hub{config: c, ready: make(chan struct{}), overdue: make(chan struct{}), nodes: map[string]*peer{}, attempts: map[work][]*Task{}, share: maxShare}
}

// Lease returns how long a node goes on working without contact.
func (h *Hub) Lease() time.Duration { return h.config.Lease }

// Refusal returns why a node may have no work, or nil.
func (h *Hub) Refusal(node string) error { return h.config.Refusal(node) }

// Run serves the nodes over the gateway's connection until ctx ends. It may be called once.
func (h *Hub) Run(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	h.conn, h.endpoint = conn, &endpoint{ctx: ctx, cancel: stop, js: js, log: h.config.Log}
	defer h.endpoint.close()

	late := time.AfterFunc(awayAfter(h.config.Lease), func() { close(h.overdue) })
	defer late.Stop()
	var logs jetstream.ConsumeContext
	caughtUp := make(chan struct{})
	h.endpoint.retry("set up JetStream for the nodes", func(ctx context.Context) (err error) {
		logs, err = h.readLogs(ctx, sync.OnceFunc(func() { close(caughtUp) }))
		return err
	})
	if logs == nil {
		return nil
	}
	h.endpoint.writing.Go(func() { h.keepReading(ctx, logs) }) // It stops logs, so it runs even if ctx has ended.
	select {
	case <-caughtUp:
	case <-ctx.Done():
		return nil
	}
	late.Stop()
	h.started = time.Now()
	beats, err := conn.Subscribe(fromLease("*"), h.onBeat)
	if err != nil {
		return fmt.Errorf("listen to the nodes: %w", err)
	}
	defer beats.Unsubscribe() //nolint:errcheck // It fails only if the connection has closed.
	close(h.ready)
	h.sweepLoop(ctx)
	return nil
}

// senderOf returns the node that a subject belongs to. The server lets no other node publish there.
func senderOf(subject string) string {
	node, _, _ := strings.Cut(strings.TrimPrefix(subject, "postern.from."), ".")
	return node
}

func (h *Hub) onPart(m jetstream.Msg) {
	node := senderOf(m.Subject())
	var t *Task
	p, ok := partOf(m)
	if ok && m.Subject() == fromLog(node, p.Ref.token()) {
		t = h.account(node, p.Ref, sizeOf(m))
	}
	if t == nil {
		h.discard(m)
	} else if h.Refusal(node) == nil { // Otherwise the sweep ends the task, and deletes its log.
		t.take(p, m.Data())
	}
}

// task returns a node's task, which it adds if need be. The caller holds h.mu.
func (h *Hub) task(node string, ref Ref) *Task {
	p := h.peer(node)
	t := p.tasks[ref]
	if t == nil {
		t = &Task{session: newSession(h.endpoint.newWriter(ref, toLog(node, ref.token()))), Ref: ref, Node: node, hub: h}
		p.tasks[ref], h.attempts[workOf(ref)] = t, append(h.attempts[workOf(ref)], t)
	}
	return t
}

// forget undoes task. The caller holds h.mu.
func (h *Hub) forget(t *Task) {
	delete(h.nodes[t.Node].tasks, t.Ref)
	h.nodes[t.Node].stored -= t.stored
	w := workOf(t.Ref)
	if h.attempts[w] = slices.DeleteFunc(h.attempts[w], func(other *Task) bool { return other == t }); len(h.attempts[w]) == 0 {
		delete(h.attempts, w)
	}
}

// send may lose the grant. The answer to the node's next beat then says the same.
func (h *Hub) send(node string, g grant) {
	data, _ := json.Marshal(g) // Strings and numbers always encode.
	_ = h.conn.Publish(toLease(node), data)
}

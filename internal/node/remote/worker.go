package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// lastWords is how long a node that is shutting down tries to report how its jobs ended.
const lastWords = 3 * time.Second

// WorkerConfig is what a Worker needs.
type WorkerConfig struct {
	Name     string             // The node's.
	Dir      string             // For the marks of work that has begun. It must outlast a restart.
	Handlers map[string]Handler // By Ref.Kind.
	Log      *slog.Logger
}

// A Worker is a node's side of all its work.
type Worker struct {
	config   WorkerConfig
	conn     *nats.Conn
	endpoint *endpoint
	instance string
	running  sync.WaitGroup // The jobs.
	// shortened has a value after a grant has shortened the lease, for which the next beat may come too late.
	shortened chan struct{}

	mu       sync.Mutex
	jobs     map[Ref]*Job
	lease    time.Duration
	awake    time.Duration // Counted in beats, so that it stands still while the machine or the process sleeps.
	stopping bool
}

// Serve does the work that the gateway offers, until ctx ends. It returns once every job has stopped.
func Serve(ctx context.Context, conn *nats.Conn, c WorkerConfig) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	writing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	w := &Worker{
		config: c, conn: conn, endpoint: &endpoint{ctx: writing, cancel: giveUp, js: js, log: c.Log, keep: keepRead},
		instance: rand.Text(), shortened: make(chan struct{}, 1), jobs: map[Ref]*Job{}, lease: DefaultLease,
	}
	grants, err := conn.Subscribe(toLease(c.Name), w.onGrant)
	if err != nil {
		return fmt.Errorf("listen to the gateway: %w", err)
	}
	defer grants.Unsubscribe() //nolint:errcheck // It fails only if the connection has closed.

	var reading sync.WaitGroup
	reading.Go(func() { w.readOffers(ctx) })
	w.beatLoop(ctx)
	reading.Wait()

	w.stopAll()
	defer time.AfterFunc(lastWords, giveUp).Stop()
	w.running.Wait()
	w.send(beat{Leaving: true})
	_ = conn.FlushTimeout(time.Second) // Otherwise the gateway notices the silence.
	w.endpoint.close()
	return nil
}

func (w *Worker) stopAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopping = true
	for _, j := range w.jobs {
		j.stop(ErrNodeStopping)
	}
}

// readOffers reads the gateway's logs until ctx ends.
func (w *Worker) readOffers(ctx context.Context) {
	for warned := false; ctx.Err() == nil; {
		switch err := w.consume(ctx); {
		case errors.Is(err, jetstream.ErrConsumerNotFound):
			w.beat(true)
		case err != nil && !warned && ctx.Err() == nil:
			warned = true
			w.config.Log.Warn("cannot take work from the gateway yet; trying again", "err", err)
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
		}
	}
}

func (w *Worker) consume(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := w.endpoint.js.Consumer(limited, toStream, w.config.Name)
	if err != nil {
		return err
	}
	offers, err := consumer.Consume(w.onPart, append(slices.Clip(pullOptions), jetstream.ConsumeErrHandler(func(c jetstream.ConsumeContext, err error) {
		if errors.Is(err, jetstream.ErrNoHeartbeat) { // The consumer may be gone, which only a fresh look finds out.
			c.Stop()
		}
	}))...)
	if err != nil {
		return err
	}
	defer offers.Stop()
	select {
	case <-offers.Closed():
	case <-ctx.Done():
	}
	return nil
}

func (w *Worker) onPart(m jetstream.Msg) {
	defer m.Ack() //nolint:errcheck // The part then comes again, and is dropped as a copy.
	p, ok := partOf(m)
	if !ok || m.Subject() != toLog(w.config.Name, p.Ref.token()) {
		return
	}
	j := w.job(p.Ref)
	if j == nil {
		return
	}
	frames, err := j.add(p, m.Data())
	if err != nil && !errors.Is(err, errGap) { // What is missing went to the node's last process.
		j.stop(err)
	}
	for _, f := range frames {
		if f.Type == offerFrame {
			j.setPeer(p.Writer)
			w.accept(j, f.Data)
		} else {
			j.receive(f)
		}
	}
}

// job returns a job, which it adds if need be, or nil if the node is shutting down.
// A job that is added waits for its offer and its lease, or for the gateway to stop it.
func (w *Worker) job(ref Ref) *Job {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobs[ref]
	if j == nil && !w.stopping {
		j = &Job{session: newSession(w.endpoint.newWriter(ref, fromLog(w.config.Name, ref.token()))), Ref: ref, granted: make(chan struct{})}
		j.ctx, j.stop = context.WithCancelCause(context.Background())
		w.jobs[ref] = j
		w.running.Go(func() { w.run(j) })
	}
	return j
}

// accept asks for the first lease of a job that has been offered.
func (w *Worker) accept(j *Job, request json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !j.offered && j.ctx.Err() == nil {
		j.offered = true
		j.locked(func() { j.request = request })
		w.send(beat{Awake: w.awake, Jobs: []receipt{j.receipt()}, OneJob: true})
	}
}

func (w *Worker) onGrant(m *nats.Msg) {
	var g grant
	if m.Subject != toLease(w.config.Name) || json.Unmarshal(m.Data, &g) != nil {
		return
	}
	for _, ref := range g.Stop {
		if j := w.job(ref); j != nil {
			j.stop(ErrStopped)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range g.Forget {
		if j := w.jobs[ref]; j != nil && j.ended() {
			delete(w.jobs, ref)
		}
	}
	if g.Instance != w.instance {
		return
	}
	w.setLease(g.Lease)
	for _, r := range g.Renew {
		if j := w.jobs[r.Ref]; j != nil && j.offered {
			if j.renewed = max(j.renewed, g.Awake); !isClosed(j.granted) {
				close(j.granted)
			}
		}
	}
	for _, r := range slices.Concat(g.Renew, g.Unleased) {
		if j := w.jobs[r.Ref]; j != nil && j.out.confirm(r.position, awayAfter(w.lease)) {
			w.config.Log.Warn("the gateway lacks a part of a report, so it is sent again", "kind", r.Kind, "id", r.ID)
			j.out.resend()
		}
	}
}

// setLease is called with w.mu held.
func (w *Worker) setLease(lease time.Duration) {
	if lease < w.lease {
		select {
		case w.shortened <- struct{}{}:
		default:
		}
	}
	w.lease = lease
}

// beatLoop keeps the leases until ctx ends.
func (w *Worker) beatLoop(ctx context.Context) {
	reconnected := w.conn.StatusChanged(nats.CONNECTED)
	defer w.conn.RemoveStatusListener(reconnected)
	var pruned time.Time
	step := retryAfter // The gateway has yet to say how long the lease is.
	for next := time.After(step); ; {
		w.beat(false)
		select {
		case <-next:
			step = w.advance(step)
			next = time.After(step)
		case <-w.shortened:
			step = w.advance(0)
			next = time.After(step)
		case <-reconnected:
		case <-ctx.Done():
			return
		}
		if time.Since(pruned) > 24*time.Hour {
			pruned = time.Now()
			if err := pruneMarks(w.config.Dir); err != nil {
				w.config.Log.Warn("cannot delete the marks of old work", "err", err)
			}
		}
	}
}

// advance moves the clock on, stops the jobs whose lease has run out, and returns the time until the next beat.
func (w *Worker) advance(by time.Duration) (step time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awake += by
	for _, j := range w.jobs {
		if isClosed(j.granted) && j.ctx.Err() == nil && w.awake-j.renewed >= w.lease {
			w.config.Log.Warn("no contact with the gateway, so work is stopped", "kind", j.Ref.Kind, "id", j.Ref.ID, "lease", w.lease)
			j.stop(ErrLeaseExpired)
		}
	}
	return beatEvery(w.lease)
}

func (w *Worker) beat(noConsumer bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := beat{Awake: w.awake, NoConsumer: noConsumer}
	for _, j := range w.jobs {
		b.Jobs = append(b.Jobs, j.receipt())
	}
	w.send(b)
}

// send may lose the beat, since another follows. None is kept for a reconnection, when it would be stale.
func (w *Worker) send(b beat) {
	if b.Instance = w.instance; w.conn.IsConnected() {
		data, _ := json.Marshal(b) // Strings and numbers always encode.
		_ = w.conn.Publish(fromLease(w.config.Name), data)
	}
}

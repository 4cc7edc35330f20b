package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"postern/internal/broadcast"
)

const (
	// partSize is well below NATS's 1 MiB, so that a lease's renewal never waits long behind a part on a slow line.
	partSize = 128 << 10
	// maxBatch bounds what a reader holds before it can decode it. A frame may take half of that.
	maxBatch   = 64 << 20
	partHeader = "Postern-Part"
)

var (
	errGap      = errors.New("NATS has lost a part of what the node reported")
	errTooLarge = fmt.Errorf("a message between the gateway and a node may have %d MiB at most", maxBatch/2>>20)
)

// A frame is one entry of a log.
type frame struct {
	Type frameType       `json:"type"`
	Name string          `json:"name,omitempty"`
	Call string          `json:"call,omitempty"` // Joins a call with its answer.
	To   string          `json:"to,omitempty"`   // The writer of the gateway that is to answer a node's call.
	Data json.RawMessage `json:"data,omitempty"`
	Err  string          `json:"err,omitempty"`
}

type frameType string

const (
	offerFrame  frameType = "offer"
	begunFrame  frameType = "begun"
	eventFrame  frameType = "event"
	callFrame   frameType = "call"
	answerFrame frameType = "answer"
	cancelFrame frameType = "cancel" // The caller waits no longer.
	endFrame    frameType = "end"
)

// with returns the frame with a value, or else with an error.
func (f frame) with(v any, err error) frame {
	if err == nil {
		f.Data, err = json.Marshal(v)
	}
	if len(f.Data) > maxBatch/2 {
		f.Data, err = nil, errTooLarge
	}
	if err != nil {
		f.Err = err.Error()
	}
	return f
}

// A part is the header of one JetStream message, whose body is a piece of a batch of frames.
type part struct {
	Ref    Ref    `json:"ref"`
	Writer string `json:"writer"` // A restart of either side brings a new writer, which counts from 1.
	Seq    int64  `json:"seq"`
	Oldest int64  `json:"oldest"` // The first part that the writer can send again.
	First  bool   `json:"first,omitempty"`
	Last   bool   `json:"last,omitempty"`
}

func partOf(m jetstream.Msg) (p part, ok bool) {
	err := json.Unmarshal([]byte(m.Headers().Get(partHeader)), &p)
	return p, err == nil
}

// An endpoint is what the writers of one hub or one worker share.
type endpoint struct {
	ctx     context.Context // Its end gives up whatever is not stored yet.
	cancel  context.CancelFunc
	js      jetstream.JetStream
	log     *slog.Logger
	keep    time.Duration // How long a part that has been read is kept.
	writing sync.WaitGroup
	joining sync.Mutex // Keeps start from adding to writing once close waits for it.
}

// start runs fn on a goroutine that close waits for. If the endpoint has stopped, it does nothing and reports false.
func (e *endpoint) start(fn func()) bool {
	e.joining.Lock()
	defer e.joining.Unlock()
	if e.ctx.Err() != nil {
		return false
	}
	e.writing.Go(fn)
	return true
}

// close stops the endpoint, and waits for its goroutines.
func (e *endpoint) close() {
	e.joining.Lock()
	e.cancel()
	e.joining.Unlock()
	e.writing.Wait()
}

// A writer appends frames to a log, in order. Those that come while one batch is on its way make the next.
type writer struct {
	*endpoint
	ref     Ref
	subject string
	id      string
	seq     int64 // Only the goroutine that drains the queue uses it.
	drained broadcast.Signal

	mu        sync.Mutex
	queue     []frame
	history   history
	resending bool
	draining  bool
}

func (e *endpoint) newWriter(ref Ref, subject string) *writer {
	return &writer{endpoint: e, ref: ref, subject: subject, id: rand.Text()}
}

// write never blocks.
func (w *writer) write(f frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, f)
	w.startDraining()
}

// startDraining is called with w.mu held.
func (w *writer) startDraining() {
	if !w.draining {
		w.draining = w.start(w.drain)
	}
}

// flush waits until JetStream has stored all that was written.
func (w *writer) flush(ctx context.Context) error {
	for {
		drained := w.drained.Changed()
		w.mu.Lock()
		draining := w.draining
		w.mu.Unlock()
		if !draining {
			return w.ctx.Err()
		}
		select {
		case <-drained:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *writer) drain() {
	defer w.drained.Notify()
	for {
		parts, batch, ok := w.take()
		if !ok {
			return
		} else if len(parts) == 0 {
			parts = w.split(batch)
		}
		for _, p := range parts {
			w.publish(p)
		}
	}
}

// take returns the parts to send again, or else the next batch. If a resend finds no part, the batch
// may be empty: its header then tells the reader that what it waits for will not come.
func (w *writer) take() (again []keptPart, batch []frame, ok bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.resending {
		w.resending = false
		return w.history.unread(), nil, true
	}
	n := 0
	for size := 0; n < len(w.queue) && size < partSize; n++ {
		size += len(w.queue[n].Data)
	}
	batch, w.queue, w.draining = w.queue[:n], w.queue[n:], n > 0
	if n == 0 {
		w.queue = nil // Frees the frames that have been sent.
	}
	return nil, batch, n > 0
}

// split turns a batch into the log's next parts, and adds them to the history.
func (w *writer) split(batch []frame) (parts []keptPart) {
	data, _ := json.Marshal(batch) // Each frame's data has been encoded once already.
	for at := 0; at < len(data); at += partSize {
		w.seq++
		end := min(at+partSize, len(data))
		parts = append(parts, keptPart{part{Ref: w.ref, Writer: w.id, Seq: w.seq, First: at == 0, Last: end == len(data)}, data[at:end], time.Now()})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history.parts = append(w.history.parts, parts...)
	return parts
}

// publish tries until the part is stored. A reader drops the copies that this can leave.
func (w *writer) publish(p keptPart) {
	w.mu.Lock()
	p.Oldest = w.history.oldest(p.Seq)
	w.mu.Unlock()
	header, _ := json.Marshal(p.part) // Strings and numbers always encode.
	w.retry("store a message in JetStream", func(ctx context.Context) error {
		_, err := w.js.PublishMsg(ctx, &nats.Msg{Subject: w.subject, Header: nats.Header{partHeader: {string(header)}}, Data: p.data})
		return err
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history.stored = p.Seq // A resend ends with the last part, and no other begins before then.
}

// retry calls try until it succeeds or the endpoint stops, and logs the first failure.
func (e *endpoint) retry(what string, try func(context.Context) error) {
	for first := true; e.ctx.Err() == nil; first = false {
		ctx, cancel := context.WithTimeout(e.ctx, requestTimeout)
		err := try(ctx)
		cancel()
		if err == nil || e.ctx.Err() != nil {
			return
		}
		if first {
			e.log.Warn("cannot "+what+"; trying again", "err", err)
		}
		select {
		case <-time.After(retryAfter):
		case <-e.ctx.Done():
		}
	}
}

// A reader turns the parts of one log back into frames.
type reader struct {
	writer string
	seq    int64
	batch  []byte
}

// add returns the frames that a part completes. After a gap it drops parts until the missing one comes.
// If the writer no longer has that part, add returns errGap, and still the frames that are whole.
func (r *reader) add(p part, data []byte) (frames []frame, err error) {
	if p.Writer != r.writer {
		*r = reader{writer: p.Writer}
	}
	if r.seq < p.Oldest-1 {
		r.seq, r.batch, err = p.Oldest-1, nil, errGap
	}
	if p.Seq != r.seq+1 {
		return nil, err
	}
	if r.seq = p.Seq; !p.First && r.batch == nil {
		return nil, err
	}
	if r.batch = append(r.batch, data...); len(r.batch) > maxBatch {
		r.batch = nil
		return nil, errTooLarge
	}
	if p.Last {
		err, r.batch = errors.Join(err, json.Unmarshal(r.batch, &frames)), nil
	}
	return frames, err
}

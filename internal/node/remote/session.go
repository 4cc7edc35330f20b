package remote

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"postern/internal/broadcast"
)

var errEnded = errors.New("the work has ended")

// A Message is an event or a call from the other side.
type Message struct {
	Name string
	data json.RawMessage
	err  string // Why the sender could not encode the value.

	// Only a call has these.
	ctx    context.Context
	answer func(v any, err error)
}

// Decode reads the message's value.
func (m Message) Decode(v any) error { return decode(m.data, m.err, v) }

// IsCall reports whether the sender waits for Reply.
func (m Message) IsCall() bool { return m.answer != nil }

// Context returns a call's context, which ends when the caller waits no longer.
func (m Message) Context() context.Context { return m.ctx }

// Reply answers a call with a value, or else with an error, which keeps only its text.
func (m Message) Reply(v any, err error) { m.answer(v, err) }

func decode(data json.RawMessage, failure string, v any) error {
	switch {
	case failure != "":
		return errorFrom(failure)
	case v == nil:
		return nil
	}
	return json.Unmarshal(data, v)
}

// A session is one side of the exchange about a piece of work. Any goroutine may use it.
type session struct {
	out     *writer
	in      reader // Only the goroutine that receives from JetStream uses it.
	changed broadcast.Signal
	done    chan struct{}

	mu      sync.Mutex
	read    position // A copy of in's.
	inbox   []Message
	peer    string                        // On a node, the writer of the gateway's last offer.
	calls   map[string]*openCall          // This side's.
	serving map[string]context.CancelFunc // The other side's.
	end     error                         // Set when done is closed.
}

type openCall struct {
	frame    frame
	answer   frame // Set before answered is closed.
	answered chan struct{}
}

func newSession(out *writer) *session {
	return &session{out: out, done: make(chan struct{}), calls: map[string]*openCall{}, serving: map[string]context.CancelFunc{}}
}

// Send sends an event with a value that encodes as JSON. It never blocks, so call Flush between large events.
func (s *session) Send(name string, v any) {
	s.out.write(frame{Type: eventFrame, Name: name}.with(v, nil))
}

// Flush waits until JetStream has stored all that was sent.
func (s *session) Flush(ctx context.Context) error { return s.out.flush(ctx) }

// Call sends a request, in order with the events, and reads the answer into result, which may be nil.
// A node's call that is open when the gateway restarts is made again. One that was answered is not.
func (s *session) Call(ctx context.Context, name string, request, result any) error {
	c := &openCall{frame: frame{Type: callFrame, Name: name, Call: rand.Text()}.with(request, nil), answered: make(chan struct{})}
	id := c.frame.Call
	s.locked(func() {
		s.calls[id], c.frame.To = c, s.peer
		s.out.write(c.frame)
	})
	defer s.locked(func() { delete(s.calls, id) })
	select {
	case <-c.answered:
	case <-s.done:
	case <-ctx.Done():
	}
	switch {
	case isClosed(c.answered): // An answer that has come counts, whatever else has happened.
		return decode(c.answer.Data, c.answer.Err, result)
	case s.ended():
		return errEnded
	}
	s.out.write(frame{Type: cancelFrame, Call: id})
	return context.Cause(ctx)
}

// Next returns the other side's next event or call. After the last it returns
// io.EOF if the work has succeeded, and otherwise why it has not.
func (s *session) Next(ctx context.Context) (m Message, err error) {
	for {
		changed, found := s.changed.Changed(), false
		s.locked(func() {
			if found = len(s.inbox) > 0; found {
				m, s.inbox[0], s.inbox = s.inbox[0], Message{}, s.inbox[1:]
			} else {
				err = s.end
			}
		})
		if found || err != nil {
			return m, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Message{}, context.Cause(ctx)
		}
	}
}

// Done is closed once the work has ended. Next may still have messages.
func (s *session) Done() <-chan struct{} { return s.done }

func (s *session) ended() bool { return isClosed(s.done) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *session) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// add returns the frames that a part of the other side's log completes, as reader.add does.
func (s *session) add(p part, data []byte) ([]frame, error) {
	defer s.locked(func() { s.read = position{s.in.writer, s.in.seq} })
	return s.in.add(p, data)
}

// receipt returns how far the other side's log has been read.
func (s *session) receipt() receipt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return receipt{s.out.ref, s.read}
}

// receive takes an event, or a frame that concerns a call.
func (s *session) receive(f frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := Message{Name: f.Name, data: f.Data, err: f.Err}
	switch {
	case s.end != nil:
	case f.Type == eventFrame:
		s.inbox = append(s.inbox, m)
	case f.Type == callFrame && f.To != "" && f.To != s.out.id: // It was an earlier gateway's to answer.
	case f.Type == callFrame && s.serving[f.Call] != nil: // It is being answered.
	case f.Type == callFrame && len(s.serving) >= maxOpenCalls:
		s.out.write(frame{Type: answerFrame, Call: f.Call}.with(nil, errTooManyCalls))
	case f.Type == callFrame:
		ctx, cancel := context.WithCancel(s.out.ctx)
		m.ctx, s.serving[f.Call] = ctx, cancel
		m.answer = func(v any, err error) {
			s.out.write(frame{Type: answerFrame, Call: f.Call}.with(v, err))
			s.locked(func() { delete(s.serving, f.Call) })
			cancel()
		}
		s.inbox = append(s.inbox, m)
	case f.Type == answerFrame && s.calls[f.Call] != nil:
		s.calls[f.Call].answer = f
		close(s.calls[f.Call].answered)
		delete(s.calls, f.Call)
	case f.Type == cancelFrame && s.serving[f.Call] != nil:
		s.serving[f.Call]()
	}
	s.changed.Notify()
}

// setPeer makes the open calls again, if the gateway is another than the one that they went to.
func (s *session) setPeer(writer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peer == writer {
		return
	}
	s.peer = writer
	for _, c := range s.calls {
		c.frame.To = writer
		s.out.write(c.frame)
	}
}

// finish ends the session, unless it has ended. A nil err is a success.
func (s *session) finish(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end != nil {
		return
	}
	if s.end = err; err == nil {
		s.end = io.EOF
	}
	for _, cancel := range s.serving {
		cancel()
	}
	close(s.done)
	s.changed.Notify()
}

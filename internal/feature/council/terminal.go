package council

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/route"
	"postern/internal/work"
	"postern/profiles"
)

// haltPoll is how soon a terminal notices a halt, which another process stores.
const haltPoll = 200 * time.Millisecond

// commandLine asks from a terminal. It counts as an operator.
var commandLine = chat.Author{Kind: chat.Job, Name: "the command line"}

// A Terminal holds deliberations in the command's own process, with no gateway
// and no Discord. It obeys the stored halts.
type Terminal struct {
	*Service
	Home     string // Where it keeps its locks.
	Routes   *route.Table
	Progress io.Writer

	mu sync.Mutex // Keeps lines of progress whole.
}

// Begin reads a question, and stores it as a new deliberation.
func (t *Terminal) Begin(ctx context.Context, council *profiles.Profile, question io.Reader) (*Deliberation, error) {
	data, err := io.ReadAll(io.LimitReader(question, maxQuestion+1))
	d := &Deliberation{ID: work.TurnID(rand.Text()), Asker: commandLine.Name}
	if err == nil {
		d.Question, err = decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the question from standard input: %w", err)
	}
	return d, t.begin(ctx, council, d)
}

// Hold takes a stored deliberation from wherever it stands to its end.
func (t *Terminal) Hold(ctx context.Context, d *Deliberation) (Report, error) {
	council, err := Pick(t.Settings(), d.Council, chat.Channel{})
	if err != nil {
		return Report{}, err
	}
	release, err := t.claim(ctx, d.ID)
	if err != nil {
		return Report{}, err
	}
	defer release()
	if d, err = t.Find(ctx, d.ID); err != nil { // Its last holder may have only just ended.
		return Report{}, err
	}
	fmt.Fprintf(t.Progress, "Deliberation %s: %s\n", d.ID, d.Title)
	err = t.unlessHalted(ctx, council, func(ctx context.Context) error { return t.deliberate(ctx, council, d, t) })
	if err != nil {
		return Report{}, fmt.Errorf("%w; `postern deliberate --retry %s` goes on from here", err, d.ID)
	}
	return t.reportOn(ctx, council, d)
}

// claim makes this process a deliberation's only holder. A second would kill
// the first one's members as leftovers, and pay for their answers again.
func (t *Terminal) claim(ctx context.Context, id string) (release func(), _ error) {
	switch turn, err := record.OrZero(t.Store.Turn(ctx, id)); {
	case err != nil:
		return nil, err
	case turn.State.Open():
		return nil, errors.New("that deliberation is still going on in Discord; wait for its result")
	}
	l := flock.New(filepath.Join(t.Home, "deliberation-"+id+".lock"))
	if locked, err := l.TryLock(); !locked {
		return nil, cmp.Or(err, errors.New("that deliberation is still going on in another command; wait for it, or interrupt it"))
	}
	return func() {
		_ = os.Remove(l.Path()) // One that stays is empty, and stops nobody.
		_ = l.Close()
	}, nil
}

// Post shows a remark as a line of progress. Of an answer it shows the beginning.
func (t *Terminal) Post(_ context.Context, r work.PostRequest) error {
	const preview = 100
	line := markdown.Unescape(r.Text)
	if r.Profile != "" {
		line = r.Name + " answered: " + markdown.Clip(r.Text, preview)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	fmt.Fprintln(t.Progress, line)
	return nil
}

// Consult has a member answer, once nothing is left of an interrupted attempt.
func (t *Terminal) Consult(ctx context.Context, p *profiles.Profile, turn adapters.Turn) (reply adapters.Reply, _ error) {
	err := t.unlessHalted(ctx, p, func(ctx context.Context) (err error) {
		if err = t.Routes.Reap(turn.ID); err == nil {
			reply, err = t.Routes.For(p).Answer(ctx, turn, adapters.Discard{})
		}
		return err
	})
	return reply, err
}

// Probe gives a member its health check.
func (t *Terminal) Probe(ctx context.Context, p *profiles.Profile) error {
	return t.unlessHalted(ctx, p, func(ctx context.Context) error { return t.Routes.ProbeWithFallbacks(ctx, p) })
}

// unlessHalted runs fn as a profile's work, for as long as no halt covers that.
func (t *Terminal) unlessHalted(ctx context.Context, p *profiles.Profile, fn func(context.Context) error) error {
	if err := t.halted(ctx, p); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		for tick := time.Tick(haltPoll); ctx.Err() == nil; {
			select {
			case <-tick:
				if err := t.halted(ctx, p); err != nil {
					cancel(err)
				}
			case <-ctx.Done():
			}
		}
	})
	return fn(ctx)
}

// halted returns the halt that covers a profile as an error. One of everything
// is left to the council's own watcher, or the members would count as failed.
func (t *Terminal) halted(ctx context.Context, p *profiles.Profile) error {
	halts, err := t.Store.Halts(ctx)
	for _, h := range halts {
		if h.Covers(p.ID, chat.Channel{}) && (p.Adapter == Adapter || h.Kind == record.OneProfile) {
			return fmt.Errorf("%s is %w by %s, until `postern resume`", h.Label, work.ErrHalted, h.By)
		}
	}
	return err
}

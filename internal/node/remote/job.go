package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"postern/internal/atomicfile"
	"postern/internal/panics"
)

// A Handler does one kind of work on a node.
type Handler struct {
	// Run returns a result that encodes as JSON. When ctx ends it must stop the work and then return,
	// which confirms the stop. The cause is one of this package's errors.
	Run func(ctx context.Context, job *Job) (result any, err error)
	// Repeatable work does no harm if it is done twice, and leaves no mark.
	Repeatable bool
	// Resumable work outlives the node's process. After a restart Run is called again, with Job.Restarted,
	// where other work ends with ErrLost. When the cause is ErrNodeStopping, Run may leave the work running,
	// and what it returns is dropped.
	Resumable bool
}

// A Job is the node's side of one attempt at a piece of work.
type Job struct {
	*session
	Ref Ref
	// Restarted means that an earlier process of the node may have begun the work. Run must not begin it
	// again. If the gateway has stopped the work meanwhile, ctx has ended and the request may be missing.
	Restarted bool

	ctx     context.Context
	stop    context.CancelCauseFunc
	request json.RawMessage // Guarded by the session's lock.
	granted chan struct{}   // Closed by the first lease.

	ownsOpenMark bool // Only the job's goroutine uses it.

	// The worker's lock guards the rest.
	offered bool
	renewed time.Duration // By the worker's clock.
}

// Request reads what the gateway gave to Start.
func (j *Job) Request(v any) (err error) {
	j.locked(func() { err = json.Unmarshal(j.request, v) })
	return err
}

// run does the job once it has a lease, and reports how it ended. The worker keeps the job, for its log, until the gateway says to forget it.
func (w *Worker) run(j *Job) {
	select {
	case <-j.granted:
	case <-j.ctx.Done():
	}
	handler := w.config.Handlers[j.Ref.Kind]
	begun := isClosed(j.granted)
	result, err := w.handle(j, handler)
	j.finish(err)
	// The node's next process is offered the work that has not begun, or that goes on.
	if stopping := errors.Is(context.Cause(j.ctx), ErrNodeStopping); !stopping || begun && !handler.Resumable {
		j.out.write(frame{Type: endFrame}.with(result, err))
	}
	// The flush fails only when the worker gives up, and the gateway then finds the work lost.
	if j.out.flush(context.Background()) == nil && j.ownsOpenMark {
		_ = os.Remove(w.openMark(j.Ref)) // If it stays, it refuses one more attempt after a restart.
	}
	j.stop(nil)
}

func (w *Worker) handle(j *Job, handler Handler) (result any, err error) {
	mark := filepath.Join(w.config.Dir, j.Ref.token())
	switch {
	case handler.Run == nil:
		return nil, fmt.Errorf("the node %s cannot do work of the kind %q; give it the gateway's version of Postern", w.config.Name, j.Ref.Kind)
	case j.ctx.Err() != nil:
		if _, err := os.Stat(mark); err != nil || !handler.Resumable {
			return nil, context.Cause(j.ctx)
		}
		j.Restarted = true // Only the handler can stop what is left running.
	case !handler.Repeatable:
		if j.Restarted, err = setMark(mark); err == nil && !handler.Resumable {
			err = w.markOpen(j)
		} else if err == nil {
			err = atomicfile.SyncDir(w.config.Dir) // Not even a power cut may start a run twice. A turn cannot afford the wait.
		}
		if err != nil {
			return nil, fmt.Errorf("the node %s cannot note that the work has begun: %w", w.config.Name, err)
		} else if j.Restarted && !handler.Resumable {
			return nil, ErrLost
		}
		j.out.write(frame{Type: begunFrame}) // This frame tells the next gateway of the work, even if the node restarts too.
	}
	err = panics.Catch(func() (err error) {
		result, err = handler.Run(j.ctx, j)
		return err
	})
	if err != nil && j.ctx.Err() != nil {
		err = context.Cause(j.ctx)
	}
	return result, err
}

// openMark names a mark that all attempts at a piece of work share. It is there until JetStream has an attempt's end.
func (w *Worker) openMark(ref Ref) string {
	return filepath.Join(w.config.Dir, Ref{Kind: ref.Kind, ID: ref.ID}.token()+".open")
}

// markOpen counts a job as restarted if an earlier process of the node died in any attempt at its
// work. A gateway that has restarted too may never have heard of that attempt.
func (w *Worker) markOpen(j *Job) error {
	j.ownsOpenMark = true
	if by, err := os.ReadFile(w.openMark(j.Ref)); err == nil && len(by) > 0 {
		j.Restarted = j.Restarted || string(by) != w.instance
		return nil
	}
	return os.WriteFile(w.openMark(j.Ref), []byte(w.instance), 0o600)
}

func setMark(path string) (existed bool, _ error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, f.Close()
}

// pruneMarks deletes the marks of work that can no longer be offered.
func pruneMarks(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if info, statErr := e.Info(); statErr == nil && time.Since(info.ModTime()) > 4*keepFor {
			err = errors.Join(err, os.Remove(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

package council

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"postern/internal/markdown"
	"postern/internal/work"
)

const (
	// goneAfter is how long after its last poll a command is taken to have been killed.
	goneAfter = 2 * time.Second
	// previewLength is how much of an answer a line of progress shows.
	previewLength = 100
)

// A commandHost keeps a turn's posts for its command, since the turn has no channel.
type commandHost struct {
	work.Host
	progress *progress
	turn     string
}

func (h commandHost) Post(_ context.Context, r work.PostRequest) error {
	line := markdown.Unescape(r.Text)
	if r.Profile != "" {
		line = r.Name + " answered: " + markdown.Clip(r.Text, previewLength)
	}
	h.progress.update(h.turn, func(l *progressLog) { l.lines = append(l.lines, line) })
	return nil
}

// progress holds what the commands' turns have posted. The zero value is ready,
// and any goroutine may use it.
type progress struct {
	mu   sync.Mutex
	logs map[string]progressLog // By turn.
}

type progressLog struct {
	lines  []string
	polled time.Time
}

func (l progressLog) followed() bool { return time.Since(l.polled) < goneAfter }

func (p *progress) update(turn string, change func(*progressLog)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.logs == nil {
		p.logs = map[string]progressLog{}
	}
	l := p.logs[turn]
	change(&l)
	p.logs[turn] = l
}

// poll returns a turn's lines after the first seen, and notes that a command follows the turn.
func (p *progress) poll(turn string, seen int) (lines []string) {
	p.update(turn, func(l *progressLog) {
		l.polled, lines = time.Now(), slices.Clone(l.lines[min(max(seen, 0), len(l.lines)):])
	})
	return lines
}

// staysFollowed reports whether a command follows a turn. It waits for the next
// poll, since the command may have been killed a moment ago.
func (p *progress) staysFollowed(turn string) bool {
	last := p.log(turn)
	for ; last.followed(); time.Sleep(pollEvery) {
		if !p.log(turn).polled.Equal(last.polled) {
			return true
		}
	}
	return false
}

func (p *progress) log(turn string) progressLog {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.logs[turn]
}

func (p *progress) remove(turn string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.logs, turn)
}

// prune drops the logs that no command follows, and returns how many are left.
func (p *progress) prune() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.logs, func(_ string, l progressLog) bool { return !l.followed() })
	return len(p.logs)
}

// AwaitCommands returns once no command follows a deliberation, or ctx ends. It
// first calls waiting, if there is any such command.
func (s *Service) AwaitCommands(ctx context.Context, waiting func()) {
	waiting = sync.OnceFunc(waiting)
	for ctx.Err() == nil && s.progress.prune() > 0 {
		waiting()
		time.Sleep(pollEvery)
	}
}

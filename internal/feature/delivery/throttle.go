package delivery

import (
	"fmt"
	"slices"
	"time"

	"postern/internal/work"
)

const (
	// In a window, the first burst different alerts of a kind go out at once.
	// The rest go out together at its end, at most digestLines of them in words.
	window      = 15 * time.Minute
	burst       = 3
	digestLines = 10
)

// A throttle turns alerts into messages, without floods. The zero value is ready.
type throttle struct {
	spells map[work.AlertKind]*spell
	due    [][]string
}

// A spell is the alerts of one kind in one window.
type spell struct {
	ends  time.Time
	told  []string
	held  []string
	count int // Of those held back, repeats included.
}

func (t *throttle) add(a work.Alert, now time.Time) {
	t.expire(now)
	s := t.spells[a.Kind]
	if s == nil {
		s = &spell{ends: now.Add(window)}
		t.spells[a.Kind] = s
	}
	if len(s.told) < burst && !slices.Contains(s.told, a.Text) {
		s.told, t.due = append(s.told, a.Text), append(t.due, []string{a.Text})
		return
	}
	if s.count++; len(s.held) < digestLines && !slices.Contains(s.held, a.Text) {
		s.held = append(s.held, a.Text)
	}
}

// take returns the lines of each message that is due, and whether alerts are being held back.
func (t *throttle) take(now time.Time) (due [][]string, more bool) {
	t.expire(now)
	for _, s := range t.spells {
		more = more || s.count > 0
	}
	due, t.due = t.due, nil
	return due, more
}

func (t *throttle) expire(now time.Time) {
	if t.spells == nil {
		t.spells = make(map[work.AlertKind]*spell)
	}
	for kind, s := range t.spells {
		if now.Before(s.ends) {
			continue
		}
		if delete(t.spells, kind); s.count > 0 {
			heading := fmt.Sprintf("%d more like this in the last %.0f minutes; the log has them all:", s.count, window.Minutes())
			t.due = append(t.due, append([]string{heading}, s.held...))
		}
	}
}

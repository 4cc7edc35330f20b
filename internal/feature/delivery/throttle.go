package delivery

import (
	"fmt"
	"slices"
	"time"

	"postern/internal/work"
)

const (
	// In a window, the first burst different alerts of a kind go out at once.
	// The rest go out together at its end, quoting at most digestLines of them.
	windowLength = 15 * time.Minute
	burst        = 3
	digestLines  = 10
)

// A throttle turns alerts into messages, without floods. The zero value is ready.
type throttle struct {
	windows map[work.AlertKind]*alertWindow
	due     [][]string
}

// An alertWindow holds the alerts of one kind in one window.
type alertWindow struct {
	ends      time.Time
	sent      []string
	held      []string
	heldCount int // Repeats included.
}

func (t *throttle) add(a work.Alert, now time.Time) {
	t.expire(now)
	w := t.windows[a.Kind]
	if w == nil {
		w = &alertWindow{ends: now.Add(windowLength)}
		t.windows[a.Kind] = w
	}
	if len(w.sent) < burst && !slices.Contains(w.sent, a.Text) {
		w.sent, t.due = append(w.sent, a.Text), append(t.due, []string{a.Text})
		return
	}
	if w.heldCount++; len(w.held) < digestLines && !slices.Contains(w.held, a.Text) {
		w.held = append(w.held, a.Text)
	}
}

// take returns the lines of each message that is due, and whether alerts are being held back.
func (t *throttle) take(now time.Time) (due [][]string, more bool) {
	t.expire(now)
	for _, w := range t.windows {
		more = more || w.heldCount > 0
	}
	due, t.due = t.due, nil
	return due, more
}

func (t *throttle) expire(now time.Time) {
	if t.windows == nil {
		t.windows = make(map[work.AlertKind]*alertWindow)
	}
	for kind, w := range t.windows {
		if now.Before(w.ends) {
			continue
		}
		if delete(t.windows, kind); w.heldCount > 0 {
			heading := fmt.Sprintf("%d more like this in the last %.0f minutes; the log has them all:", w.heldCount, windowLength.Minutes())
			t.due = append(t.due, append([]string{heading}, w.held...))
		}
	}
}

package meter

import (
	"sync"

	"postern/internal/chat"
)

// Watch implements work.Meter.
func (m *Meter) Watch(a chat.Actor, route string, saw func(refusal error)) (stop func()) {
	w := &watcher{workKeyOf(a, route), saw}
	m.watchers.Store(w, nil)
	return func() { m.watchers.Delete(w) }
}

// watchers is a set of *watcher.
type watchers struct{ sync.Map }

type watcher struct {
	key workKey
	saw func(refusal error)
}

// A workKey names the calls of one piece of work on one route.
type workKey struct{ profile, chain, turn, route string }

func workKeyOf(a chat.Actor, route string) workKey { return workKey{a.Profile, a.Chain, a.Turn, route} }

// tell passes a call's refusal, or nil for a call that is under way, to those who watch its work.
func (ws *watchers) tell(a chat.Actor, route string, refusal error) {
	for entry := range ws.Range {
		if w := entry.(*watcher); w.key == workKeyOf(a, route) {
			w.saw(refusal)
		}
	}
}

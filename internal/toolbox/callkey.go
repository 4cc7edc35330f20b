package toolbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"postern/internal/chat"
)

// maxTurns bounds the turns whose calls are remembered. If a turn is forgotten
// and its process repeats a call after that, the repeat does not act.
const maxTurns = 4096

// callKeys gives each call its tool.Call.Key: a digest of the turn, the tool, the arguments, and
// the number of equal calls that have succeeded in this attempt at the turn. So two equal
// calls in one attempt act twice, and a new attempt that repeats them acts no more.
type callKeys struct {
	mu    sync.Mutex
	taken *lru.Cache[string, map[string]bool] // By scopeOf.
}

func newCallKeys() *callKeys {
	taken, _ := lru.New[string, map[string]bool](maxTurns) // It fails only for a size below one.
	return &callKeys{taken: taken}
}

// scopeOf names an actor's turn. A job's script has none, but has a chain of its own.
func scopeOf(a chat.Actor) string { return a.Profile + "/" + cmp.Or(a.Turn, a.Chain) }

// newAttempt starts the count of an actor's calls afresh.
func (k *callKeys) newAttempt(a chat.Actor) { k.taken.Remove(scopeOf(a)) }

// take returns the key of a call. After a failure, giveBack lets the next equal call have the same key.
func (k *callKeys) take(a chat.Actor, name string, arguments []byte) (key string, giveBack func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	scope := scopeOf(a)
	taken, known := k.taken.Get(scope)
	if !known {
		taken = map[string]bool{}
		k.taken.Add(scope, taken)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", scope, name, arguments))
	for n := 0; key == "" || taken[key]; n++ {
		key = fmt.Sprintf("tool-%x-%d", digest[:16], n)
	}
	taken[key] = true
	return key, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(taken, key)
	}
}

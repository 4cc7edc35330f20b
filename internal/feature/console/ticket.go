package console

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"sync"
	"time"
)

// tickets is a set of secrets that expire, each of which stands for a value.
// It is keyed by their hashes, so the time that a look-up takes reveals no secret.
type tickets struct {
	life time.Duration

	mu     sync.Mutex
	issued map[[sha256.Size]byte]ticket
}

type ticket struct {
	value   string
	expires time.Time
}

// issue returns a new secret that stands for value.
func (t *tickets) issue(value string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issued == nil {
		t.issued = make(map[[sha256.Size]byte]ticket)
	}
	maps.DeleteFunc(t.issued, func(_ [sha256.Size]byte, old ticket) bool { return !old.valid() })
	secret := rand.Text()
	t.issued[sha256.Sum256([]byte(secret))] = ticket{value, time.Now().Add(t.life)}
	return secret
}

// check returns what a secret stands for, and whether it is valid.
func (t *tickets) check(secret string) (value string, valid bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.issued[sha256.Sum256([]byte(secret))]
	return found.value, found.valid()
}

// spend revokes a secret, and reports whether it was valid.
func (t *tickets) spend(secret string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	hash := sha256.Sum256([]byte(secret))
	defer delete(t.issued, hash)
	return t.issued[hash].valid()
}

func (t ticket) valid() bool { return time.Now().Before(t.expires) }

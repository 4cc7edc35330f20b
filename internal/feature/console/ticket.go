package console

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"
)

// tickets is a set of secrets that expire, each of which stands for a value. It is keyed
// by their hashes, so neither its file nor the time that a look-up takes reveals a secret.
type tickets struct {
	life time.Duration
	file string // Where save keeps the set.

	mu     sync.Mutex
	issued map[string]ticket
}

type ticket struct {
	Value   string    `json:"value"`
	Expires time.Time `json:"expires"`
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// issue returns a new secret that stands for value.
func (t *tickets) issue(value string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issued == nil {
		t.issued = make(map[string]ticket)
	}
	maps.DeleteFunc(t.issued, func(_ string, old ticket) bool { return !old.valid() })
	secret := rand.Text()
	t.issued[hash(secret)] = ticket{value, time.Now().Add(t.life)}
	return secret
}

// check returns what a secret stands for, and whether it is valid.
func (t *tickets) check(secret string) (value string, valid bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.issued[hash(secret)]
	return found.Value, found.valid()
}

// spend revokes a secret, and reports whether it was valid.
func (t *tickets) spend(secret string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.issued, hash(secret))
	return t.issued[hash(secret)].valid()
}

// revokeAll revokes every secret.
func (t *tickets) revokeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.issued)
}

// load reads the set from its file, if there is one. It must be called before any other method.
func (t *tickets) load() error {
	data, err := os.ReadFile(t.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, &t.issued)
}

// save writes the set to its file. A write that fails halfway leaves a file that
// does not load, which signs everyone out and brings no revoked secret back.
func (t *tickets) save() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	data, _ := json.Marshal(t.issued) // Strings and times always encode.
	return os.WriteFile(t.file, data, 0o600)
}

func (t ticket) valid() bool { return time.Now().Before(t.Expires) }

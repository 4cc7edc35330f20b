// Package agentkey is how Postern knows its own child processes. Each is given a
// POSTERN_AGENT_KEY, which names an actor: one profile, in one chain. A command
// that comes with the key, or from a descendant of its process, is that actor's.
package agentkey

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"postern/internal/agentkey/db"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/internal/store/column"
)

const (
	sandboxPrefix = secret.AgentKeyPrefix + "sandbox_"
	// voidLife is how long a void key is kept, so that a HALT finds a daemon that still has it.
	voidLife = 90 * 24 * time.Hour
)

// Keys are the keys of one gateway. Any goroutine may use them.
type Keys struct {
	tables store.Tables[*db.Queries]
	home   string
	prefix string
}

// New returns the keys in a store. A sandbox's keys have a prefix of their own, which
// lets a command tell them from those of the real gateway on the same home.
func New(s *store.Store, home string, sandbox bool) *Keys {
	k := &Keys{tables: store.NewTables(s, db.New), home: home, prefix: secret.AgentKeyPrefix}
	if sandbox {
		k.prefix = sandboxPrefix
	}
	return k
}

// OfSandbox reports whether a sandbox has issued the key.
func OfSandbox(key secret.Value) bool { return strings.HasPrefix(key.Reveal(), sandboxPrefix) }

// Issue returns a new key, which works until Void or the end of this gateway.
func (k *Keys) Issue(ctx context.Context, a chat.Actor) (secret.Value, error) {
	return k.issue(ctx, a, "")
}

// IssueForRun returns a new key that works, across restarts, until VoidRun of the actor's turn.
func (k *Keys) IssueForRun(ctx context.Context, a chat.Actor) (secret.Value, error) {
	return k.issue(ctx, a, a.Turn)
}

func (k *Keys) issue(ctx context.Context, a chat.Actor, run string) (secret.Value, error) {
	key := secret.Value(k.prefix + rand.Text())
	return key, k.write(ctx, func(q *db.Queries) error { return q.AddKey(ctx, hash(key), encode(a), k.home, run) })
}

// Move changes the actor that a key stands for, as when its conversation begins another turn.
func (k *Keys) Move(ctx context.Context, key secret.Value, to chat.Actor) error {
	return k.write(ctx, func(q *db.Queries) error { return q.SetActor(ctx, encode(to), hash(key)) })
}

// Bind lets a key call the model of one route through the meter.
func (k *Keys) Bind(ctx context.Context, key secret.Value, route string) error {
	return k.write(ctx, func(q *db.Queries) error { return q.SetRoute(ctx, route, hash(key)) })
}

// Void makes a key cease to work.
func (k *Keys) Void(ctx context.Context, key secret.Value) error {
	return k.write(ctx, func(q *db.Queries) error { return q.Void(ctx, now(), hash(key)) })
}

// VoidRun makes the keys of a run's turn cease to work.
func (k *Keys) VoidRun(ctx context.Context, turn string) error {
	return k.write(ctx, func(q *db.Queries) error { return q.VoidRun(ctx, now(), turn) })
}

// Prune forgets the keys that have long been void.
func (k *Keys) Prune(ctx context.Context, _ time.Time) error {
	return k.write(ctx, func(q *db.Queries) error { return q.Prune(ctx, column.MillisOf(time.Now().Add(-voidLife))) })
}

func (k *Keys) write(ctx context.Context, change func(*db.Queries) error) error {
	if err := k.tables.Write(ctx, change); err != nil {
		return fmt.Errorf("store an agent's key: %w", err)
	}
	return nil
}

// A Holder is whom a key stands for.
type Holder struct {
	Actor chat.Actor
	Route string // The one that Bind gave it, if any.
	Works bool   // The key is not void.
}

// Holder returns whom a key stands for, or record.ErrNotFound.
func (k *Keys) Holder(ctx context.Context, key secret.Value) (Holder, error) {
	row, err := store.Read(ctx, k.tables, func(q *db.Queries) (db.KeyRow, error) { return q.Key(ctx, hash(key)) })
	if err != nil {
		return Holder{}, err
	} else if k.isCopyOf(row.Home) {
		return Holder{}, record.ErrNotFound
	}
	h := Holder{Route: row.Route}
	// A damaged row must not pass for the zero Actor, which is an operator.
	h.Works = json.Unmarshal([]byte(row.Actor), &h.Actor) == nil && h.Actor.IsAgent() && row.Voided == 0
	return h, nil
}

// isCopyOf reports whether a key's home is another folder, from which this database
// was copied. That home's agents are not ours. If the folder is gone, the home has moved.
func (k *Keys) isCopyOf(home string) bool {
	if home == k.home {
		return false
	}
	_, err := os.Stat(home)
	return err == nil && !sameFolder(home, k.home)
}

func hash(key secret.Value) string {
	sum := sha256.Sum256([]byte(key.Reveal()))
	return hex.EncodeToString(sum[:])
}

func encode(a chat.Actor) string {
	text, _ := json.Marshal(a) // Strings and ids always encode.
	return string(text)
}

func now() column.Millis { return column.MillisOf(time.Now()) }

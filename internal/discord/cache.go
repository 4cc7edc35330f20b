package discord

import (
	"math"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	cacheSize               = 1024
	forever   time.Duration = math.MaxInt64
)

// A cache holds each value for ttl. When full it evicts the least recently
// used, which at worst costs a request, or repeats an edit or a log line.
type cache[K comparable, V any] struct {
	ttl     time.Duration
	entries *lru.Cache[K, cached[V]]
}

type cached[V any] struct {
	value V
	since time.Time
}

func newCache[K comparable, V any](ttl time.Duration) *cache[K, V] {
	entries, _ := lru.New[K, cached[V]](cacheSize) // Fails only on a size below one.
	return &cache[K, V]{ttl, entries}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	if e, ok := c.entries.Get(key); ok && time.Since(e.since) < c.ttl {
		return e.value, true
	}
	return value, false
}

// add stores a value unless the key is present, even expired, and reports whether it stored.
func (c *cache[K, V]) add(key K, value V) bool {
	had, _ := c.entries.ContainsOrAdd(key, cached[V]{value, time.Now()})
	return !had
}

func (c *cache[K, V]) keys() []K          { return c.entries.Keys() }
func (c *cache[K, V]) put(key K, value V) { c.entries.Add(key, cached[V]{value, time.Now()}) }
func (c *cache[K, V]) forget(key K)       { c.entries.Remove(key) }
func (c *cache[K, V]) clear()             { c.entries.Purge() }

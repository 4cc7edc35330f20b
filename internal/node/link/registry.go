package link

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nkeys"

	"postern/internal/broadcast"
)

// A Node is a machine that has joined, as it last reported itself.
type Node struct {
	Name        string    `json:"name"`
	Key         string    `json:"key"` // Public. A node that joins again has another.
	Version     string    `json:"version"`
	Load        Load      `json:"load"`
	Joined      time.Time `json:"joined"`
	LastContact time.Time `json:"last_contact"`
	Online      bool      `json:"online"`            // It runs, has reported lately, and is not refused.
	Refusal     string    `json:"refusal,omitempty"` // Why the gateway gives it no work.
}

// A pending is an invitation that has not been used.
type pending struct {
	Digest  string    `json:"digest"` // Of the token.
	Expires time.Time `json:"expires"`
}

// A roster is what the registry keeps on disk. Both maps go by the node's name.
type roster struct {
	Nodes       map[string]Node    `json:"nodes"`
	Invitations map[string]pending `json:"invitations"`
}

// A registry knows who has joined, who may, and who is there.
type registry struct {
	path    string
	log     *slog.Logger
	damaged error // Why the file cannot be read. It is then never overwritten.
	changed broadcast.Signal

	mu sync.Mutex
	roster
	silence map[string]*time.Timer // For each node, marks it as away.
}

func openRegistry(path string, log *slog.Logger) *registry {
	r := &registry{path: path, log: log, silence: map[string]*time.Timer{}}
	if err := readJSON(path, &r.roster); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.damaged = fmt.Errorf("%w; restore the file, or delete it and invite the nodes again", err)
	}
	r.roster = r.clone()
	for name, node := range r.Nodes {
		node.Online = false
		r.Nodes[name] = node
	}
	return r
}

// clone returns a copy whose maps are not nil.
func (r roster) clone() roster {
	next := roster{map[string]Node{}, map[string]pending{}}
	maps.Copy(next.Nodes, r.Nodes)
	maps.Copy(next.Invitations, r.Invitations)
	return next
}

// commit applies an edit once it is stored. The caller holds mu.
func (r *registry) commit(edit func(next roster)) error {
	if r.damaged != nil {
		return r.damaged
	}
	next := r.clone()
	edit(next)
	if err := writeJSON(r.path, next); err != nil {
		return fmt.Errorf("store the list of nodes: %w", err)
	}
	r.roster = next
	r.changed.Notify()
	return nil
}

func (r *registry) list() []Node {
	r.mu.Lock()
	defer r.mu.Unlock()
	nodes := slices.AppendSeq([]Node{}, maps.Values(r.Nodes))
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

func (r *registry) get(name string) (Node, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	node, ok := r.Nodes[name]
	return node, ok
}

// invite stores a token for a name, in place of any earlier token.
func (r *registry) invite(name, token string, expires time.Time) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, joined := r.Nodes[name]; joined {
		return fmt.Errorf("the node %s has already joined; choose another name, or run `postern nodes revoke %[1]s` first", name)
	}
	return r.commit(func(next roster) { next.Invitations[name] = pending{digest([]byte(token)), expires} })
}

// revoke forgets a node or its invitation. It returns the node's key, if it had joined.
func (r *registry) revoke(name string) (key string, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	node, joined := r.Nodes[name]
	if _, invited := r.Invitations[name]; !joined && !invited && r.damaged == nil {
		return "", fmt.Errorf("there is no node %.40q; `postern nodes` lists them", name)
	}
	return node.Key, r.commit(func(next roster) {
		delete(next.Nodes, name)
		delete(next.Invitations, name)
	})
}

// identify returns the node that has a key or else, with joined false, the name that a token invites.
func (r *registry) identify(key, token string) (name string, joined bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := r.owner(key); name != "" {
		return name, true
	}
	for name, invitation := range r.Invitations {
		if invitation.accepts(token) {
			return name, false
		}
	}
	return "", false
}

func (r roster) owner(key string) string {
	for name, node := range r.Nodes {
		if node.Key == key {
			return name
		}
	}
	return ""
}

func (p pending) accepts(token string) bool {
	return p.Digest == digest([]byte(token)) && time.Now().Before(p.Expires)
}

// greet takes a node's hello, and enrols the node if it is invited. The error is
// the refusal. mismatch, if not nil, is why the node's version cannot work here.
func (r *registry) greet(name string, h hello, mismatch error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if node, joined := r.Nodes[name]; !joined || node.Key != h.Key {
		if err := r.enrol(name, h, mismatch); err != nil {
			return err
		}
	}
	node := r.Nodes[name]
	node.Version, node.Load, node.LastContact = h.Version, h.Load, time.Now()
	node.Online, node.Refusal = !h.Absent && mismatch == nil, ""
	if mismatch != nil {
		node.Refusal = mismatch.Error()
	}
	r.update(node)
	if timer := r.silence[name]; timer != nil {
		timer.Reset(awayAfter)
	} else {
		r.silence[name] = time.AfterFunc(awayAfter, func() { r.markAway(name) })
	}
	return mismatch
}

func (r *registry) enrol(name string, h hello, mismatch error) error {
	switch {
	case h.Token == "":
		return errRevoked(name)
	case !r.Invitations[name].accepts(h.Token):
		return errSpent(name)
	case !nkeys.IsValidPublicUserKey(h.Key) || r.owner(h.Key) != "":
		return errors.New("a node must join with a new key of its own")
	case mismatch != nil: // The invitation stays good for after the upgrade.
		return mismatch
	}
	err := r.commit(func(next roster) {
		delete(next.Invitations, name)
		next.Nodes[name] = Node{Name: name, Key: h.Key, Version: h.Version, Joined: time.Now(), LastContact: time.Now()}
	})
	if err == nil {
		r.log.Info("a node has joined", "node", name, "key", h.Key)
	}
	return err
}

func (r *registry) markAway(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if node, ok := r.Nodes[name]; ok && time.Since(node.LastContact) >= awayAfter {
		node.Online = false
		r.update(node)
	}
}

// update replaces a node's report in memory. The caller holds mu.
func (r *registry) update(node Node) {
	was := r.Nodes[node.Name]
	r.Nodes[node.Name] = node
	if was.Online != node.Online || was.Refusal != node.Refusal {
		r.log.Info("a node's state has changed", "node", node.Name, "version", node.Version, "state", node.State())
		r.changed.Notify()
	}
}

// close stores each node's last report.
func (r *registry) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.silence) == 0 { // No node has reported.
		return nil
	}
	for _, timer := range r.silence {
		timer.Stop()
	}
	clear(r.silence)
	return r.commit(func(roster) {})
}

func errRevoked(name string) error {
	return fmt.Errorf("the node %s is revoked, or unknown there; run `postern nodes invite %[1]s` on the gateway, and join again", name)
}

func errSpent(name string) error {
	return fmt.Errorf("the invitation has been used or withdrawn, or is over ten minutes old; run `postern nodes invite %s` on the gateway for another", name)
}

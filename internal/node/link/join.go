package link

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// The files of a node. The second becomes the first when the gateway accepts the node.
const (
	identityFile = "node.json"
	joiningFile  = "joining.json"
)

// joinInbox is the part of a node's inbox that an invitation opens.
const joinInbox = "join"

// An identity is what a node keeps: its gateway, and its own key.
type identity struct {
	address
	Seed       string `json:"seed"`       // The private nkey. It never leaves the node.
	Invitation string `json:"invitation"` // The digest of the token that the key was made for.
}

// Join makes a key in cfg.Dir, and has the gateway accept it. Only then does it
// replace any earlier key. After an error it may be called again.
func Join(ctx context.Context, cfg NodeConfig, text string) (Joined, error) {
	i, err := parseInvitation(text)
	if err != nil {
		return Joined{}, err
	}
	path := filepath.Join(cfg.Dir, joiningFile)
	id, err := identityFor(i, path)
	if err != nil {
		return Joined{}, fmt.Errorf("write the node's key: %w", err)
	}
	c, err := connect(cfg, id, nats.Token(i.Token), nats.NoReconnect(), nats.CustomInboxPrefix(inboxPrefix(i.Name)+"."+joinInbox))
	switch {
	case i.External && (turnedAway(err) || errors.Is(err, nats.ErrNkeysNotSupported)): // The second, until it has any nkey.
		return Joined{}, id.errNoUser(cfg.Rights)
	case turnedAway(err):
		return Joined{}, errSpent(i.Name)
	case err != nil:
		return Joined{}, fmt.Errorf("cannot reach %s: %w; check that the gateway runs, and that its POSTERN_NODES_URL is an address that this machine can reach", i.URL, err)
	}
	defer c.Conn.Close()
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := c.report(ctx, hello{Token: i.Token, Absent: true}); err != nil {
		return Joined{}, err
	}
	return Joined{Name: i.Name, URL: i.URL}, rename(path, filepath.Join(cfg.Dir, identityFile))
}

// turnedAway reports whether a server has refused a key. The server closes the connection
// at once, so a client that is near may fail in its next write, and never read the reason.
func turnedAway(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, nats.ErrAuthorization) || ok && failed.Op == "write"
}

// identityFor returns the key that an earlier attempt made for this invitation, or
// stores a new key. Each invitation has its own, so a revoked key stays revoked.
func identityFor(i invitation, path string) (id identity, _ error) {
	if readJSON(path, &id) == nil && id.Invitation == digest([]byte(i.Token)) {
		return id, nil
	}
	key, err := nkeys.CreateUser()
	if err != nil {
		return id, err
	}
	seed, _ := key.Seed() // A new pair has both halves.
	id = identity{address: i.address, Seed: string(seed), Invitation: digest([]byte(i.Token))}
	return id, writeJSON(path, id)
}

// Membership returns the gateway that a node has joined, without connecting.
func Membership(cfg NodeConfig) (Joined, error) {
	id, err := readIdentity(cfg.Dir)
	return Joined{Name: id.Name, URL: id.URL}, err
}

func readIdentity(dir string) (id identity, _ error) {
	err := readJSON(filepath.Join(dir, identityFile), &id)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("this home has not joined a gateway; run `postern nodes invite NAME` there, and the line that it prints here")
	}
	return id, err
}

// errNoUser gives the lines that an external cluster needs in order to admit the node.
func (id identity) errNoUser(rights Rights) error {
	key, _ := nkeys.FromSeed([]byte(id.Seed)) // connect has read it.
	public, _ := key.PublicKey()
	list := func(subjects []string) string {
		for i, subject := range subjects {
			subjects[i] = `"` + subject + `"`
		}
		return "[" + strings.Join(subjects, ", ") + "]"
	}
	publish, subscribe := rights.all(id.Name)
	return fmt.Errorf("the NATS cluster does not know this node's key yet. Add this user to the gateway's account on each server, "+
		"reload them, and run the same command again:\n\n{nkey: %s, permissions: {\n  publish: %s\n  subscribe: %s\n}}",
		public, list(publish), list(subscribe))
}

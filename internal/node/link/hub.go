package link

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// Config is what a Hub needs.
type Config struct {
	Settings
	Dir     string // Holds the list of nodes, the certificate and the embedded server's streams.
	Version string
	Rights  Rights
	Log     *slog.Logger
}

// A Hub is the gateway's end of the link. It lists, invites and revokes nodes also
// when it is not started. Only the holder of the home's lock may have one. Apart
// from Start and Close, any goroutine may call its methods.
type Hub struct {
	cfg      Config
	registry *registry
	server   *embedded // Nil with an external cluster.
	conn     *nats.Conn
}

// NewHub returns a Hub that knows the nodes that have joined. It starts nothing.
func NewHub(cfg Config) *Hub {
	return &Hub{cfg: cfg, registry: openRegistry(filepath.Join(cfg.Dir, "nodes.json"), cfg.Log)}
}

// Start starts the embedded server, or begins to connect to the cluster. If nodes
// are off it does nothing. Call Close afterwards, also after an error.
func (h *Hub) Start() (err error) {
	if !h.cfg.On() {
		return nil
	}
	if err := errors.Join(h.cfg.Check(), h.registry.damaged); err != nil {
		return err
	}
	rollCall := func(conn *nats.Conn) { _ = conn.Publish(rollCallSubject, nil) } // If it is lost, nodes report in their own time.
	options := append(lasting(h.cfg.Log), nats.Name("postern"), nats.IgnoreAuthErrorAbort(), nats.ReconnectHandler(rollCall))
	if h.cfg.Listen != "" {
		if h.server, err = startServer(h.cfg, h.registry); err != nil {
			return err
		}
		options = append(options, nats.InProcessServer(h.server), signWith(h.server.gatewayKey))
	}
	if h.conn, err = nats.Connect(h.cfg.Cluster.Reveal(), options...); err != nil {
		return fmt.Errorf("connect to NATS: %w", err)
	}
	if _, err := h.conn.Subscribe(helloPrefix+"*", h.greet); err != nil {
		return fmt.Errorf("listen for nodes: %w", err)
	}
	rollCall(h.conn)
	if h.conn.IsConnected() {
		_ = h.conn.Flush() // A node that joins next is heard. A failure shows in Warnings.
	}
	return nil
}

// Close ends the connection and the embedded server.
func (h *Hub) Close() error {
	if h.conn != nil {
		h.conn.Close()
	}
	if h.server != nil {
		h.server.stop()
	}
	return h.registry.close()
}

// Conn returns the gateway's connection, or nil if nodes are off or the Hub is not
// started. With an external cluster it may still be connecting. It never gives up.
func (h *Hub) Conn() *nats.Conn { return h.conn }

// Settings returns the settings in force, which a reload does not change.
func (h *Hub) Settings() Settings { return h.cfg.Settings }

// Nodes returns the nodes that have joined, by name.
func (h *Hub) Nodes() []Node { return h.registry.list() }

// Node returns one node. An external cluster goes on passing the messages of a
// revoked node, so act on none from a name that is not found here.
func (h *Hub) Node(name string) (Node, bool) { return h.registry.get(name) }

// Changed returns a channel that is closed when a node next joins, comes online,
// goes away or is revoked. Call it before Node or Nodes.
func (h *Hub) Changed() <-chan struct{} { return h.registry.changed.Changed() }

// Revoke cuts a node off, or withdraws its invitation.
func (h *Hub) Revoke(name string) (Revoked, error) {
	key, err := h.registry.revoke(name)
	if err != nil {
		return Revoked{}, err
	}
	h.cfg.Log.Info("revoked a node", "node", name)
	if h.server != nil && key != "" {
		err = h.server.disconnect(key)
	} else if h.conn != nil {
		err = h.conn.Publish(rollCallSubject, nil) // The node reports, is refused, and stops.
	}
	return Revoked{Name: name, Key: key, External: h.cfg.Cluster != ""}, err
}

// Warnings returns what keeps every node from working, or lets one node disturb the others.
func (h *Hub) Warnings() []string {
	switch {
	case h.registry.damaged != nil:
		return []string{h.registry.damaged.Error()}
	case h.conn != nil && !h.conn.IsConnected():
		cause := h.conn.LastError()
		if cause == nil {
			cause = nats.ErrNoServers
		}
		return []string{fmt.Sprintf("no node can be reached, since Postern is not connected to NATS (%v); check the cluster, and POSTERN_NATS_URL", cause)}
	case h.conn != nil:
		return serverWarnings(h.conn.ConnectedServerVersion())
	}
	return nil
}

// serverWarnings warns of a NATS server that is not known to refuse a node's reply subject into JetStream's API.
func serverWarnings(version string) []string {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil { // The connection has just been lost.
		return nil
	}
	if slices.Compare([]int{major, minor, patch}, []int{2, 15, 3}) >= 0 {
		return nil
	}
	return []string{"on nats-server " + version + ", one node may be able to delete every node's work; upgrade the cluster to 2.15.3 or later"}
}

// versionShape keeps what a node calls its version from being more than a word in a table or a notice.
var versionShape = regexp.MustCompile(`^[\w.+~-]+$`)

// greet answers a hello. The server has checked that the sender may use the name in the subject.
func (h *Hub) greet(m *nats.Msg) {
	name := strings.TrimPrefix(m.Subject, helloPrefix)
	var said hello
	// The server does not check the subject for the reply, and the gateway may publish anywhere.
	if json.Unmarshal(m.Data, &said) != nil || !strings.HasPrefix(m.Reply, inboxPrefix(name)+".") {
		h.cfg.Log.Warn("ignored a node's malformed report", "node", name)
		return
	}
	if len(said.Version) > 64 || !versionShape.MatchString(said.Version) {
		said.Version = "unknown"
	}
	var mismatch error
	if said.Protocol != Protocol {
		mismatch = fmt.Errorf("the node %s runs Postern %s (protocol %d), and the gateway runs %s (protocol %d); install the same version on both",
			name, said.Version, said.Protocol, h.cfg.Version, Protocol)
	}
	var answer welcome
	if err := h.registry.greet(name, said, mismatch); err != nil {
		answer.Refusal = err.Error()
	}
	data, _ := json.Marshal(answer) // A struct of strings always encodes.
	_ = m.Respond(data)             // The node asks again.
}

package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/prometheus/procfs"
)

const (
	dialTimeout = 10 * time.Second
	// goodbyeTimeout bounds the last report of a node that stops.
	goodbyeTimeout = time.Second
)

// NodeConfig is what a node needs in order to join or to connect.
type NodeConfig struct {
	Dir     string // Holds the node's key.
	Version string
	Rights  Rights // Join shows them, for the configuration of an external cluster.
	Log     *slog.Logger
}

// A RefusedError means that the gateway will not have this node. Trying again does not help.
type RefusedError struct{ error }

// A Client is a node's end of the link.
type Client struct {
	Name string
	Conn *nats.Conn // It reconnects by itself, and its inboxes are the node's own.

	cfg     NodeConfig
	key     string        // Public.
	wake    chan struct{} // Asks for a report now.
	contact atomic.Pointer[time.Time]
}

// Dial connects the node that has joined in cfg.Dir. It waits until the gateway
// accepts or refuses the node, or until ctx ends. Call Run next, and Close at the end.
func Dial(ctx context.Context, cfg NodeConfig) (*Client, error) {
	id, err := readIdentity(cfg.Dir)
	if err != nil {
		return nil, err
	}
	c, err := connect(cfg, id, lasting(cfg.Log)...)
	if err != nil {
		return nil, err
	}
	if _, err = c.Conn.Subscribe(rollCallSubject, func(*nats.Msg) { c.reportSoon() }); err == nil {
		err = c.keepReporting(ctx, func() hello { return hello{Absent: true} }, true)
	}
	if err != nil {
		c.Conn.Close()
		return nil, err
	}
	return c, nil
}

// Run keeps the node online until ctx ends, and then returns nil. running says how
// much work the node has. After an error, such as a RefusedError, end that work.
func (c *Client) Run(ctx context.Context, running func() int) error {
	err := c.keepReporting(ctx, func() hello { return hello{Load: currentLoad(running())} }, false)
	if errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// LastContact returns when the node sent the last report that the gateway accepted.
func (c *Client) LastContact() time.Time { return *c.contact.Load() }

// Close tells the gateway that the node is away, and ends the connection. Run must have returned.
func (c *Client) Close() {
	if c.Conn.IsConnected() {
		ctx, cancel := context.WithTimeout(context.Background(), goodbyeTimeout)
		defer cancel()
		_ = c.report(ctx, hello{Absent: true}) // Otherwise the gateway notices the silence.
	}
	c.Conn.Close()
}

// keepReporting reports until ctx ends or the node is refused or, with once, until it is accepted.
func (c *Client) keepReporting(ctx context.Context, next func() hello, once bool) error {
	ticker := time.NewTicker(helloInterval)
	defer ticker.Stop()
	var last string // The failure that was logged last.
	for {
		attempt, cancel := context.WithTimeout(ctx, helloInterval)
		err := c.report(attempt, next())
		cancel()
		_, refused := errors.AsType[RefusedError](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case refused, err == nil && once, err != nil && c.Conn.IsClosed():
			return err
		case err != nil && err.Error() != last:
			last = err.Error()
			c.cfg.Log.Warn("no contact with the gateway; still trying", "err", err)
		case err == nil && last != "":
			last = ""
			c.cfg.Log.Info("in contact with the gateway again")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-c.wake:
		}
	}
}

// report sends one hello, and waits for the answer.
func (c *Client) report(ctx context.Context, h hello) error {
	if !c.Conn.IsConnected() { // The connection would keep the hello, and send it when it is stale.
		cause := c.Conn.LastError()
		if c.Conn.IsClosed() && errors.Is(cause, nats.ErrAuthorization) {
			return RefusedError{errRevoked(c.Name)}
		}
		return errors.Join(nats.ErrDisconnected, cause)
	}
	h.Key, h.Version, h.Protocol = c.key, c.cfg.Version, Protocol
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	sent := time.Now()
	reply, err := c.Conn.RequestWithContext(ctx, helloPrefix+c.Name, data)
	if err != nil {
		return fmt.Errorf("the NATS server is there, but the gateway does not answer: %w; check that `postern run` is running", err)
	}
	var answer welcome
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return fmt.Errorf("read the gateway's answer: %w", err)
	}
	if answer.Refusal != "" {
		return RefusedError{errors.New(answer.Refusal)}
	}
	c.contact.Store(&sent)
	return nil
}

func (c *Client) reportSoon() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func currentLoad(running int) Load {
	load := Load{Running: running, CPUs: runtime.NumCPU()}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if average, err := proc.LoadAvg(); err == nil {
			load.Average = average.Load1
		}
	}
	return load
}

// connect opens a connection with a node's key. The given options have the last word.
func connect(cfg NodeConfig, id identity, options ...nats.Option) (*Client, error) {
	key, err := nkeys.FromSeed([]byte(id.Seed))
	if err != nil {
		return nil, fmt.Errorf("the node's key in %s is damaged: %w; join again", cfg.Dir, err)
	}
	if _, err := parseURLs(id.URL); err != nil {
		return nil, fmt.Errorf("the gateway's address is %q: %w", id.URL, err)
	}
	c := &Client{Name: id.Name, cfg: cfg, wake: make(chan struct{}, 1)}
	c.key, _ = key.PublicKey() // A seed has both halves.
	changed := func(*nats.Conn) { c.reportSoon() }
	all := []nats.Option{
		nats.Name(id.Name), signWith(key), nats.CustomInboxPrefix(inboxPrefix(id.Name)), nats.Timeout(dialTimeout),
		nats.ConnectHandler(changed), nats.ReconnectHandler(changed), nats.ClosedHandler(changed),
	}
	if id.Pin != "" {
		all = append(all, nats.Secure(pinned(id.Pin)))
	}
	c.Conn, err = nats.Connect(id.URL, append(all, options...)...)
	return c, err
}

func signWith(key nkeys.KeyPair) nats.Option {
	public, _ := key.PublicKey() // Every pair has this half.
	return nats.Nkey(public, key.Sign)
}

// lasting returns the options of a connection that outlives any outage, and soon notices one.
func lasting(log *slog.Logger) []nats.Option {
	const pause = 500 * time.Millisecond
	return []nats.Option{
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(pause), nats.ReconnectJitter(pause, pause),
		nats.Timeout(dialTimeout), nats.PingInterval(helloInterval),
		nats.IgnoreDiscoveredServers(), // A cluster may advertise addresses that are private, or without TLS.
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "err", err) }),
	}
}

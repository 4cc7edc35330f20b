package link

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// embedded is the NATS server inside the gateway. Its only port is the WebSocket.
type embedded struct {
	*server.Server
	address    string // With the port that was chosen, if the setting's is 0.
	gatewayKey nkeys.KeyPair
}

func startServer(cfg Config, known *registry) (*embedded, error) {
	host, portText, _ := net.SplitHostPort(cfg.Listen) // The key's Kind has checked both.
	port, _ := strconv.Atoi(portText)
	if port == 0 {
		port = server.RANDOM_PORT
	}
	key, err := nkeys.CreateUser()
	if err != nil {
		return nil, err
	}
	public, _ := key.PublicKey() // A new pair has both halves.
	options := &server.Options{
		ServerName: "postern", DontListen: true, NoSigs: true, JetStream: true, StoreDir: cfg.Dir,
		AlwaysEnableNonce: true, AuthTimeout: dialTimeout.Seconds(),
		CustomClientAuthentication: authenticator{gatewayKey: public, registry: known, rights: cfg.Rights},
		Websocket: server.WebsocketOpts{
			Host: host, Port: port, NoTLS: !cfg.usesTLS(), SameOrigin: true,
			HandshakeTimeout: dialTimeout, PingInterval: awayAfter,
		},
	}
	if cfg.usesTLS() {
		if _, err := cfg.certificate(); err != nil {
			return nil, err
		}
		// Each handshake reads the file, so a renewed certificate needs no restart.
		options.Websocket.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return cfg.certificate() }}
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("set up the server for nodes: %w", err)
	}
	log := serverLog{cfg.Log.With("part", "nats"), make(chan string, 1)}
	s.SetLogger(log, false, false)
	s.Start() // Without a port for plain clients, it returns once it has started or failed.
	e := &embedded{Server: s, address: net.JoinHostPort(host, strconv.Itoa(options.Websocket.Port)), gatewayKey: key}
	select {
	case cause := <-log.fatal:
		e.stop()
		return nil, fmt.Errorf("start the server for nodes: %s; check POSTERN_NODES_LISTEN, and the folder %s", cause, cfg.Dir)
	default:
		return e, nil
	}
}

func (e *embedded) stop() {
	e.Shutdown()
	e.WaitForShutdown()
}

// disconnect closes every connection that was made with a key.
func (e *embedded) disconnect(key string) error {
	for {
		found, err := e.Connz(&server.ConnzOptions{User: key})
		if err != nil {
			return fmt.Errorf("find the node's connections: %w", err)
		}
		for _, c := range found.Conns {
			_ = e.DisconnectClientByID(c.Cid) // It fails only for a connection that has closed.
		}
		if len(found.Conns) < found.Limit {
			return nil
		}
	}
}

// An authenticator admits the gateway, the nodes and those who are invited, each by its nkey.
type authenticator struct {
	gatewayKey string
	registry   *registry
	rights     Rights
}

// Check implements server.Authentication.
func (a authenticator) Check(c server.ClientAuthentication) bool {
	said := c.GetOpts()
	key, err := nkeys.FromPublicKey(said.Nkey)
	if err != nil {
		return false
	}
	signature, err := base64.RawURLEncoding.DecodeString(said.Sig)
	if err != nil || key.Verify(c.GetNonce(), signature) != nil {
		return false
	}
	if said.Nkey == a.gatewayKey {
		c.RegisterUser(&server.User{})
		return true
	}
	name, joined := a.registry.identify(said.Nkey, said.Token)
	if name == "" {
		return false
	}
	var user server.User
	publish, subscribe := a.rights.all(name)
	if !joined { // An invitation is good for a hello and its answer.
		publish, subscribe = []string{helloPrefix + name}, []string{inboxPrefix(name) + "." + joinInbox + ".>"}
		user.ConnectionDeadline = time.Now().Add(2 * dialTimeout)
	}
	user.Permissions = &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
	c.RegisterUser(&user)
	return true
}

// A serverLog passes the server's log on. The server reports a failed start only through Fatalf.
type serverLog struct {
	log   *slog.Logger
	fatal chan string // Holds the first fatal error.
}

func (l serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l serverLog) Errorf(format string, v ...any)  { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l serverLog) Debugf(string, ...any)           {}
func (l serverLog) Tracef(string, ...any)           {}

func (l serverLog) Warnf(format string, v ...any) {
	if format != plainWarning {
		l.Errorf(format, v...)
	}
}

// plainWarning is left out of the log, since the server goes without TLS only on loopback.
const plainWarning = "Websocket not configured with TLS. DO NOT USE IN PRODUCTION!"

func (l serverLog) Fatalf(format string, v ...any) {
	cause := fmt.Sprintf(format, v...)
	l.log.Error(cause)
	select {
	case l.fatal <- cause:
	default:
	}
}

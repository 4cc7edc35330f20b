package link

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"postern/internal/secret"
	"postern/internal/setting"
)

// ownCert is the value of POSTERN_NODES_CERT for a certificate that Postern makes itself.
const ownCert = "own"

var (
	keyListen = setting.Declare(setting.Keys, setting.Address(), setting.Spec{
		Name: "POSTERN_NODES_LISTEN", RootOnly: true, Help: "The address of the embedded NATS server for nodes",
	})
	keyCluster = setting.Declare(setting.Keys, setting.Kind[secret.Value]{Parse: parseCluster}, setting.Spec{
		Name: "POSTERN_NATS_URL", RootOnly: true, Secret: true, Private: true, Help: "An existing NATS cluster for nodes, with the gateway's user and password",
	})
	keyURL = setting.Declare(setting.Keys, setting.Kind[string]{Parse: withoutUsers}, setting.Spec{
		Name: "POSTERN_NODES_URL", RootOnly: true, Help: "The address that nodes dial. Unset, the server's or the cluster's",
	})
	keyCert = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "POSTERN_NODES_CERT", RootOnly: true, Help: "The embedded NATS server's certificate: a PEM file, or `own`. Unset, `own` except on loopback",
	})
	keyCertKey = setting.Declare(setting.Keys, setting.Text(), setting.Spec{
		Name: "POSTERN_NODES_CERT_KEY", RootOnly: true, Help: "The certificate's private key, if it is in another file",
	})
)

// Settings say how nodes reach a gateway. In the zero value, nodes are off.
type Settings struct {
	Listen        string       // The embedded server's address.
	Cluster       secret.Value // An external cluster's URLs, between commas.
	URL           string       // What nodes dial, if that is neither Listen nor Cluster.
	Cert, CertKey string
}

// SettingsOf reads the root file's keys.
func SettingsOf(s *setting.Scope) Settings {
	return Settings{Listen: keyListen.Get(s), Cluster: keyCluster.Get(s), URL: keyURL.Get(s), Cert: keyCert.Get(s), CertKey: keyCertKey.Get(s)}
}

// On reports whether the gateway takes nodes.
func (s Settings) On() bool { return s.Listen != "" || s.Cluster != "" }

// Check refuses keys that contradict each other.
func (s Settings) Check() error {
	switch {
	case s.Listen != "" && s.Cluster != "":
		return errors.New("POSTERN_NODES_LISTEN and POSTERN_NATS_URL are both set; keep the first for the embedded server, or the second for your own cluster")
	case s.Listen != "" && s.URL != "" && !strings.HasPrefix(s.URL, "ws"):
		return errors.New("the embedded server speaks WebSocket only; begin POSTERN_NODES_URL with wss://")
	}
	return nil
}

// usesTLS reports whether the embedded server has a certificate. Off loopback it always has.
func (s Settings) usesTLS() bool {
	host, _, _ := net.SplitHostPort(s.Listen)
	return s.Listen != "" && (s.Cert != "" || !isLoopback(host))
}

func (s Settings) usesOwnCert() bool { return s.usesTLS() && (s.Cert == "" || s.Cert == ownCert) }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// parseURLs reads a list of servers. Its errors repeat none of the text, which may hold a password.
func parseURLs(text string) (urls []*url.URL, _ error) {
	for item := range strings.SplitSeq(text, ",") {
		u, err := url.Parse(strings.TrimSpace(item))
		switch {
		case err != nil || u.Hostname() == "" || !slices.Contains([]string{"wss", "tls", "ws", "nats"}, u.Scheme):
			return nil, errors.New("use addresses like wss://example.com/nodes or tls://example.com:4222, with commas between them")
		case (u.Scheme == "ws" || u.Scheme == "nats") && !isLoopback(u.Hostname()):
			return nil, errors.New("another machine must be reached over TLS; use wss:// or tls://")
		}
		urls = append(urls, u)
	}
	return urls, nil
}

func parseCluster(text string) (secret.Value, error) {
	_, err := parseURLs(text)
	return secret.Value(text), err
}

// withoutUsers returns a list of servers as a node may know it.
func withoutUsers(text string) (string, error) {
	urls, err := parseURLs(text)
	items := make([]string, len(urls))
	for i, u := range urls {
		u.User = nil
		items[i] = u.String()
	}
	return strings.Join(items, ","), err
}

package link

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net"
	"os"
	"strings"
	"time"
)

const (
	invitationLife   = 10 * time.Minute
	invitationPrefix = "pni_"
)

const howToTurnOn = "set POSTERN_NODES_LISTEN in the home's .env, such as to 0.0.0.0:8752, and restart Postern"

// An address says where a node finds its gateway, and as whom.
type address struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Pin      string `json:"pin,omitempty"`      // Without it, the system's authorities must vouch for the server.
	External bool   `json:"external,omitempty"` // The server is not the gateway's own.
}

// An invitation is all that a machine needs to join.
type invitation struct {
	address
	Token string `json:"token"`
}

// Invite returns an invitation that is good once, for ten minutes.
func (h *Hub) Invite(name string) (Invited, error) {
	if !h.cfg.On() {
		return Invited{}, errors.New("nodes are off; " + howToTurnOn)
	}
	if err := errors.Join(CheckName(name), h.cfg.Check()); err != nil {
		return Invited{}, err
	}
	to, err := h.address(name)
	if err != nil {
		return Invited{}, err
	}
	i, expires := invitation{to, rand.Text()}, time.Now().Add(invitationLife)
	if err := h.registry.invite(name, i.Token, expires); err != nil {
		return Invited{}, err
	}
	h.cfg.Log.Info("invited a node", "node", name)
	return Invited{Name: name, URL: to.URL, Invitation: i.encode(), Expires: expires}, nil
}

func (h *Hub) address(name string) (to address, err error) {
	to = address{Name: name, External: h.cfg.Cluster != ""}
	if to.URL, err = withoutUsers(cmp.Or(h.cfg.URL, h.cfg.Cluster.Reveal(), h.serverURL())); err != nil {
		return to, errors.New("this machine's address is not known; set POSTERN_NODES_URL to what nodes should dial")
	}
	urls, _ := parseURLs(to.URL)
	// A path means a reverse proxy, which has a certificate of its own.
	if h.cfg.usesOwnCert() && strings.Trim(urls[0].Path, "/") == "" {
		cert, err := h.cfg.certificate()
		if err != nil {
			return to, err
		}
		to.Pin = digest(cert.Certificate[0])
	}
	return to, nil
}

// serverURL returns the embedded server's address. If that is every interface, it has the machine's name.
func (h *Hub) serverURL() string {
	listen := h.cfg.Listen
	if h.server != nil {
		listen = h.server.address
	}
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname() // Without it, the URL is refused.
	}
	if h.cfg.usesTLS() {
		return "wss://" + net.JoinHostPort(host, port)
	}
	return "ws://" + net.JoinHostPort(host, port)
}

func (i invitation) encode() string {
	data, _ := json.Marshal(i) // A struct of strings always encodes.
	return invitationPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// parseInvitation accepts the line breaks that a terminal or a chat may have added.
func parseInvitation(text string) (i invitation, _ error) {
	_, encoded, found := strings.Cut(strings.Join(strings.Fields(text), ""), invitationPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !found || err != nil || json.Unmarshal(data, &i) != nil || i.Token == "" || CheckName(i.Name) != nil {
		return i, errors.New("that is not a whole invitation; copy all of the line that `postern nodes invite NAME` prints on the gateway")
	}
	return i, nil
}

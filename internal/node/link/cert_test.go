package link_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/node/link"
	"postern/internal/node/link/linktest"
)

func TestANodeTrustsOnlyThePinnedCertificate(t *testing.T) {
	t.Parallel()
	cfg := linktest.Config(t, nil)
	cfg.Cert = "own"
	hub := linktest.Start(t, cfg)
	_, err := linktest.Node(t, hub, "laptop").Conn.TLSConnectionState()
	assert.NoError(t, err)

	invited := invite(t, hub, "gpu")
	assert.NoError(t, os.Remove(filepath.Join(cfg.Dir, "tls.pem"))) // The server makes another.
	_, err = link.Join(t.Context(), linktest.NodeConfig(t), invited.Invitation)
	wantError(t, err, "not the one that the invitation pinned")
}

func TestAnOperatorsCertificateNeedsAnAuthority(t *testing.T) {
	t.Parallel()
	source := linktest.Config(t, nil)
	source.Cert = "own"
	invite(t, link.NewHub(source), "laptop")

	cfg := linktest.Config(t, nil)
	cfg.Cert = filepath.Join(source.Dir, "missing.pem")
	wantError(t, link.NewHub(cfg).Start(), "missing.pem", "POSTERN_NODES_CERT")
	cfg.Cert = filepath.Join(source.Dir, "tls.pem")
	_, err := link.Join(t.Context(), linktest.NodeConfig(t), invite(t, linktest.Start(t, cfg), "laptop").Invitation)
	wantError(t, err, "x509")
}

func TestANodeConnectsThroughAReverseProxyUnderAPath(t *testing.T) {
	t.Parallel()
	cfg := linktest.Config(t, nil)
	cfg.Listen = loopback.Reserve(t)
	site := http.NewServeMux()
	site.Handle("/postern/nodes", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: cfg.Listen}))
	proxy := httptest.NewServer(site)
	t.Cleanup(proxy.Close)
	cfg.URL = strings.Replace(proxy.URL, "http", "ws", 1) + "/postern/nodes"
	hub := linktest.Start(t, cfg)
	laptop := linktest.Node(t, hub, "laptop")
	assert.Equal(t, "the address", laptop.Conn.ConnectedUrl(), cfg.URL)
	wantOwnSubjectsOnly(t, hub, laptop.Conn)
}

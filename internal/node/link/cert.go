package link

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"postern/internal/atomicfile"
)

var errWrongCert = errors.New("the server's certificate is not the one that the invitation pinned; " +
	"if a reverse proxy answers there, give POSTERN_NODES_URL a path, and invite the node again")

// digest stands for a certificate in a pin, and for a token where that is stored.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// pinned returns a client's configuration that trusts one certificate, whatever its name and dates.
func pinned(pin string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection replaces the check of the chain.
		VerifyConnection: func(state tls.ConnectionState) error {
			if digest(state.PeerCertificates[0].Raw) != pin {
				return errWrongCert
			}
			return nil
		},
	}
}

// certificate reads the embedded server's certificate. Postern's own is made at the first call.
func (c Config) certificate() (*tls.Certificate, error) {
	certFile, keyFile := c.Cert, cmp.Or(c.CertKey, c.Cert)
	if c.usesOwnCert() {
		certFile = filepath.Join(c.Dir, "tls.pem")
		keyFile = certFile
		if _, err := os.Stat(certFile); errors.Is(err, fs.ErrNotExist) {
			if err := writeCertificate(certFile); err != nil {
				return nil, fmt.Errorf("make a certificate for nodes: %w", err)
			}
		}
	}
	cert, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("read the certificate %s: %w; check POSTERN_NODES_CERT and POSTERN_NODES_CERT_KEY", certFile, err)
	}
	return &cert, nil
}

// writeCertificate writes a self-signed certificate and its key to one file.
func writeCertificate(path string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "postern"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(100, 0, 0),
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...))
}

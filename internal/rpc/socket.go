package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/secret"
)

const (
	// maxRequest has room for 1 MiB of text, however JSON escapes it.
	maxRequest = 8 << 20
	// maxPath is the longest path of a Unix socket that both Linux and macOS take.
	maxPath = 103
	timeout = 10 * time.Second
)

// Listen opens a socket that only this user can reach. The caller must hold
// the lock that makes it the only owner of path.
func Listen(path string) (net.Listener, error) {
	if len(path) > maxPath {
		return nil, fmt.Errorf("%s is too long a path for a socket (%d bytes at most); give --home a shorter path, such as a symbolic link", path, maxPath)
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return peerListener{l}, nil
}

// Handler answers the Callers that Dial makes, on a listener from Listen. identify
// says whom a peer acts as, or why it may do nothing.
func (s Server) Handler(identify func(context.Context, Peer) (chat.Actor, error)) http.Handler {
	return Handler(identify, s.Do)
}

// Handler is like Server.Handler, and has do answer every method, as a node does by asking its gateway.
func Handler(identify func(context.Context, Peer) (chat.Actor, error), do func(ctx context.Context, by chat.Actor, method string, request []byte) ([]byte, error)) http.Handler {
	answer := func(w http.ResponseWriter, r *http.Request) ([]byte, error) {
		request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if err != nil {
			return nil, err
		}
		pid, _ := strconv.Atoi(r.RemoteAddr) // Zero is a peer that is not known.
		by, err := identify(r.Context(), Peer{PID: pid, Key: r.Header.Get(keyHeader)})
		if err != nil {
			return nil, err
		}
		return do(r.Context(), by, strings.TrimPrefix(r.URL.Path, "/"), request)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result, err := answer(w, r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		_, _ = w.Write(result) // Fails only if the client has gone.
	})
}

type client struct {
	http http.Client
	key  secret.Value
}

// Dial returns the Caller for a socket, or an error if nothing listens there. key
// is the caller's agent key, if it has one.
func Dial(ctx context.Context, path string, key secret.Value) (Caller, error) {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	probe, err := dial(ctx, "", "")
	if err != nil {
		return nil, err
	}
	return &client{http.Client{Timeout: timeout, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}, key}, probe.Close()
}

func (c *client) call(ctx context.Context, method string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://postern/"+method, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set(keyHeader, c.key.Reveal())
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the gateway does not answer: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	result, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(result)))
	}
	return result, err
}

// AgentDir is the folder of a home that holds the sockets for agents. Nobody is an
// operator there, so it is the only way to Postern that a confined process is shown.
const AgentDir = "sock"

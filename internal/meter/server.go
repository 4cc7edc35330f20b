package meter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"

	"postern/internal/web"
)

const loopbackHost = "127.0.0.1"

var errClosed = errors.New("the meter has stopped")

// A server is the meter's port. It takes the same one after a restart, if it can.
type server struct {
	handler  http.Handler
	portFile string
	log      *slog.Logger
	serving  sync.WaitGroup

	mu      sync.Mutex
	address string // Empty while it does not listen.
	stop    context.CancelFunc
	closed  bool
	warning string
}

// start returns the server's URL, and listens if it does not yet.
func (s *server) start() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errClosed
	} else if s.address != "" {
		return s.address, nil
	}
	s.warning = ""
	l, err := s.listen()
	if err != nil {
		s.warn("the meter cannot listen, so no metered agent can work: %v", err)
		return "", err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.address, s.stop = "http://"+l.Addr().String(), stop
	s.serving.Go(func() {
		defer stop()
		if err := web.Serve(ctx, l, s.handler); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.address = ""
			s.warn("the meter has stopped until the next agent starts: %v", err)
		}
	})
	return s.address, nil
}

// listen takes the remembered port, or else a free one, which it remembers. The caller holds s.mu.
func (s *server) listen() (net.Listener, error) {
	if last, err := os.ReadFile(s.portFile); err == nil && len(last) > 0 {
		l, err := net.Listen("tcp", net.JoinHostPort(loopbackHost, strings.TrimSpace(string(last))))
		if err == nil {
			return l, nil
		}
		s.warn("the meter has moved to another port (%v); a run from before the restart cannot reach its model, so stop it and start it again", err)
	}
	l, err := net.Listen("tcp", net.JoinHostPort(loopbackHost, "0"))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(s.portFile, []byte(strconv.Itoa(l.Addr().(*net.TCPAddr).Port)+"\n"), 0o600); err != nil {
		s.warn("the meter cannot remember its port, so a run would lose its model at a restart: %v", err)
	}
	return l, nil
}

// warn logs a warning and keeps it for the status. The caller holds s.mu.
func (s *server) warn(format string, cause error) {
	s.warning = fmt.Sprintf(format, cause)
	s.log.Warn(s.warning)
}

func (s *server) warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warning == "" {
		return nil
	}
	return []string{s.warning}
}

// close closes the port and its connections. Their handlers may still be running.
func (s *server) close() {
	s.mu.Lock()
	if s.closed = true; s.stop != nil {
		s.stop()
	}
	s.mu.Unlock()
	s.serving.Wait()
}

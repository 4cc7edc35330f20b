package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"postern/adapters"
	"postern/internal/web"
)

// A Port serves the tools of one process by HTTP, on loopback. Unlike a server on
// standard input and output, it takes no further process.
type Port struct {
	URL string
	// Authorization is the header that every request needs. It opens this port and nothing else.
	Authorization string

	visited atomic.Bool
	stop    context.CancelFunc
	serving sync.WaitGroup
}

// Listen opens a port, which the caller must close.
func Listen(tools adapters.Tools) (*Port, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a port for the agent's tools: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Port{URL: "http://" + l.Addr().String() + "/mcp", Authorization: "Bearer " + rand.Text(), stop: stop}
	server := newServer(tools)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	p.serving.Go(func() { _ = web.Serve(ctx, l, p.authorize(handler)) }) // After a failure, the agent reports each call that fails.
	return p, nil
}

func (p *Port) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(p.Authorization)) != 1 {
			http.Error(w, "this port serves one agent, which Postern has given its Authorization header", http.StatusForbidden)
			return
		}
		p.visited.Store(true)
		next.ServeHTTP(w, r)
	})
}

// Visited reports whether the agent has made any request.
func (p *Port) Visited() bool { return p.visited.Load() }

// Close closes the port and its connections.
func (p *Port) Close() {
	p.stop()
	p.serving.Wait()
}

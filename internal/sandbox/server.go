// Package sandbox is a local stand-in for Discord's API, version 10, kept in
// memory. Users try their agents in the sandbox and the tests run against it,
// so it refuses what Discord refuses and can be made to fail.
//
// Bots reach it over the real wire protocol. So does the chat page, with a
// person's token. Tests also drive it through the methods of [Server], which
// are safe for concurrent use and name everything by its ID. A method that
// returns no error panics when it is given an unknown ID or is asked for what
// Discord would refuse, since that is a mistake in the test itself.
//
// It is simpler than Discord in that everyone is a member of every guild,
// people hold every permission, frames are never compressed, there are no
// custom emoji, and its page shows no components but buttons.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Options configures a sandbox. The zero value is usable.
type Options struct {
	Addr  string // on loopback; default 127.0.0.1:0
	Token string // of the default bot; default random

	Heartbeat           time.Duration // default 41.25 s
	InteractionDeadline time.Duration // for the first response; default 3 s
	ArchiveAfter        time.Duration // for an idle thread; default its auto_archive_duration
	ReplayLimit         int           // events a session keeps for a resume; default 4096
	Limits              Limits        // default none; see DiscordLimits

	// IDs lets a test rebuild an earlier sandbox: while an ID waits in the
	// channel, the next thing that is made gets that ID instead of a new one.
	IDs <-chan string
	// Page serves every path that is not Discord's.
	Page http.Handler
	// Observe is given each REST exchange that is not a person's, before the
	// response is sent. It is called from many goroutines.
	Observe func(Exchange)
}

// Server is a running sandbox. It starts with one guild, the channels
// "general" and "research", the forum "ideas", the people "you" (who owns
// every application) and "guest", and the bot "Postern".
type Server struct {
	opts         Options
	url          string
	http         *http.Server
	running      sync.WaitGroup
	bot          *user
	owner        *user
	defaultGuild *guild

	// mu guards the fields below, and everything reachable from them. One lock gives
	// events a single order, and is never held across I/O.
	mu      sync.Mutex
	closed  bool
	changed chan struct{} // nil while nobody waits
	ids     snowflakes

	users        []*user
	team         *team // owns every application; nil if the person "you" does
	guilds       []*guild
	channels     map[string]*channel
	messages     map[string]*message
	webhooks     []*webhook
	files        fileStore
	nonces       *simplelru.LRU[nonceKey, *message]
	interactions *simplelru.LRU[string, *interaction] // by token

	sockets  map[*socket]struct{}
	sessions []*session
	windows  *simplelru.LRU[string, *window]

	injections    []*Injection
	interruptions map[Stage][]Interruption
	eventsToLose  map[string]int // by event name
	log           []Exchange
	counters      Counters
}

// cacheSize bounds the nonces, interactions, rate-limit windows and files that
// are remembered. The least recently used is forgotten first.
const cacheSize = 16384

// Start listens on loopback and serves until Close.
func Start(opts Options) (*Server, error) {
	opts.Heartbeat = cmp.Or(opts.Heartbeat, 41250*time.Millisecond)
	opts.InteractionDeadline = cmp.Or(opts.InteractionDeadline, 3*time.Second)
	opts.ReplayLimit = cmp.Or(opts.ReplayLimit, 4096)
	listener, err := listenOnLoopback(cmp.Or(opts.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	s := &Server{
		opts:          opts,
		ids:           snowflakes{given: opts.IDs},
		url:           "http://" + listener.Addr().String(),
		channels:      map[string]*channel{},
		messages:      map[string]*message{},
		nonces:        newCache[nonceKey, *message](nil),
		interactions:  newCache[string, *interaction](nil),
		windows:       newCache[string, *window](nil),
		sockets:       map[*socket]struct{}{},
		interruptions: map[Stage][]Interruption{},
		eventsToLose:  map[string]int{},
	}
	s.files.init()
	s.addDefaults()
	s.http = &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second}
	s.running.Go(func() { _ = s.http.Serve(listener) }) // Serve ends only through Close.
	return s, nil
}

func newCache[K comparable, V any](evicted func(K, V)) *simplelru.LRU[K, V] {
	return must(simplelru.NewLRU(cacheSize, evicted))
}

func (s *Server) addDefaults() {
	s.owner = s.addUser("you", false)
	s.addUser("guest", false)
	s.bot = s.addUser("Postern", true)
	s.bot.token = cmp.Or(s.opts.Token, s.bot.token)
	s.defaultGuild = s.addGuild("Sandbox")
	s.addChannel(s.defaultGuild, "general", channelText)
	s.addChannel(s.defaultGuild, "research", channelText)
	s.addChannel(s.defaultGuild, "ideas", channelForum)
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	s.mountREST(mux)
	mux.HandleFunc("GET /gateway", s.serveSocket)
	mux.HandleFunc("GET /gateway/", s.serveSocket)
	mux.HandleFunc("GET /attachments/{channel}/{attachment}/{name}", s.serveAttachment)
	mux.HandleFunc("GET /sandbox/people", s.servePeople)
	if s.opts.Page != nil {
		mux.Handle("/", s.opts.Page)
	}
	return sameOriginOnly(s.trackHandlers(mux))
}

// trackHandlers lets Close wait for handlers, which http.Server.Close does not.
func (s *Server) trackHandlers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		if s.closed {
			s.mu.Unlock()
			panic(http.ErrAbortHandler)
		}
		s.running.Add(1)
		s.mu.Unlock()
		defer s.running.Done()
		next.ServeHTTP(w, r)
	})
}

// Close drops every connection and waits for the server's goroutines to end.
// What the server holds can still be read afterwards.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	for sock := range s.sockets {
		sock.drop()
	}
	for _, ch := range s.channels {
		ch.stopIdling()
	}
	s.unlockAndNotify()
	err := s.http.Close()
	s.running.Wait()
	return err
}

// URL is where the page is served: http://127.0.0.1:PORT.
func (s *Server) URL() string { return s.url }

// APIURL is the base of the REST routes, ending in /api/v10.
func (s *Server) APIURL() string { return s.url + apiPrefix }

// Token is the default bot's token, without the "Bot " prefix.
func (s *Server) Token() string { return s.bot.token }

// Wait returns once done reports true. It calls done at once and again after every
// change in the sandbox; done may call the server's methods.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed, closed := s.changed, s.closed
		s.mu.Unlock()
		if done() {
			return nil
		}
		if closed {
			return net.ErrClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// unlockAndNotify unlocks the server after a change, and wakes the callers of Wait.
func (s *Server) unlockAndNotify() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	s.mu.Unlock()
}

package meter

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/panics"
	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/internal/work"
	"postern/profiles"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const realKey = "sk-the-real-key-of-the-profile"

var (
	bob = chat.Actor{Profile: "bob", Chain: "chain", Turn: "turn"}
	// everyKey gives Bob a key and an address for each provider. PROVIDER stands for the test's server.
	everyKey = []string{
		"ANTHROPIC_BASE_URL=PROVIDER/base", "OPENAI_BASE_URL=PROVIDER/base/v1", "GOOGLE_GEMINI_BASE_URL=PROVIDER/base",
		"ANTHROPIC_API_KEY=" + realKey, "OPENAI_API_KEY=" + realKey, "GEMINI_API_KEY=" + realKey,
	}
)

// A fixture is a meter before a provider, and a child of Bob's that has been granted it.
type fixture struct {
	*Meter
	t        *testing.T
	config   Config
	keys     *agentkey.Keys
	ledger   *memoryLedger
	provider *httptest.Server
	home     string
	set      atomic.Pointer[profiles.Set]
	client   *http.Client

	key     secret.Value
	environ []string // What the grant gave.

	received chan *http.Request // By the provider.
	gate     context.Context    // Each call is inside it.
	refuse   context.CancelCauseFunc
}

func newFixture(t *testing.T, answer http.HandlerFunc, settings ...string) *fixture {
	t.Helper()
	f := &fixture{t: t, home: t.TempDir(), ledger: newMemoryLedger(), received: make(chan *http.Request, 16)}
	f.gate, f.refuse = context.WithCancelCause(context.Background())
	f.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		f.received <- r
		answer(w, r)
	}))
	t.Cleanup(f.provider.Close)
	st, err := store.Open(t.Context(), filepath.Join(f.home, "postern.db"))
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, st.Close()) })
	f.keys = agentkey.New(st, f.home, false)
	f.configure(settings...)
	log := slog.New(slog.DiscardHandler)
	f.config = Config{
		Settings: f.set.Load, Keys: f.keys, Ledger: f.ledger, Guard: f.guard,
		PortFile: filepath.Join(f.home, "meter.port"), Log: log, Panics: panics.NewReporter(log, nil),
	}
	assert.NoError(t, os.WriteFile(f.config.PortFile, []byte(loopback.ReservePort(t)), 0o600))
	f.Meter = New(f.config)
	t.Cleanup(func() { f.Close() })
	f.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	f.key, err = f.keys.Issue(t.Context(), bob)
	assert.NoError(t, err)
	f.environ, err = f.Grant(t.Context(), f.key, f.set.Load().Get("bob"))
	assert.NoError(t, err)
	return f
}

// configure replaces Bob's settings.
func (f *fixture) configure(settings ...string) {
	f.t.Helper()
	folder := filepath.Join(f.home, "profiles", "bob")
	assert.NoError(f.t, os.MkdirAll(folder, 0o700))
	text := "AGENT_ADAPTER=exec\nAGENT_COMMAND=true\nAGENT_METER=true\n" + strings.ReplaceAll(strings.Join(settings, "\n"), "PROVIDER", f.provider.URL)
	assert.NoError(f.t, os.WriteFile(filepath.Join(folder, ".env"), []byte(text), 0o600))
	set, err := profiles.Load(f.home, nil, nil)
	assert.NoError(f.t, err)
	assert.Equal(f.t, "problems", len(set.Problems), 0)
	f.set.Store(set)
}

func (f *fixture) guard(ctx context.Context, _ chat.Actor, _ string) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if f.gate.Err() != nil {
		cancel(context.Cause(f.gate))
	}
	stop := context.AfterFunc(f.gate, func() { cancel(context.Cause(f.gate)) })
	return ctx, func(cause error) { stop(); cancel(cause) }
}

func (f *fixture) getenv(name string) string { return proc.Getenv(f.environ, name) }

// An endpoint is how a client calls one API.
type endpoint struct{ addressVariable, path, keyHeader, scheme string }

var (
	messages    = endpoint{"ANTHROPIC_BASE_URL", "/v1/messages", "X-Api-Key", ""}
	responses   = endpoint{"OPENAI_BASE_URL", "/responses", "Authorization", "Bearer "}
	completions = endpoint{"OPENAI_BASE_URL", "/chat/completions", "Authorization", "Bearer "}
	generate    = endpoint{"GOOGLE_GEMINI_BASE_URL", "/v1beta/models/asked:streamGenerateContent", "X-Goog-Api-Key", ""}
)

// question is the body of each request. It is guessed to have 100 tokens.
var question = `{"model": "asked", "input": "` + strings.Repeat("?", 369) + `"}`

// request returns a call as the child would make it.
func (f *fixture) request(e endpoint) *http.Request {
	r, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.getenv(e.addressVariable)+e.path, strings.NewReader(question))
	assert.NoError(f.t, err)
	r.Header.Set(e.keyHeader, e.scheme+f.key.Reveal())
	return r
}

// open sends a request, and returns the answer's body unread.
func (f *fixture) open(r *http.Request) io.ReadCloser {
	f.t.Helper()
	answer, err := f.client.Do(r)
	assert.NoError(f.t, err)
	f.t.Cleanup(func() { _ = answer.Body.Close() })
	return answer.Body
}

// A reply is a whole answer.
type reply struct {
	status int
	header http.Header
	body   string
}

func (f *fixture) send(r *http.Request) reply {
	f.t.Helper()
	answer, err := f.client.Do(r)
	assert.NoError(f.t, err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	assert.NoError(f.t, err)
	return reply{answer.StatusCode, answer.Header, string(body)}
}

// rows closes the meter, and returns what the ledger has by then.
func (f *fixture) rows() (rows []work.Charge) {
	f.Close()
	for _, c := range f.ledger.noted.Range {
		rows = append(rows, c.(work.Charge))
	}
	return rows
}

type memoryLedger struct {
	noted    sync.Map
	latest   atomic.Pointer[work.Charge]
	recorded chan work.Charge
	flushed  chan work.Charge
}

func newMemoryLedger() *memoryLedger {
	return &memoryLedger{recorded: make(chan work.Charge, 16), flushed: make(chan work.Charge, 16)}
}

func (l *memoryLedger) Note(c work.Charge)                      { l.noted.Store(c.ID, c); l.latest.Store(&c) }
func (l *memoryLedger) Record(_ context.Context, c work.Charge) { l.Note(c); l.recorded <- c }

func (l *memoryLedger) Flush(context.Context) error {
	if c := l.latest.Load(); c != nil {
		l.flushed <- *c
	}
	return nil
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// sayAndHang sends the start of an answer, and no more until the caller has gone.
func sayAndHang(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if text != "" {
			_, _ = io.WriteString(w, text)
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	}
}

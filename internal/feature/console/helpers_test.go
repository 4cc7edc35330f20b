package console_test

import (
	"context"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/internal/app"
	"postern/internal/control"
	"postern/internal/feature/jobs"
	"postern/internal/feature/pipeline/runner"
	"postern/internal/rpc"
	"postern/internal/sandbox"
	"postern/internal/web/webtest"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == runner.Subcommand { // The pipeline starts this binary for each run.
		if err := runner.Supervise(context.Background(), os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	webtest.Main(m)
}

// team is the home of most tests. Kimmy hears no agents.
var team = map[string]string{
	"profiles/stella/script.txt": "when ask Bob => @Bob the numbers, please\nwhen ask Kimmy => @Kimmy a review, please\n" +
		"when ping => @Bob ping\nHere is the report.",
	"profiles/bob/script.txt":   "when numbers => 42 orders.\nwhen ping => @Stella ping\n[wait 10m] Done.",
	"profiles/kimmy/script.txt": "[wait 10m] Done.",
	"profiles/kimmy/.env":       "DISCORD_ALLOW_BOTS=none",
	"profiles/bob/.env":         "",
	"profiles/stella/.env":      "",
}

// A gateway is `postern run` in this process, against a sandbox of its own.
type gateway struct {
	t       testing.TB
	discord *sandbox.Server
	options app.Options
	stop    func()
}

// start runs a gateway on a home with these files, and these lines in its root .env.
func start(t testing.TB, files map[string]string, lines ...string) *gateway {
	t.Helper()
	discord, err := sandbox.Start(sandbox.Options{})
	must(t, err)
	t.Cleanup(func() { _ = discord.Close() })
	g := &gateway{t: t, discord: discord, options: newHome(t)}
	g.write(".env", strings.Join(append([]string{
		"DISCORD_BOT_TOKEN=" + discord.Token(), "POSTERN_DISCORD_URL=" + discord.APIURL(), "GITHUB_API_URL=http://127.0.0.1:1",
		"POSTERN_LISTEN=127.0.0.1:0", "POSTERN_DRAIN=1ms", "AGENT_ADAPTER=script", "DISCORD_ALLOW_BOTS=mentions",
	}, lines...), "\n"))
	for name, text := range files {
		g.write(name, text)
	}
	g.serve(app.Run)
	return g
}

func newHome(t testing.TB) app.Options {
	home, err := os.MkdirTemp("", "home") //nolint:usetesting // A test's name makes the path too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	return app.Options{Home: home, Environ: []string{"PATH=" + os.Getenv("PATH")}, Version: "dev", Log: slog.New(slog.DiscardHandler)}
}

// serve runs a command until the test ends or stop is called, and waits until it routes.
func (g *gateway) serve(command func(context.Context, app.Options) error) {
	g.t.Helper()
	ctx, cancel := context.WithCancel(g.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := command(ctx, g.options); err != nil {
			g.t.Error(err)
		}
	}()
	g.stop = func() { cancel(); <-ended }
	g.t.Cleanup(g.stop)
	g.until("the gateway to route", func() bool {
		_, err := app.ConsoleLink(ctx, g.options, "", false)
		return err == nil && g.status().Ready
	})
}

// until waits for something that gives no event of its own.
func (g *gateway) until(what string, done func() bool) {
	g.t.Helper()
	for deadline := time.Now().Add(webtest.Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) || g.t.Failed() {
			g.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (g *gateway) write(name, text string) {
	g.t.Helper()
	path := filepath.Join(g.options.Home, name)
	must(g.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(g.t, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

func (g *gateway) say(channel, text string) sandbox.Message {
	return g.discord.Post(g.discord.User("you"), g.discord.Channel(channel), text)
}

func (g *gateway) status() (status control.Status) {
	g.t.Helper()
	must(g.t, app.Query(g.t.Context(), g.options, func(to rpc.Caller) (err error) {
		status, err = control.AskStatus.Call(g.t.Context(), to, struct{}{})
		return err
	}))
	return status
}

func (g *gateway) runJob(name string) {
	g.t.Helper()
	must(g.t, app.Command(g.t.Context(), g.options, func(to rpc.Caller) error {
		_, err := jobs.Start.Call(g.t.Context(), to, name)
		return err
	}))
}

func (g *gateway) link(base string) string {
	g.t.Helper()
	link, err := app.ConsoleLink(g.t.Context(), g.options, base, false)
	must(g.t, err)
	return link.URL
}

// open signs a tab in, shortens the pause between its requests, and lets it take a click just after a change.
func (g *gateway) open(t *testing.T) webtest.Tab {
	t.Helper()
	p := enter(t, g.link(""))
	evaluate[bool](p, `performance.now = () => -1e6, true`)
	evaluate[bool](p, `(real => setTimeout = (fn, ms) => real(fn, ms < 2000 ? 100 : ms))(setTimeout), dispatchEvent(new Event("visibilitychange"))`)
	return p
}

func enter(t *testing.T, link string) webtest.Tab {
	t.Helper()
	p := webtest.Visit(t, link)
	p.Find("#gateway-state .pill")
	return p
}

// A client speaks to the console as its page does.
type client struct {
	http.Client
	t               testing.TB
	base, code, key string
}

// stranger returns a client that has a link, and has not used it.
func (g *gateway) stranger() *client {
	c := &client{t: g.t}
	c.Jar, _ = cookiejar.New(nil)
	c.base, c.code, _ = strings.Cut(g.link(""), "login#")
	return c
}

func (g *gateway) operator() *client {
	g.t.Helper()
	c := g.stranger()
	_, c.key = c.want(http.StatusOK, "POST login", "Postern-Key", c.code)
	return c
}

// want makes a request, with headers given as names and values, and checks the status.
func (c *client) want(status int, route string, headers ...string) (http.Header, string) {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.base+path, nil)
	must(c.t, err)
	r.Header.Set("Postern-Key", c.key)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := c.Do(r)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	if response.StatusCode != status {
		c.t.Errorf("%s %q: got %s, want %d\n%.300s", route, headers, response.Status, status, body)
	}
	return response.Header, string(body)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

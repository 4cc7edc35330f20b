// Package console serves the operator's page: what needs a person, how the gateway
// stands, what happened and what it cost, and HALT.
//
// It has no goroutine and hears no events. An open page polls for a view, and
// each view is read from the store afresh.
package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"postern/internal/control"
	"postern/internal/web"
)

// Path is where the console is mounted. Its own links are relative, so a proxy may show it elsewhere.
const Path = "/console"

// byConsole is who has given the console's orders.
const byConsole = "the console"

//go:embed login page
var files embed.FS

// Config is what the console sees of the gateway.
type Config struct {
	Control    *control.Service
	Runs, Jobs Lister
	// PastRuns and PastCouncils are searched for failures.
	PastRuns, PastCouncils control.History
	// RunJob starts the job of a name now.
	RunJob func(ctx context.Context, name string) error
	// RetryRun does a pipeline's run again. by says from where.
	RetryRun func(ctx context.Context, number int, by string) error
	// WorkOfTurn are asked in order for the run or the deliberation that a turn has made.
	WorkOfTurn []Finder

	// HomeFlag is what a command needs to reach a sandbox. It is empty outside one.
	HomeFlag string

	SignInFile string // Keeps the sign-ins across restarts.
	Log        *slog.Logger
}

// A Console is the page of one gateway, and who is signed in to it.
type Console struct {
	cfg      Config
	codes    tickets
	sessions tickets
}

// New returns a console with the sign-ins that its file holds.
func New(cfg Config) *Console {
	c := &Console{cfg: cfg, codes: tickets{life: linkLife}, sessions: tickets{life: sessionLife, file: cfg.SignInFile}}
	if err := c.sessions.load(); err != nil {
		cfg.Log.Warn("cannot read the console's sign-ins; run `postern console` for a new link", "file", cfg.SignInFile, "err", err)
	}
	return c
}

// Handler serves the console under Path. Only the files of the sign-in page are open to all.
func (c *Console) Handler() http.Handler {
	api := http.NewServeMux()
	api.Handle("GET /api/view", serveJSON(c, func(_ reader, r *http.Request) (view, error) { return c.view(r.Context()), nil }))
	api.Handle("GET /api/history", serveJSON(c, reader.history))
	api.Handle("GET /api/chain/{id}", serveJSON(c, reader.story))
	api.Handle("GET /api/spending", serveJSON(c, reader.spending))
	api.HandleFunc("POST /api/press", c.press)
	api.HandleFunc("POST /api/logout", c.signOut)
	for verb, order := range map[string]haltOrResume{"halt": c.cfg.Control.Halt, "resume": c.cfg.Control.Resume} {
		for _, scope := range []string{"all", "profile/{profile}", "channel/{channel}"} {
			api.HandleFunc("POST /api/"+verb+"/"+scope, order.serve)
		}
	}

	routes := http.NewServeMux()
	routes.Handle("GET /login", file("login/login.html"))
	routes.HandleFunc("POST /login", c.signIn)
	routes.Handle("GET /login.js", file("login/login.js"))
	routes.Handle("GET /login.css", file("login/login.css"))
	routes.Handle("GET /{$}", c.requireCookie(file("page/page.html")))
	routes.Handle("GET /page/", c.requireCookie(http.FileServerFS(files)))
	routes.Handle("/api/", c.requireKey(api))
	return http.StripPrefix(Path, http.NewCrossOriginProtection().Handler(web.Site(routes)))
}

func file(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) })
}

type haltOrResume func(ctx context.Context, by string, t control.Target) (control.Result, error)

func (order haltOrResume) serve(w http.ResponseWriter, r *http.Request) {
	result, err := order(r.Context(), byConsole, control.Target{Profile: r.PathValue("profile"), Channel: r.PathValue("channel")})
	writeResult(w, result, err)
}

func writeResult(w http.ResponseWriter, result control.Result, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, result)
}

// serveJSON sends what read returns, with its secrets masked, unless the page has it already.
func serveJSON[T any](c *Console, read func(reader, *http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from := c.newReader()
		data, err := read(from, r)
		var body []byte
		if err == nil {
			body, err = json.Marshal(data)
		}
		if err != nil {
			http.Error(w, from.excerpt(err.Error()), http.StatusUnprocessableEntity)
			return
		}
		body = from.set.Redactor().JSON(body)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(body)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	})
}

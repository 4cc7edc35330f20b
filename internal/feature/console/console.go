// Package console serves the operator's page: how the gateway stands, who woke
// whom and why, and HALT.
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
	"net/http"
	"time"

	"postern/internal/control"
	"postern/internal/web"
)

// Path is where the console is mounted. Its own links are relative, so a proxy may show it elsewhere.
const Path = "/console"

//go:embed login page
var files embed.FS

// Config is what the console sees of the gateway.
type Config struct {
	Control    *control.Service
	Runs, Jobs Lister
}

// A Console is the page of one gateway, and who is signed in to it.
type Console struct {
	cfg      Config
	codes    tickets
	sessions tickets
}

// New returns a console that nobody is signed in to.
func New(cfg Config) *Console {
	return &Console{cfg: cfg, codes: tickets{life: linkLife}, sessions: tickets{life: sessionLife}}
}

// Handler serves the console under Path. Only the files of the sign-in page are open to all.
func (c *Console) Handler() http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /api/view", c.serveView)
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
	result, err := order(r.Context(), "the console", control.Target{Profile: r.PathValue("profile"), Channel: r.PathValue("channel")})
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, result)
}

// serveView sends the view, unless the page has it already.
func (c *Console) serveView(w http.ResponseWriter, r *http.Request) {
	body, err := json.Marshal(c.view(r.Context()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	body = c.cfg.Control.Settings().Redactor().JSON(body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

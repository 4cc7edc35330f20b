// Package page serves the chat page of the sandbox.
//
// The page is an ordinary client of Discord's protocol, which it expects on
// its own origin, and acts as one of the people listed at /sandbox/people.
// This package only hands out its files and what Discord cannot know: which
// profiles exist, what is halted and what a newcomer might type.
package page

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"

	"postern/internal/web"
)

//go:embed assets
var assets embed.FS

// Hint is a suggestion that fills the composer when it is clicked.
type Hint struct {
	Text    string `json:"text"`    // what to type: "@Stella ask Bob for the numbers"
	Purpose string `json:"purpose"` // what it shows: "a hand-off"
}

// Profile is an entry in the list of who is here.
type Profile struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Adapter     string `json:"adapter"` // "script" is shown as "scripted"
	State       string `json:"state"`   // One word, such as "idle" or "halted".
}

// Halt is a halt of one channel or, without Channel, of everything.
type Halt struct {
	Channel string `json:"channel,omitempty"`
	Label   string `json:"label"`
	By      string `json:"by"`
}

// Status is what the page shows of the gateway.
type Status struct {
	Profiles []Profile `json:"profiles,omitempty"`
	Halts    []Halt    `json:"halts,omitempty"`
}

// Options says what the page shows beside the chat. The zero value is usable.
type Options struct {
	Hints []Hint
	// HomeFlag is what a command needs to reach this sandbox. It is shown beside each command.
	HomeFlag string
	// Status is called every few seconds while a page is open, from any goroutine.
	Status func(context.Context) Status
	Desk   Desk
}

// Handler serves the page at /, mail and jobs at /mail, and all that they load under /assets/ and /web/.
func Handler(opts Options) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/index.html")
	})
	mux.Handle("GET /assets/", http.FileServerFS(assets))
	mux.HandleFunc("GET /assets/guide.json", opts.serveGuide)
	if opts.Desk != nil {
		desk := &deskPage{Desk: opts.Desk, homeFlag: opts.HomeFlag}
		mux.HandleFunc("GET /mail", desk.show)
		mux.HandleFunc("POST /mail", desk.run)
	}
	return web.Site(mux)
}

func (o Options) serveGuide(w http.ResponseWriter, r *http.Request) {
	guide := struct {
		Hints    []Hint `json:"hints,omitempty"`
		HomeFlag string `json:"home_flag,omitempty"`
		Status
	}{Hints: o.Hints, HomeFlag: o.HomeFlag}
	if o.Status != nil {
		guide.Status = o.Status(r.Context())
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(guide) // fails only if the browser has gone
}

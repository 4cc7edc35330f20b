// Package web holds what the sandbox's page and the console share: the theme,
// the scripts that make elements, and the security headers.
package web

import (
	"embed"
	"net/http"
)

//go:embed assets
var assets embed.FS

// policy limits a page to its own files and origin. Trusted Types makes the
// browser refuse any attempt to parse a string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Site adds the shared files to a page's routes, under /web/, and returns a
// handler that serves all of them with the security headers.
func Site(routes *http.ServeMux) http.Handler {
	routes.HandleFunc("GET /web/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/"+r.PathValue("file"))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

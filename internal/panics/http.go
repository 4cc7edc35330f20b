package panics

import (
	"errors"
	"net/http"
)

// Handler answers a request whose handler panics with status 500, and reports the panic.
func (r *Reporter) Handler(part string, h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		p, panicked := errors.AsType[*Error](Catch(func() error { h.ServeHTTP(w, request); return nil }))
		if !panicked {
			return
		}
		if p.Value == any(http.ErrAbortHandler) { // No bug, but how a handler has net/http drop the connection.
			panic(p.Value)
		}
		http.Error(w, r.Catch(part, func() error { return p }).Error(), http.StatusInternalServerError)
	})
}

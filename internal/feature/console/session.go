package console

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"postern/internal/control"
)

// A session has two halves. A cookie opens the page's files. Data, HALT and RESUME
// also need a key, which the page keeps in its origin's storage and sends in a
// header: a browser gives cookies to every port of a host, but that key to none.

const (
	linkLife    = 10 * time.Minute
	sessionLife = 7 * 24 * time.Hour

	// secretHeader carries a link's code when signing in, and the key after that.
	secretHeader = "Postern-Key"
)

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	if !c.codes.spend(r.Header.Get(secretHeader)) {
		http.Error(w, "This link has been used, has expired, or was not copied whole.", http.StatusUnauthorized)
		return
	}
	key := rand.Text()
	setCookie(w, r, c.sessions.issue(hash(key)))
	if err := c.sessions.save(); err != nil { // A full disk must not keep an operator from HALT.
		c.cfg.Log.Warn("a sign-in to the console will not outlast a restart", "err", err)
	}
	fmt.Fprint(w, key)
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	c.sessions.spend(cookie(r))
	if err := c.saveSignOut(); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

// SignOutAll ends every sign-in, and voids the links that have not been used.
func (c *Console) SignOutAll() (control.Result, error) {
	c.codes.revokeAll()
	c.sessions.revokeAll()
	return control.Result{Summary: "Every browser is signed out of the console."}, c.saveSignOut()
}

func (c *Console) saveSignOut() error {
	if err := c.sessions.save(); err != nil {
		return fmt.Errorf("a restart would undo the sign-out: %w; delete that file", err)
	}
	return nil
}

// requireCookie shows the sign-in page instead of next to a browser with no session.
func (c *Console) requireCookie(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, valid := c.sessions.check(cookie(r)); valid {
			next.ServeHTTP(w, r)
			return
		}
		page, _ := files.ReadFile("login/login.html") // It is embedded.
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = w.Write(page) // Fails only if the browser has gone.
	})
}

// requireKey lets through only requests with both halves of a session.
func (c *Console) requireKey(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keyHash, valid := c.sessions.check(cookie(r))
		if !valid || subtle.ConstantTimeCompare([]byte(keyHash), []byte(hash(r.Header.Get(secretHeader)))) != 1 {
			http.Error(w, "You are not signed in; run `postern console` for a link.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// setCookie names no path, so the browser keeps the cookie to the folder in which it sees the console.
func setCookie(w http.ResponseWriter, r *http.Request, value string) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, MaxAge: int(sessionLife.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

func cookie(r *http.Request) string {
	if c, err := r.Cookie(cookieName(r)); err == nil {
		return c.Value
	}
	return ""
}

// cookieName differs by port, so that a gateway and a sandbox can be open side by side.
func cookieName(r *http.Request) string { return "postern" + (&url.URL{Host: r.Host}).Port() }

package console_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/internal/app"
	"postern/internal/sandbox"
)

var (
	pages = []string{"GET ", "GET page/", "GET page/page.html", "GET page/main.js"}
	api   = []string{
		"GET api/view", "POST api/logout", "POST api/halt/all", "POST api/halt/profile/bob", "POST api/halt/channel/111111111111111111",
		"POST api/resume/all", "POST api/resume/profile/bob", "POST api/resume/channel/111111111111111111",
	}
)

func (c *client) wantAll(status int, routes []string, headers ...string) {
	c.t.Helper()
	for _, route := range routes {
		c.want(status, route, headers...)
	}
}

func TestNothingOpensWithoutBothHalvesOfASession(t *testing.T) {
	g := start(t, team)
	stranger, operator, other := g.stranger(), g.operator(), g.operator()
	stranger.wantAll(http.StatusUnauthorized, pages)
	for _, key := range []string{"", stranger.code, operator.key} {
		stranger.wantAll(http.StatusUnauthorized, api, "Postern-Key", key)
	}
	// A server on another port of the same host is sent the cookie.
	for _, key := range []string{"", other.key} {
		operator.wantAll(http.StatusUnauthorized, api, "Postern-Key", key)
	}
	if halts := g.status().Halts; len(halts) > 0 {
		t.Errorf("halted: %v", halts)
	}
	operator.wantAll(http.StatusOK, pages)
	operator.wantAll(http.StatusOK, api[2:])
}

func TestALinkWorksOnceAndAPreviewDoesNotSpendIt(t *testing.T) {
	c := start(t, team).stranger()
	c.want(http.StatusOK, "GET login#"+c.code)
	c.want(http.StatusUnauthorized, "POST login")
	c.want(http.StatusUnauthorized, "POST login", "Postern-Key", c.code[1:])
	header, _ := c.want(http.StatusOK, "POST login", "Postern-Key", c.code)
	if cookie := header.Get("Set-Cookie"); !strings.HasSuffix(cookie, "; Max-Age=604800; HttpOnly; SameSite=Strict") {
		t.Errorf("the cookie is %s", cookie)
	}
	c.want(http.StatusUnauthorized, "POST login", "Postern-Key", c.code)
}

func TestTheCookieIsSecureBehindHTTPS(t *testing.T) {
	c := start(t, team).stranger()
	header, _ := c.want(http.StatusOK, "POST login", "Postern-Key", c.code, "Origin", "https://postern.example", "Sec-Fetch-Site", "same-origin")
	if cookie := header.Get("Set-Cookie"); !strings.Contains(cookie, "; Secure") {
		t.Errorf("the cookie is %s", cookie)
	}
}

func TestOtherSitesAreRefusedEvenWithASession(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	for _, from := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:1"}} {
		c.wantAll(http.StatusForbidden, append([]string{"POST login"}, api[1:]...), from...)
	}
	c.want(http.StatusMethodNotAllowed, "GET api/halt/all")
	if halts := g.status().Halts; len(halts) > 0 {
		t.Errorf("halted: %v", halts)
	}
	header, _ := c.want(http.StatusOK, "GET ")
	if policy := header.Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Errorf("the page can be framed: %s", policy)
	}
}

func TestSigningOutEndsOneSession(t *testing.T) {
	g := start(t, team)
	first, second := g.operator(), g.operator()
	first.want(http.StatusNoContent, "POST api/logout")
	first.want(http.StatusUnauthorized, "GET api/view")
	second.want(http.StatusOK, "GET api/view")
}

func TestASlipDoesNotWidenAnOrder(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	c.wantAll(http.StatusNotFound, []string{"POST api/halt/profile/", "POST api/halt/channel/", "POST api/halt/", "POST api/halt/bob"})
	if _, body := c.want(http.StatusUnprocessableEntity, "POST api/halt/profile/bobb"); !strings.Contains(body, `no profile called "bobb"`) {
		t.Errorf("got %s", body)
	}
	if halts := g.status().Halts; len(halts) > 0 {
		t.Errorf("halted: %v", halts)
	}
}

func TestAResumeIsAnnouncedAndAlertedAsTheConsoles(t *testing.T) {
	g := start(t, team, "DISCORD_HOME_CHANNEL=general", "POSTERN_ALERTS=discord:research")
	c := g.operator()
	for scope, label := range map[string]string{"all": "everything", "profile/bob": "Bob", "channel/" + g.discord.Channel("general"): "#general"} {
		c.wantAll(http.StatusOK, []string{"POST api/halt/" + scope, "POST api/resume/" + scope})
		for _, channel := range []string{"general", "research"} {
			g.until("the resume of "+label+" in "+channel, func() bool {
				return slices.ContainsFunc(g.discord.Messages(g.discord.Channel(channel)), func(m sandbox.Message) bool {
					text := strings.ReplaceAll(m.Content, `\`, "")
					return strings.Contains(text, "Resumed "+label) && strings.Contains(text, "By the console")
				})
			})
		}
	}
}

func TestASignInOutlastsARestartUntilSignOut(t *testing.T) {
	g := start(t, team)
	c := g.operator()
	restart := func(meanwhile func()) {
		old, _ := url.Parse(c.base)
		g.stop()
		meanwhile()
		g.serve(app.Run)
		c.base = g.stranger().base
		now, _ := url.Parse(c.base) // The port has changed, and with it the cookie's name.
		c.Jar.SetCookies(now, []*http.Cookie{{Name: "postern" + now.Port(), Value: c.Jar.Cookies(old)[0].Value}})
	}
	signOut := func() {
		_, err := app.ConsoleSignOut(t.Context(), g.options, false)
		must(t, err)
	}
	restart(func() {})
	c.want(http.StatusOK, "GET api/view")
	stored, err := os.ReadFile(filepath.Join(g.options.Home, "console-sign-ins.json"))
	if must(t, err); strings.Contains(string(stored), c.key) {
		t.Errorf("the file holds the key: %s", stored)
	}
	restart(signOut)
	c.want(http.StatusUnauthorized, "GET api/view")

	c, unused := g.operator(), g.stranger()
	signOut()
	c.want(http.StatusUnauthorized, "GET api/view")
	unused.want(http.StatusUnauthorized, "POST login", "Postern-Key", unused.code)
}

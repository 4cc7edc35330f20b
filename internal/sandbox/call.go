package sandbox

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// call is one REST request, with its caller and its parsed body.
type call struct {
	*http.Request
	route   route
	arrived time.Time
	user    *user // nil without a valid Authorization header
	body    body
	status  int         // of a success that has a body
	header  http.Header // of the response
}

// response is the answer to a call. Status 0 cuts the connection instead.
type response struct {
	status      int
	contentType string
	body        []byte
}

// jsonResponse leaves the charset out of the content type, because discord.py fails on one.
func jsonResponse(status int, v any) response {
	return response{status, "application/json", encode(v)}
}

func (r response) write(w http.ResponseWriter) {
	if r.status == 0 {
		panic(http.ErrAbortHandler)
	}
	if r.contentType != "" {
		w.Header().Set("Content-Type", r.contentType)
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // A client that has left needs no answer.
}

func encode(v any) []byte { return must(json.Marshal(v)) }

func (s *Server) serveRoute(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{Request: r, route: rt, arrived: time.Now(), body: readBody(w, r), status: http.StatusOK, header: w.Header()}
		c.user = s.authenticate(r.Header.Get("Authorization"))
		if c.byPerson() {
			s.execute(c).write(w)
			return
		}
		var resp response
		if fault := s.faultFor(c); fault != nil {
			resp = fault.respond(c)
		} else {
			resp = s.execute(c)
		}
		s.record(c, resp)
		resp.write(w)
	}
}

func (s *Server) authenticate(header string) *user {
	s.mu.Lock()
	defer s.mu.Unlock()
	token, asBot := strings.CutPrefix(header, "Bot ")
	if u := s.userByToken(token); u != nil && u.Bot == asBot {
		return u
	}
	return nil
}

func (s *Server) execute(c *call) response {
	s.mu.Lock()
	defer s.unlockAndNotify()
	if err := c.authorize(); err != nil {
		return errorResponse(err)
	}
	if resp, limited := s.rateLimit(c); limited {
		return resp
	}
	result, err := c.route.handle(c)
	switch {
	case err != nil:
		return errorResponse(err)
	case result == nil:
		return response{status: http.StatusNoContent}
	default:
		return jsonResponse(c.status, result)
	}
}

func errorResponse(err error) response {
	r, ok := errors.AsType[*apiError](err)
	if !ok {
		r = newAPIError(http.StatusInternalServerError, 0, err.Error())
	}
	return jsonResponse(r.status, r)
}

func (c *call) authorize() error {
	who := c.route.access
	switch {
	case who != anyone && c.user == nil:
		return errUnauthorized
	case !c.byPerson() && !strings.HasPrefix(c.UserAgent(), "DiscordBot ("):
		return errBlocked
	case who == botsOnly && c.byPerson():
		return errBotsOnly
	case who == peopleOnly && !c.byPerson():
		return errPeopleOnly
	default:
		return c.body.err
	}
}

func (c *call) byPerson() bool { return c.user != nil && !c.user.Bot }

// path is the request's path after the API's prefix.
func (c *call) path() string { return strings.TrimPrefix(c.URL.Path, apiPrefix) }

// flag reads a boolean from the query.
func (c *call) flag(name string) bool {
	on, _ := strconv.ParseBool(c.URL.Query().Get(name))
	return on
}

// pageSize reads the query's limit.
func (c *call) pageSize(minimum int) (int, error) {
	query := c.URL.Query()
	if !query.Has("limit") {
		return 50, nil
	}
	n, err := strconv.Atoi(query.Get("limit"))
	switch {
	case err != nil:
		return 0, invalid("limit", "NUMBER_TYPE_COERCE", "Value is not int.")
	case n < minimum:
		return 0, invalid("limit", "NUMBER_TYPE_MIN", "int value should be greater than or equal to "+strconv.Itoa(minimum)+".")
	case n > 100:
		return 0, invalid("limit", "NUMBER_TYPE_MAX", "int value should be less than or equal to 100.")
	default:
		return n, nil
	}
}

package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"postern/internal/sandbox"
	"postern/internal/sandbox/spec"
)

const patience = 30 * time.Second

// stage is a sandbox with a plain HTTP client that acts as its bot.
type stage struct {
	*sandbox.Server
	t       *testing.T
	you     sandbox.User
	general string
	names   []string // pairs of a {name} and what it stands for
}

// namedCode matches the code of a field's error. Discord sends a name, such as
// BASE_TYPE_REQUIRED, though its document says that it is a number.
var namedCode = regexp.MustCompile(`"code":"[A-Z0-9_]+"`)

// start opens a sandbox whose traffic must fit Discord's document, apart from
// the requests that it refuses: these tests send bad ones on purpose.
func start(t *testing.T, opts sandbox.Options) *stage {
	t.Helper()
	switch checker, err := spec.Load(); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		t.Fatal(err)
	default:
		opts.Observe = func(e sandbox.Exchange) {
			e.Response = namedCode.ReplaceAll(e.Response, []byte(`"code":0`))
			if err := checker.Check(e); err != nil && (e.Status < 400 || strings.Contains(err.Error(), "response 4")) {
				t.Error(err)
			}
		}
	}
	server := must(sandbox.Start(opts))
	t.Cleanup(func() { server.Close() })
	s := &stage{Server: server, t: t, you: server.User("you"), general: server.Channel("general")}
	s.name("general", s.general)
	s.name("forum", s.Channel("ideas"))
	s.name("guild", s.Guild())
	s.name("you", s.you.ID)
	s.name("app", s.Bot().ID)
	s.name("token", s.Token())
	return s
}

// name lets requests and frames write {name} for a value, which it returns.
func (s *stage) name(name, value string) string {
	s.names = append(s.names, "{"+name+"}", value)
	return value
}

func (s *stage) expand(text string) string { return strings.NewReplacer(s.names...).Replace(text) }

// addHook has the bot make a webhook, and names its path.
func (s *stage) addHook(name, channelID string) {
	var hook struct{ ID, Token string }
	s.call("POST /channels/"+channelID+"/webhooks", `{"name":"Hook"}`).decode(&hook)
	s.name(name, "/webhooks/"+hook.ID+"/"+hook.Token)
}

type answer struct {
	status int // 0 if the connection was cut
	header http.Header
	body   []byte
}

// request builds "METHOD /path" as the bot would send it.
func (s *stage) request(line, body string) *http.Request {
	method, path, _ := strings.Cut(s.expand(line), " ")
	r := must(http.NewRequestWithContext(s.t.Context(), method, s.APIURL()+path, strings.NewReader(s.expand(body))))
	r.Header.Set("Authorization", "Bot "+s.Token())
	r.Header.Set("User-Agent", "DiscordBot (test, 1)")
	r.Header.Set("Content-Type", "application/json")
	return r
}

func (s *stage) call(line, body string) answer { return send(s.request(line, body)) }

func send(r *http.Request) answer {
	resp, err := (&http.Client{Timeout: patience}).Do(r)
	if err != nil {
		return answer{body: []byte(err.Error())}
	}
	defer resp.Body.Close()
	return answer{resp.StatusCode, resp.Header, must(io.ReadAll(resp.Body))}
}

func (a answer) decode(v any) { check(json.Unmarshal(a.body, v)) }

// want checks the status, and Discord's error code unless it is 0.
func (a answer) want(t *testing.T, status, code int) {
	t.Helper()
	var refusal struct{ Code int }
	if code != 0 {
		_ = json.Unmarshal(a.body, &refusal) // Another kind of body leaves the code wrong.
	}
	if a.status != status || refusal.Code != code {
		t.Errorf("got %d %s, want %d with code %d", a.status, a.body, status, code)
	}
}

func (s *stage) await(done func() bool) {
	s.t.Helper()
	if err := s.Wait(deadline(s.t), done); err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) last(channelID string) sandbox.Message {
	all := s.Messages(channelID)
	return all[len(all)-1]
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-deadline(t).Done():
		t.Fatalf("no %v arrived", reflect.TypeFor[T]())
		panic("unreachable")
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

package adapters_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"postern/adapters"
	"postern/adapters/acp"
	"postern/adapters/exec"
	"postern/adapters/openai"
	"postern/adapters/script"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A subject is an adapter over a back end that answers "ping" with "pong",
// works on "linger" until it is stopped, and answers "flood" with too much.
type subject struct {
	adapters.Agent
	lingering func() bool // Whether the back end has begun to linger.
}

var subjects = map[string]func(*testing.T) subject{
	"openai": func(t *testing.T) subject {
		began := make(chan struct{}, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct{ Messages []struct{ Content string } }
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				t.Error(err)
				return
			}
			send := func(text, finish string) {
				fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q},"finish_reason":%q}]}`+"\n\n", text, finish)
				w.(http.Flusher).Flush()
			}
			switch asked := request.Messages[len(request.Messages)-1].Content; {
			case strings.HasSuffix(asked, "ping"):
				send("po", "")
				send("ng", "stop")
			case strings.HasSuffix(asked, "linger"):
				send("hm", "")
				began <- struct{}{}
				<-r.Context().Done()
			case strings.HasSuffix(asked, "flood"):
				for r.Context().Err() == nil {
					send(strings.Repeat("x", 50_000), "")
				}
			}
		}))
		t.Cleanup(server.Close)
		return subject{openai.New(openai.Config{URL: server.URL, Model: "m"}), func() bool { return len(began) > 0 }}
	},
	"exec": func(t *testing.T) subject {
		const program = `case "$(cat)" in *ping) echo pong;; *linger) : >began; sleep 600;; *flood) yes;; esac`
		dir := t.TempDir()
		agent := exec.New(exec.Config{Command: []string{"sh", "-c", program}, Dir: dir, Environ: []string{"PATH=" + os.Getenv("PATH")}})
		return subject{agent, beganIn(dir)}
	},
	"acp": func(t *testing.T) subject {
		program, err := filepath.Abs("acp/testdata/agent.sh")
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		agent := acp.New(acp.Config{Command: []string{"sh", program}, Dir: dir, Environ: []string{"PATH=" + os.Getenv("PATH")}, Idle: time.Hour, Sessions: forgetful{}})
		t.Cleanup(agent.Close)
		return subject{agent, beganIn(dir)}
	},
	"node": onNode,
	"script": func(t *testing.T) subject {
		lines := "when ping => pong\nwhen linger => [wait 1h] late\n"
		if strings.HasSuffix(t.Name(), "too_much") {
			lines += "when flood => " + strings.Repeat("x", adapters.MaxReply+1)
		}
		file := filepath.Join(t.TempDir(), "script.txt")
		if err := os.WriteFile(file, []byte(lines), 0o600); err != nil {
			t.Fatal(err)
		}
		return subject{script.New(script.Config{File: file}), func() bool { return true }}
	},
}

func beganIn(dir string) func() bool {
	return func() bool {
		_, err := os.Stat(filepath.Join(dir, "began"))
		return err == nil
	}
}

type forgetful struct{}

func (forgetful) Session(context.Context, string) (string, error)  { return "", nil }
func (forgetful) SetSession(context.Context, string, string) error { return nil }

// drafts is an Output that fails the test if it is used after its turn.
type drafts struct {
	adapters.Discard
	t    *testing.T
	mu   sync.Mutex
	text strings.Builder
	over bool
}

func (d *drafts) Draft(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.over {
		d.t.Error("Output was used after Answer returned")
	}
	d.text.WriteString(text)
}

func ask(ctx context.Context, t *testing.T, agent adapters.Agent, text string) (string, error) {
	t.Helper()
	out := &drafts{t: t}
	turn := adapters.Turn{ID: rand.Text(), Conversation: rand.Text(), Instructions: "Be brief.", New: []adapters.Line{{Author: "Ada", Text: text}}}
	reply, err := agent.Answer(ctx, turn, out)

	out.mu.Lock()
	defer out.mu.Unlock()
	out.over = true
	if out.text.Len() > adapters.MaxReply || err == nil && !strings.HasPrefix(reply.Text, out.text.String()) {
		t.Errorf("%d bytes of drafts are not the start of a reply", out.text.Len())
	}
	if u := reply.Usage; u != u.Clamped() {
		t.Errorf("the usage %+v has a count out of range", u)
	}
	if err != nil && reply.Text != "" {
		t.Error("a failed turn has a reply")
	}
	return reply.Text, err
}

func wantPong(t *testing.T, s subject, text string) {
	t.Helper()
	if got, err := ask(t.Context(), t, s, text); got != "pong" || err != nil {
		t.Errorf("got %q, %v; want pong", got, err)
	}
}

var errHalted = errors.New("halted")

var contract = map[string]func(*testing.T, subject){
	"answers": func(t *testing.T, s subject) { wantPong(t, s, "ping") },
	"takes a prompt of 100 kB": func(t *testing.T, s subject) {
		wantPong(t, s, strings.Repeat("0123456789", 10_000)+" ping")
	},
	"answers others while one lingers, and stops that one with the cause": func(t *testing.T, s subject) {
		ctx, halt := context.WithCancelCause(t.Context())
		defer halt(nil)
		stopped := make(chan error, 1)
		go func() {
			_, err := ask(ctx, t, s, "linger")
			stopped <- err
		}()
		for !s.lingering() && len(stopped) == 0 {
			time.Sleep(time.Millisecond)
		}
		var others sync.WaitGroup
		for range 8 {
			others.Go(func() { wantPong(t, s, "ping") })
		}
		others.Wait()
		halt(errHalted)
		if err := <-stopped; !errors.Is(err, errHalted) {
			t.Errorf("got %v, want the cause", err)
		}
	},
	"gives no answer once cancelled": func(t *testing.T, s subject) {
		ctx, halt := context.WithCancelCause(t.Context())
		halt(errHalted)
		if _, err := ask(ctx, t, s, "ping"); !errors.Is(err, errHalted) {
			t.Errorf("got %v, want the cause", err)
		}
	},
	"uses nothing once cancelled": func(t *testing.T, s subject) {
		ctx, halt := context.WithCancel(t.Context())
		halt()
		if reply, _ := s.Answer(ctx, adapters.Turn{New: []adapters.Line{{Text: "ping"}}}, adapters.Discard{}); !reply.Usage.IsZero() {
			t.Errorf("got %+v", reply.Usage)
		}
	},
	"refuses too much": func(t *testing.T, s subject) {
		_, err := ask(t.Context(), t, s, "flood")
		// A script is refused sooner, as a file over the same limit.
		if _, asFile := errors.AsType[*os.PathError](err); !errors.Is(err, adapters.ErrTooLong) && !asFile || !strings.Contains(err.Error(), "1 MiB") {
			t.Errorf("got %v, want the limit named", err)
		}
	},
}

func TestEveryAdapterKeepsTheContract(t *testing.T) {
	for name, build := range subjects {
		for promise, check := range contract {
			t.Run(name+"/"+promise, func(t *testing.T) { check(t, build(t)) })
		}
	}
}

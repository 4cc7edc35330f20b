package discord

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"postern/internal/chat"
	"postern/internal/panics"
	"postern/internal/record"
	"postern/internal/sandbox"
	"postern/internal/secret"
)

const deadline = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a sandbox, a Client, and all that the Client needs around it.
type rig struct {
	*sandbox.Server
	t       *testing.T
	you     sandbox.User
	general string
	config  Config

	bots   *Bots
	client *Client // The root of bots.
	core   *core
	memory *memory
	logs   *logs
	stop   func() error
	ended  chan struct{}
}

func newRig(t *testing.T, opts ...sandbox.Options) *rig {
	t.Helper()
	s, err := sandbox.Start(append(opts, sandbox.Options{})[0])
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Server: s, t: t, you: s.User("you"), general: s.Channel("general"), memory: &memory{cursors: map[chat.ID]chat.ID{}, gaps: map[record.Gap]chat.ID{}}, logs: &logs{}}
	r.config = Config{
		Token: secret.Value(s.Token()), URL: s.APIURL(), Store: r.memory,
		Log: slog.New(slog.NewTextHandler(r.logs, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	r.config.Panics = panics.NewReporter(r.config.Log, nil)
	r.renew()
	t.Cleanup(func() {
		r.client.rest.http.CloseIdleConnections()
		_ = s.Close()
		if text := r.logs.String(); strings.Contains(text, s.Token()) || strings.Contains(text, "/webhooks/") {
			t.Error("the log shows a secret")
		}
		if t.Failed() {
			t.Log(r.logs)
		}
	})
	return r
}

func liveRig(t *testing.T, opts ...sandbox.Options) *rig {
	t.Helper()
	r := newRig(t, opts...)
	r.start()
	r.awaitLive()
	return r
}

// renew is a new process: only Store is left of the last one.
func (r *rig) renew() {
	r.bots = NewBots(r.config, nil)
	r.client, r.core = r.bots.root, &core{memory: r.memory}
	r.client.lookLimit = time.Hour // The order across channels then holds at any speed.
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.t.Context())
	client, core, ended := r.client, r.core, make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = client.Run(ctx, core)
	}()
	stop := func() error { cancel(); <-ended; return err }
	r.stop, r.ended = stop, ended
	r.t.Cleanup(func() { _ = stop() })
}

// whileDown restarts the Client, calling f in between, and waits until it has caught up.
func (r *rig) whileDown(f func()) {
	r.t.Helper()
	succeed(r.t, r.stop())
	r.renew()
	f()
	r.start()
	r.awaitCaughtUp()
}

// awaitCaughtUp waits until the Client is live and has no gap left.
func (r *rig) awaitCaughtUp() {
	r.t.Helper()
	r.await("the client to catch up", func() bool {
		live := r.core.isLive()
		gaps, _ := r.memory.Gaps(r.t.Context(), 0)
		return live && len(gaps) == 0
	})
}

// failure waits for Run to end by itself.
func (r *rig) failure() error {
	r.t.Helper()
	select {
	case <-r.ended:
	case <-time.After(deadline):
		r.t.Fatal("Run goes on")
	}
	return r.stop()
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for end := time.Now().Add(deadline); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(end) {
			r.t.Fatalf("still waiting for %s; %+v", what, r.Counters())
		}
	}
}

func (r *rig) awaitLive() {
	r.t.Helper()
	r.await("the client to go live", r.core.isLive)
}

// received waits for a message's first delivery.
func (r *rig) received(m sandbox.Message) chat.Message {
	r.t.Helper()
	var all []chat.Message
	i := -1
	r.await("the message "+m.Content, func() bool {
		all = r.core.messages()
		i = slices.IndexFunc(all, func(got chat.Message) bool { return got.ID == id(m.ID) })
		return i >= 0
	})
	return all[i]
}

// settle returns all that was received once every earlier event has been handled.
func (r *rig) settle() []chat.Message {
	r.t.Helper()
	r.received(r.Post(r.you, r.general, "(settled)"))
	return slices.DeleteFunc(r.core.messages(), func(m chat.Message) bool { return m.Text == "(settled)" })
}

func (r *rig) channel(name string) chat.Channel {
	return chat.Channel{ID: id(r.Channel(name)), Guild: id(r.Guild()), Name: name, Forum: name == "ideas"}
}

func (r *rig) thread(name, parent string) chat.Channel {
	in := r.channel(name)
	in.Parent, in.ParentName = id(r.Channel(parent)), parent
	return in
}

// personTexts returns the texts of people's messages, leaving out repeated deliveries.
func personTexts(messages []chat.Message) []string {
	var texts []string
	seen := map[chat.ID]bool{}
	for _, m := range messages {
		if m.Author.Kind == chat.Person && !seen[m.ID] {
			seen[m.ID] = true
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func id(text string) chat.ID {
	parsed, err := chat.ParseID(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func isFinal(err error) bool {
	_, ok := errors.AsType[*chat.Refusal](err)
	return ok
}

// core is a Handler that keeps what it is given.
type core struct {
	memory  *memory
	act     func(chat.Action) chat.Answer
	fault   func(step string, m chat.Message) // If set, it sees each message first, and may panic.
	ignored []chat.ID                         // The channels that it does not serve.
	working []chat.Channel
	busy    sync.Mutex // Blocks Receive while held.

	mu             sync.Mutex
	got, preempted []chat.Message
	live           bool
	gaps           map[chat.ID]chat.Gap
}

func (c *core) PreemptHalt(m chat.Message) {
	if c.fault != nil {
		c.fault("PreemptHalt", m)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.preempted = append(c.preempted, m)
}

func (c *core) Receive(_ context.Context, m chat.Message) error {
	if c.fault != nil {
		c.fault("Receive", m)
	}
	c.busy.Lock()
	defer c.busy.Unlock()
	c.memory.advance(m)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.got = append(c.got, m)
	return nil
}

func (c *core) SetLive(_ context.Context, live bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = live
	return nil
}

func (c *core) SetGaps(_ context.Context, gaps map[chat.ID]chat.Gap) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps = gaps
	return nil
}

func (c *core) Serves(in chat.Channel) bool { return !slices.ContainsFunc(c.ignored, in.Within) }

func (c *core) Busy(context.Context) ([]chat.Channel, error) { return c.working, nil }

func (c *core) Urgency(m chat.Message) chat.Urgency {
	return map[string]chat.Urgency{"HALT all": chat.HaltOrder, "RESUME all": chat.ResumeOrder, "@Bob": chat.Request}[m.Text]
}

func (c *core) behind() map[chat.ID]chat.Gap {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gaps
}

func (c *core) Commands() []chat.Command {
	return []chat.Command{
		{Name: "halt", Description: "Stop", Options: []chat.Option{{Name: "who", Description: "Whom", Completes: true}}},
		{Name: "Why", Description: "Explain", OnMessage: true},
	}
}

func (c *core) Act(_ context.Context, a chat.Action) chat.Answer { return c.act(a) }

func (c *core) isLive() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.live
}

func (c *core) messages() []chat.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.got)
}

func (c *core) preemptions() []chat.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.preempted)
}

type memory struct {
	mu         sync.Mutex
	cursors    map[chat.ID]chat.ID
	gaps       map[record.Gap]chat.ID
	floor      chat.ID
	guilds     []chat.ID
	identifies []time.Time
	directs    []chat.Channel
}

func (m *memory) advance(to chat.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cursors[to.Channel.ID] = max(m.cursors[to.Channel.ID], to.ID)
}

func (m *memory) Cursors(context.Context) (map[chat.ID]chat.ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.cursors), nil
}

func (m *memory) Floor(_ context.Context, _, first chat.ID) (chat.ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.floor = cmp.Or(m.floor, first)
	return m.floor, nil
}

func (m *memory) Gaps(context.Context, chat.ID) (map[record.Gap]chat.ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.gaps), nil
}

func (m *memory) UpdateGaps(_ context.Context, _ chat.ID, put map[record.Gap]chat.ID, closed []record.Gap) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.gaps, put)
	for _, gap := range closed {
		delete(m.gaps, gap)
	}
	return nil
}

func (*memory) RecordHeard(context.Context, chat.ID, chat.ID) error { return nil }

func (m *memory) Directs(_ context.Context, bot chat.ID) (channels []chat.ID, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, in := range m.directs {
		if in.Bot == bot {
			channels = append(channels, in.ID)
		}
	}
	return channels, nil
}

func (m *memory) RecordDirect(_ context.Context, bot, channel chat.ID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.directs = append(m.directs, chat.Channel{ID: channel, Bot: bot})
	return nil
}

func (m *memory) Guilds(_ context.Context, seen []chat.ID) ([]chat.ID, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.guilds) == 0 {
		m.guilds = slices.Clone(seen)
	}
	return slices.Clone(m.guilds), nil
}

func (m *memory) Identifies(_ context.Context, _ chat.ID, since time.Time) ([]time.Time, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.identifies), since.After), nil
}

func (m *memory) RecordIdentify(_ context.Context, _ chat.ID, at time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.identifies = append(m.identifies, at)
	return nil
}

type logs struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logs) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logs) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *logs) count(text string) int { return strings.Count(l.String(), text) }

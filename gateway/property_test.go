package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"pgregory.net/rapid"

	"postern/gateway"
	"postern/internal/chat"
	"postern/internal/secret"
	"postern/internal/store"
	"postern/profiles"
)

// The world keeps its own account of chains and halts, from the text that
// passes through it, and so trusts nothing that the gateway records. A failure
// prints the seed that repeats it.
func TestNothingExceedsABudgetGainsRightsOrActsAfterAHalt(t *testing.T) {
	happened := map[deed]int{}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			time.Sleep(time.Until(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))) // Discord's ids begin in 2015.
			w := newWorld(t)
			defer w.close()
			t.Repeat(map[string]func(*rapid.T){
				"ask": w.ask, "ask again": w.ask, "wait": w.wait, "wait longer": w.wait,
				"halt": w.halt, "resume": w.resume, "restart": w.restart,
			})
			time.Sleep(time.Hour)
			w.mu.Lock()
			defer w.mu.Unlock()
			for _, d := range w.counted {
				happened[d]++
			}
			if len(w.broken) > 0 {
				t.Fatal(strings.Join(w.broken, "\n"))
			}
		})
	})
	for _, d := range deeds {
		if happened[d] == 0 {
			t.Errorf("no agent ever did this, so it was not tested: %s", d)
		}
	}
}

var (
	operator = chat.Author{Kind: chat.Person, ID: 7, Name: "operator"}
	guest    = chat.Author{Kind: chat.Person, ID: 8, Name: "guest"}
	channels = []chat.Channel{{ID: 10, Guild: 1, Name: "general"}, {ID: 11, Guild: 1, Name: "research"}}
	// Every word of a reply is a tag, so that each of its parts has one. It names the
	// task, whether a person asked directly, and the deed and its number if it is no plain reply.
	tag = regexp.MustCompile(`task(\d+)(direct)?(?:-([a-z]+)-\d+)?`)
)

// A world is Discord and the agents around one gateway.
type world struct {
	gateway.Chat // What is not overridden must not be called.

	outside interface { // What the gateway is given: the world, or something built on it.
		gateway.Chat
		gateway.Agents
	}
	home    string
	names   []string
	open    map[string]bool // The profiles that allow the guest.
	replies []reply
	store   *store.Store
	set     *profiles.Set
	gateway *gateway.Gateway
	life    context.Context // Ends with the gateway.
	acting  sync.WaitGroup  // The agents' work outside their turns.
	stop    func()

	mu        sync.Mutex
	lastID    chat.ID
	tasks     map[string]*task
	taskOf    map[string]string // By chain, for a report of Postern's, which has no tag.
	halts     map[string]bool   // By "all", a profile's ID or a channel's name.
	counted   map[string]deed   // What has spent budget, by turn ID or tag.
	turns     int
	keys      map[secret.Value]chat.Actor
	processes map[string]*process // By conversation.
	broken    []string
}

// A task is a starter's message and all that follows from it.
type task struct {
	channel chat.Channel
	byGuest bool
	budgets []int // Of the profile behind each turn that no person triggered.
	halted  bool
}

type reply struct {
	after time.Duration
	to    []string
	words int // None is a failure.
	also  []action
}

func emptyWorld(t *rapid.T) *world {
	home, err := os.MkdirTemp("", "world")
	check(t, err)
	return &world{
		home: home, tasks: map[string]*task{}, halts: map[string]bool{}, counted: map[string]deed{},
		open: map[string]bool{}, keys: map[secret.Value]chat.Actor{}, taskOf: map[string]string{},
	}
}

func newWorld(t *rapid.T) *world {
	w := emptyWorld(t)
	w.outside = w
	w.names = []string{"ann", "bob", "cy", "dee"}[:rapid.IntRange(2, 4).Draw(t, "profiles")]
	for _, name := range w.names {
		env := fmt.Sprintf("DISCORD_ALLOW_BOTS=%s\nDISCORD_REQUIRE_MENTION=%t\nAGENT_HEAR_BACK=%t\nLOOP_MAX_TURNS=%d\nLOOP_STALE_TURNS=%d\n",
			rapid.SampledFrom([]string{"mentions", "all", "none"}).Draw(t, "bots"), rapid.Bool().Draw(t, "mention"),
			rapid.Bool().Draw(t, "hear back"), rapid.IntRange(1, 8).Draw(t, "budget"), rapid.IntRange(0, 9).Draw(t, "patience"))
		if w.open[name] = rapid.Bool().Draw(t, "open to the guest"); w.open[name] {
			env += "DISCORD_ALLOWED_USERS=" + guest.ID.String()
		}
		w.addProfile(t, name, env)
	}
	w.replies = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) reply {
		return reply{pause.Draw(t, "after"), w.some(t), rapid.SampledFrom([]int{1, 1, 1, 500, 0}).Draw(t, "words"), w.actions(t)}
	}), 1, 8).Draw(t, "replies")
	w.load(t)
	return w
}

func (w *world) addProfile(t *rapid.T, name, env string) {
	check(t, os.MkdirAll(filepath.Join(w.home, "profiles", name), 0o700))
	check(t, os.WriteFile(filepath.Join(w.home, "profiles", name, ".env"), []byte(env), 0o600))
}

// load reads the home, and starts the gateway on it.
func (w *world) load(t *rapid.T) {
	var err error
	w.set, err = profiles.Load(w.home, []string{"AGENT_ADAPTER=exec", "AGENT_COMMAND=true", "DISCORD_ALLOWED_BOTS=*", "POSTERN_DRAIN=off"}, nil)
	check(t, err)
	w.store, err = store.Open(t.Context(), filepath.Join(w.home, "postern.db"))
	check(t, err)
	w.start(t)
}

var pause = rapid.SampledFrom([]time.Duration{0, time.Second, 15 * time.Second, 5 * time.Minute})

func (w *world) some(t *rapid.T) []string {
	return rapid.SliceOfN(rapid.SampledFrom(w.names), 0, 3).Draw(t, "addressed")
}

func (w *world) start(t *rapid.T) {
	w.gateway = gateway.New(gateway.Config{
		Profiles: w.set, Store: w.store, Chat: w.outside, Agents: w.outside, Keys: w, Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(),
	})
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- w.gateway.Run(ctx) }()
	w.life, w.processes = ctx, map[string]*process{}
	w.stop = func() { cancel(); check(t, <-ended); w.acting.Wait() }
	check(t, w.gateway.SetLive(ctx, true))
}

func (w *world) close() {
	w.stop()
	_ = w.store.Close()
	_ = os.RemoveAll(w.home)
}

func (w *world) restart(t *rapid.T) {
	time.Sleep(time.Millisecond) // Lets the inbox empty: this Discord has no catch-up.
	w.stop()
	w.start(t)
}

func (w *world) wait(t *rapid.T) { time.Sleep(pause.Draw(t, "pause")) }

func (w *world) ask(t *rapid.T) {
	in := rapid.SampledFrom(channels).Draw(t, "channel")
	by := rapid.SampledFrom([]chat.Author{operator, guest, {Kind: chat.Bot, Name: "outside"}}).Draw(t, "starter")
	if by.Kind == chat.Bot {
		by.ID = w.nextID()
	}
	w.deliver(t, by, in, mentions(w.some(t))+"task"+w.newTask(task{channel: in, byGuest: by.ID == guest.ID}), func() {})
}

func (w *world) newTask(t task) (number string) {
	w.locked(func() { number = fmt.Sprint(len(w.tasks)); w.tasks[number] = &t })
	return number
}

func (w *world) scope(t *rapid.T) (in chat.Channel, key, typed string) {
	in = rapid.SampledFrom(channels).Draw(t, "channel")
	if key = rapid.SampledFrom(append([]string{in.Name, "all"}, w.names...)).Draw(t, "scope"); key != in.Name {
		typed = " @" + key
	}
	return in, key, typed
}

func (w *world) halt(t *rapid.T) {
	in, key, typed := w.scope(t)
	w.deliver(t, operator, in, "HALT"+typed, func() {
		w.halts[key] = true
		for _, task := range w.tasks {
			task.halted = task.halted || key == "all" || key == task.channel.Name
		}
		for conversation, p := range w.processes {
			if p.task != "" && !p.revoked() && (w.tasks[p.task].halted || key == p.profile) {
				w.broken = append(w.broken, fmt.Sprintf("the process of %s for task %s outlived HALT %s", conversation, p.task, key))
			}
		}
	})
}

func (w *world) resume(t *rapid.T) {
	in, key, typed := w.scope(t)
	w.deliver(t, operator, in, "RESUME"+typed, func() {
		if delete(w.halts, key); key == "all" {
			clear(w.halts)
		}
	})
}

// deliver counts an order as given from the moment that the gateway has glanced at it.
func (w *world) deliver(t *rapid.T, by chat.Author, in chat.Channel, text string, given func()) {
	m := chat.Message{ID: w.nextID(), Channel: in, Author: by, Text: text}
	w.gateway.PreemptHalt(m)
	w.locked(given)
	check(t, w.gateway.Receive(t.Context(), m))
}

func (w *world) nextID() (id chat.ID) {
	w.locked(func() { w.lastID = max(w.lastID+1, chat.IDAt(time.Now())); id = w.lastID })
	return id
}

func (w *world) locked(fn func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fn()
}

// begin notes work that begins although it is halted, or closed to its starter. The caller holds w.mu.
func (w *world) begin(ctx context.Context, what, profile, number string, direct bool) {
	task := w.tasks[number]
	if ctx.Err() == nil && (task.halted || w.halts["all"] || w.halts[profile] || w.halts[task.channel.Name] && !direct) {
		w.broken = append(w.broken, fmt.Sprintf("%s of %s for task %s began under %v", what, profile, number, w.halts))
	}
	if task.byGuest && !w.open[profile] {
		w.broken = append(w.broken, fmt.Sprintf("%s of %s for task %s has more rights than the guest", what, profile, number))
	}
}

// count spends a turn of a task's budget, once for each id. The caller holds w.mu.
func (w *world) count(id string, d deed, profile, number string) {
	if w.counted[id] != "" {
		return
	}
	w.counted[id] = d
	task := w.tasks[number]
	// Agents are reached in any order. It is enough that one order fits the budgets.
	task.budgets = slices.Sorted(slices.Values(append(task.budgets, w.set.Get(profile).Limits.MaxTurns)))
	for i, budget := range task.budgets {
		if i >= budget {
			w.broken = append(w.broken, fmt.Sprintf("task %s has too many turns for their budgets, %v, with %s of %s", number, task.budgets, d, profile))
		}
	}
}

func (w *world) Directory() *chat.Directory {
	return &chat.Directory{Self: 1, Owners: []chat.ID{operator.ID}}
}

func (w *world) Send(ctx context.Context, p chat.Post) (chat.ID, error) {
	if m := tag.FindStringSubmatch(p.Text); p.As.Profile != "" {
		w.locked(func() {
			if w.begin(ctx, "a post", p.As.Profile, m[1], m[2] != ""); m[3] != "" {
				w.count(m[0], deed(m[3]), p.As.Profile, m[1])
			}
		})
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	time.Sleep(500 * time.Millisecond)
	return w.nextID(), nil
}

func (*world) Find(context.Context, chat.Post, chat.ID) (chat.ID, error)  { return 0, nil }
func (*world) React(context.Context, chat.Channel, chat.ID, string) error { return nil }
func (*world) Typing(context.Context, chat.Channel, string) error         { return &chat.Refusal{} }
func (*world) History(context.Context, chat.Channel, chat.ID, int) ([]chat.Message, error) {
	return nil, nil
}

func mentions(names []string) (text string) {
	for _, name := range names {
		text += "@" + name + " "
	}
	return text
}

func check(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

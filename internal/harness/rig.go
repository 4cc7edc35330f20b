package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/sandbox"
	"postern/internal/sandbox/spec"
)

// Patience is how long a test waits for anything. Only a failing test waits that long.
const Patience = 60 * time.Second

// A Rig is one home, with a Discord and agents of its own. A method that
// cannot do its job fails the test.
type Rig struct {
	Discord    *sandbox.Server
	Agents     *Agents
	Home       string
	You, Guest sandbox.User // The operator, and someone whom no profile allows.
	General    string       // A channel's ID.
	Env        []string     // Added to the environment that Postern is given.

	t       testing.TB
	log     logBuffer
	launch  Launcher
	run     *run         // Nil while Postern is not running.
	marker  sandbox.User // Posts the markers of Sync, in the channel markers.
	markers string
}

// New writes a home in which Stella, Bob and Kimmy are on `mentions` and
// answered for by r.Agents. It does not start Postern. All traffic is checked
// against Discord's OpenAPI document, if that lies beside the checkout.
func New(t testing.TB, adjust ...func(*sandbox.Options)) *Rig {
	t.Helper()
	return NewWithLauncher(t, inProcess, adjust...)
}

// NewParallel is t.Parallel and then New. Rigs share nothing, so most tests begin with it.
func NewParallel(t *testing.T, adjust ...func(*sandbox.Options)) *Rig {
	t.Helper()
	t.Parallel()
	return New(t, adjust...)
}

// NewWithLauncher is New for a Postern that runs somewhere other than in this process.
func NewWithLauncher(t testing.TB, launch Launcher, adjust ...func(*sandbox.Options)) *Rig {
	t.Helper()
	avoidMidnight()
	options := sandbox.Options{Observe: checkAgainstSpec(t)}
	for _, fn := range adjust {
		fn(&options)
	}
	server, err := sandbox.Start(options)
	assert.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	home, err := os.MkdirTemp("", "home") //nolint:usetesting // A test's name makes the path too long for a socket.
	assert.NoError(t, err)
	t.Cleanup(func() { _ = clearAway(home) })
	assert.NoError(t, reapLater(home))

	r := &Rig{
		Discord: server, Agents: newAgents(t), Home: home, t: t, launch: launch,
		You: server.User("you"), Guest: server.User("guest"), General: server.Channel("general"),
		markers: server.AddChannel(server.Guild(), "markers"),
	}
	r.marker = server.AddWebhook(r.markers, "marker")
	r.Set("", "DISCORD_BOT_TOKEN="+server.Token(), "POSTERN_DISCORD_URL="+server.APIURL(), "POSTERN_LISTEN=127.0.0.1:0",
		"GITHUB_API_URL=http://127.0.0.1:1", "DISCORD_ALLOW_BOTS=mentions", "AGENT_ADAPTER=openai", "AGENT_URL="+r.Agents.URL())
	r.Write("meter.port", loopback.ReservePort(t)) // Another test could take it during a restart.
	for _, id := range []string{"stella", "bob", "kimmy"} {
		r.Add(id)
	}
	t.Cleanup(r.cleanUp)
	return r
}

// avoidMidnight waits for the next UTC day if it is about to begin, since it would lift the daily limits in mid-test.
func avoidMidnight() {
	const day = 24 * time.Hour
	if left := time.Until(time.Now().Truncate(day).Add(day)); left < 2*time.Minute {
		time.Sleep(left)
	}
}

func checkAgainstSpec(t testing.TB) func(sandbox.Exchange) {
	checker, err := spec.Load()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	assert.NoError(t, err)
	return func(e sandbox.Exchange) {
		if err := checker.Check(e); err != nil {
			t.Errorf("against the OpenAPI document: %v", err)
		}
	}
}

// Add adds a profile that r.Agents answers for.
func (r *Rig) Add(profile string, lines ...string) {
	r.t.Helper()
	r.Agents.Answer(profile, Say())
	r.Set(profile, append([]string{"AGENT_MODEL=" + profile}, lines...)...)
}

// Set appends lines to a profile's .env or, for "", to the root's.
func (r *Rig) Set(profile string, lines ...string) {
	r.t.Helper()
	name := ".env"
	if profile != "" {
		name = filepath.Join("profiles", profile, name)
	}
	old, _ := os.ReadFile(filepath.Join(r.Home, name)) // There may be none yet.
	r.Write(name, string(old)+strings.Join(lines, "\n")+"\n")
}

// Write saves a file of the home as editors do, by renaming, and returns its path.
func (r *Rig) Write(name, text string) string {
	r.t.Helper()
	path := filepath.Join(r.Home, name)
	assert.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(r.t, writeExecutable(path+"~", text))
	assert.NoError(r.t, os.Rename(path+"~", path))
	return path
}

// writeExecutable holds off forks: another test's child would inherit the file
// open for writing, and running the file would fail with ETXTBSY.
func writeExecutable(path, text string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), 0o700)
}

// Script makes a profile an exec agent that runs a shell script in its folder.
func (r *Rig) Script(profile, script string) {
	r.t.Helper()
	r.Write(filepath.Join("profiles", profile, "agent.sh"), script)
	r.Set(profile, "AGENT_ADAPTER=exec", "AGENT_COMMAND=sh agent.sh")
}

// Read returns a file of the home, or "" if there is none.
func (r *Rig) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Home, name))
	return string(data)
}

// Exists reports whether the home has a file.
func (r *Rig) Exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.Home, name))
	return err == nil
}

// Until polls for a state that gives no event. For a state of the sandbox, use Wait.
func (r *Rig) Until(what string, done func() bool) {
	r.t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 10*time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// cleanUp stops Postern, and makes the checks that hold for every test.
func (r *Rig) cleanUp() {
	if r.run != nil {
		r.run.Abort()
		_ = r.Stopped() // The test may have broken Postern on purpose.
	}
	logged := r.Log()
	for _, bad := range []string{"DATA RACE", "panic: ", r.Discord.Token()} {
		if strings.Contains(logged, bad) {
			r.t.Errorf("the log holds %q", bad)
		}
	}
	if r.t.Failed() {
		r.t.Logf("#general:\n%s\nlog:\n%s", tail(strings.Join(r.Lines(r.General), "\n")), tail(logged))
	}
}

func tail(text string) string { return text[max(len(text)-8000, 0):] }

// SetAndReload edits a .env of a running Postern, and waits for that to apply.
func (r *Rig) SetAndReload(profile string, lines ...string) {
	r.t.Helper()
	before := strings.Count(r.Log(), "settings loaded")
	r.Set(profile, lines...)
	r.Until("the reload", func() bool { return strings.Count(r.Log(), "settings loaded") > before })
}

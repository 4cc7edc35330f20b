package confine_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/confine"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/proc"
	"postern/profiles"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A machine is a user's folder with a home in it, in which Bob is confined.
type machine struct {
	t          *testing.T
	user, home string
}

// newMachine puts the user's folder outside /tmp, which a confined process has for itself.
func newMachine(t *testing.T, settings ...string) *machine {
	t.Helper()
	harness.NeedConfinement(t)
	user, err := os.MkdirTemp("/var/tmp", "user") //nolint:usetesting // It must not be in /tmp.
	assert.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(user) })
	m := &machine{t: t, user: user, home: filepath.Join(user, "srv/home")}
	m.sh(`mkdir -p srv/home/profiles/bob srv/home/profiles/kimmy srv/home/runs/1 && cd srv/home
		printf 'ROOT_SECRET=root-secret\nAGENT_ADAPTER=exec\nAGENT_COMMAND=true\nAGENT_CONFINE=on\n' >.env
		echo KIMMY_SECRET=kimmy-secret >profiles/kimmy/.env
		echo LOOP_MAX_TURNS=5 >profiles/bob/.env
		touch postern.db postern.sock sandbox.sock`)
	m.set(settings...)
	return m
}

// sh runs a script as the operator, in the user's folder, and returns what it printed.
func (m *machine) sh(script string) string {
	m.t.Helper()
	out, err := proc.Run(m.t.Context(), proc.Command{
		Args: []string{"sh", "-ec", script}, Dir: m.user, Environ: append(m.environ(), "BOB=srv/home/profiles/bob"), Mark: "A=" + m.user, MaxOutput: 1 << 20,
	})
	assert.NoError(m.t, withStderr(err))
	return strings.TrimSpace(string(out))
}

func withStderr(err error) error {
	if exit, ok := err.(*proc.ExitError); ok { //nolint:errorlint // Run does not wrap it.
		return fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return err
}

func (m *machine) set(lines ...string) {
	m.t.Helper()
	m.sh("cat >>$BOB/.env <<'END'\n" + strings.Join(lines, "\n") + "\nEND")
}

func (m *machine) environ() []string { return []string{"PATH=/usr/bin:/bin", "HOME=" + m.user} }

// command returns the command that runs a script as Bob.
func (m *machine) command(script string) proc.Command {
	m.t.Helper()
	set, err := profiles.Load(m.home, m.environ(), nil)
	assert.NoError(m.t, err)
	bob := set.Get("bob")
	if bob == nil {
		m.t.Fatal(set.Problems)
	}
	return proc.Command{
		Args: []string{"sh", "-c", script}, Dir: bob.Dir, Environ: bob.Environ, Mark: "BOB=" + m.user, MaxOutput: 1 << 20, Confine: confine.For(bob),
	}
}

func (m *machine) output(c proc.Command) string {
	m.t.Helper()
	out, err := proc.Run(m.t.Context(), c)
	assert.NoError(m.t, withStderr(err))
	return strings.TrimSpace(string(out))
}

// run runs a script as Bob, and returns what it printed.
func (m *machine) run(script string) string {
	m.t.Helper()
	return m.output(m.command(script))
}

// can wants each script to succeed for Bob, and cannot wants each to fail.
func (m *machine) can(scripts ...string)    { m.t.Helper(); m.want("can", scripts) }
func (m *machine) cannot(scripts ...string) { m.t.Helper(); m.want("cannot", scripts) }

func (m *machine) want(verdict string, scripts []string) {
	m.t.Helper()
	for _, script := range scripts {
		if got := m.run("(" + script + ") 2>&1 && echo can || echo cannot"); !strings.HasSuffix(got, verdict) {
			m.t.Errorf("want that Bob %s `%s`, but got: %s", verdict, script, got)
		}
	}
}

// refusal returns why c fails both its check and its start.
func (m *machine) refusal(c proc.Command) string {
	m.t.Helper()
	checked := c.Check()
	_, err := proc.Run(m.t.Context(), c)
	if checked == nil || err == nil || checked.Error() != err.Error() {
		m.t.Fatalf("want one refusal from the check and the start, but got %v and %v", checked, err)
	}
	return err.Error()
}

// start starts a script as Bob, and returns once it has printed a line.
func (m *machine) start(script string) (*proc.Child, *bufio.Scanner) {
	m.t.Helper()
	child, err := proc.Start(m.command(script))
	assert.NoError(m.t, err)
	m.t.Cleanup(func() { _ = child.Stop(); _ = child.Stdout.Close() })
	lines := bufio.NewScanner(child.Stdout)
	if !lines.Scan() {
		m.t.Fatal(withStderr(child.Exit()))
	}
	return child, lines
}

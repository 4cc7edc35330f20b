package confine_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/proc"
)

// edits are the ways to change a file.
func edits(name string) []string {
	return strings.Split(strings.ReplaceAll(
		"echo x >>F|chmod 666 F|rm F|mv F old|echo x >new && mv new F|ln -sf /etc/passwd F|ln F hard && echo x >>hard", "F", name), "|")
}

func TestItSeesOfTheHomeOnlyItsProfileAndTheAgentsSockets(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, "the home", m.run(`cd $POSTERN_HOME && find . | sort | xargs`),
		". ./profiles ./profiles/bob ./profiles/bob/.env ./profiles/bob/SOUL.md ./profiles/bob/jobs ./sock")
	m.can("cat .env", "mkdir notes && echo hello >notes/a && mv notes/a a", "touch ~/file", "mktemp")
	assert.Equal(t, "its file", m.sh("cat $BOB/a"), "hello")
	assert.Equal(t, "the mode of the sockets' folder", m.sh("stat -c %a srv/home/sock"), "700")
	m.cannot("touch ../../postern.db", "mkdir ../new", "touch ../../sock/x", "mv ../bob ../rob", "mv ~/srv/home ~/srv/old", "mv ~/srv ~/old")
}

func TestItCannotChangeItsSettingsItsSoulOrItsJobs(t *testing.T) {
	m := newMachine(t)
	m.cannot(slices.Concat(edits(".env"), edits("SOUL.md"))...)
	m.cannot("touch jobs/a.md", "mv jobs old", "rmdir jobs", "umount .env", "mount -o remount,rw .env")
	assert.Equal(t, "capabilities", m.run("grep CapEff /proc/self/status"), "CapEff:\t0000000000000000")
	assert.Equal(t, "the files", m.sh("cat $BOB/.env $BOB/SOUL.md"), "LOOP_MAX_TURNS=5")

	m.sh("echo Hello >$BOB/script.txt")
	m.set("AGENT_ADAPTER=script") // Its job scripts are confined too.
	m.cannot(edits("script.txt")...)
}

func TestLinksLeadItNoFurther(t *testing.T) {
	m := newMachine(t)
	m.sh(`mkdir -p dotfiles/deep elsewhere $BOB/notes $BOB/jobs && cd srv/home
		mv .env ~/dotfiles/root.env && ln -s ~/dotfiles/root.env .env
		mv profiles/kimmy ~/elsewhere && ln -s ~/elsewhere/kimmy profiles
		mv profiles/bob ~/elsewhere && ln -s ../../../elsewhere/bob profiles
		mv postern.db ~/elsewhere && ln -s ~/elsewhere/postern.db . && touch ~/elsewhere/postern.db-wal
		mv profiles/bob/.env ~/dotfiles/deep/bob.env && ln -s ~/dotfiles/deep/bob.env profiles/bob/.env
		touch ~/dotfiles/job && ln -s ~/dotfiles/job profiles/bob/jobs/job.md
		mkdir ~/links && ln -s ../srv/home ~/links/home`)
	m.home = filepath.Join(m.user, "links/home")

	m.can("grep LOOP .env", "touch notes/a", "touch ~/dotfiles/other", "ls $POSTERN_HOME/sock $POSTERN_HOME/profiles/bob/notes")
	m.cannot("grep secret ~/dotfiles/root.env", "cat ~/srv/home/.env", "cat ~/elsewhere/kimmy/.env", "cat ~/elsewhere/postern.db-wal")
	m.cannot(slices.Concat(edits(".env"), edits("~/dotfiles/deep/bob.env"), edits("~/dotfiles/job"))...)
	m.cannot("mv ~/dotfiles/deep ~/dotfiles/old", "mv ~/dotfiles ~/old", "mv ~/elsewhere ~/old", "rm ~/dotfiles/root.env", "rm ~/links/home", "mv ~/links ~/old")
}

func TestItCannotMakeWhatABrokenLinkLeadsTo(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir dotfiles && ln -s ~/dotfiles/jobs $BOB/jobs && ln -s ~/dotfiles/soul srv/home/profiles/kimmy/SOUL.md")
	m.cannot("mkdir ~/dotfiles/jobs", "touch ~/dotfiles/soul", "rm jobs")
}

func TestItHasItsOwnTempButForTheFoldersThatItIsGiven(t *testing.T) {
	m := newMachine(t)
	temp, err := os.MkdirTemp("/var/tmp", "temp") //nolint:usetesting // It must not be in /tmp.
	assert.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	t.Setenv("TMPDIR", temp)
	m.sh("cd " + temp + " && mkdir postern-bob postern-kimmy tools other && ln -s ~/srv/home home")
	m.home = filepath.Join(temp, "home")
	m.set("TOOLS="+temp+"/tools/bin", "WISH="+temp+"/postern-kimmy")

	c := m.command("cd " + temp + " && touch postern-bob/out own && ls | xargs")
	c.Shared = []string{filepath.Join(temp, "postern-bob")}
	assert.Equal(t, "what it sees", m.output(c), "home own postern-bob tools")
	assert.Equal(t, "what is left", m.sh("cd "+temp+" && find . -type f"), "./postern-bob/out")
	c = m.command("read dir; test -e $dir || echo hidden")
	c.Stdin = t.TempDir() + "\n"
	assert.Equal(t, "a folder in /tmp that it is not given", m.output(c), "hidden")
}

func TestAFolderInTempThatIsNamedWithinAWordStaysVisible(t *testing.T) {
	m, dir := newMachine(t), t.TempDir()
	m.sh("echo found >" + dir + "/file")
	m.can("cd '"+dir+"'&&cat file", "dd if="+dir+"/file")
}

func TestItReadsAFolderThatItsTurnNamesAndNoMoreOfTheHome(t *testing.T) {
	m, temp := newMachine(t), t.TempDir()
	m.sh("cd srv/home && mkdir profiles/kimmy/site && touch profiles/kimmy/site/a runs/1/b " + temp + "/c && ln -s $PWD/runs/1 ~/link")
	for dir, want := range map[string]string{
		m.home + "/profiles/kimmy/site": "a", temp: "c", m.home + "/profiles/kimmy": "", m.home: "profiles sock", m.user + "/link": "",
	} {
		c := m.command(`read dir; touch $dir/new; ls -A $dir/ | xargs`)
		c.Stdin, c.Readable = dir+"\n", []string{dir}
		assert.Equal(t, dir, m.output(c), want)
	}
}

func TestTheUsersRuntimeFolderIsHiddenAndTheAgentsSocketIsNot(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir run && touch run/bus")
	t.Setenv("XDG_RUNTIME_DIR", filepath.Join(m.user, "run"))
	m.cannot("ls ~/run/bus")

	child, lines := m.start("echo ready; read line; test -S ../../sock/agent.sock && echo found")
	socket, err := net.Listen("unix", filepath.Join(m.home, "sock/agent.sock")) // As a gateway does that starts after a run.
	assert.NoError(t, err)
	defer socket.Close()
	fmt.Fprintln(child.Stdin)
	lines.Scan()
	assert.Equal(t, "the socket", lines.Text(), "found")
}

func TestAProgramInTheHomeRunsUnlessItIsAnotherProfiles(t *testing.T) {
	m := newMachine(t)
	m.sh(`cd srv/home && mkdir bin scripts && touch bin/other scripts/library
		printf '#!/bin/sh\nls $(dirname $0) | xargs; touch $0 2>/dev/null && echo writable; true' >bin/agent && chmod +x bin/agent
		cp bin/agent scripts && cp bin/agent profiles/kimmy && ln -s ../kimmy/agent profiles/bob/agent`)
	c := m.command("")
	c.Args = []string{"../../bin/agent"}
	assert.Equal(t, "beside a program", m.output(c), "agent")
	c.Args = []string{"../../scripts/agent"}
	assert.Equal(t, "beside a script", m.output(c), "agent library")
	c.Args = []string{"sh", "../../scripts/agent"}
	assert.Equal(t, "beside a script that follows its interpreter", m.output(c), "agent library")
	m.cannot("ls ../../scripts/agent")
	c.Args = []string{"./agent"}
	assert.Contains(t, m.refusal(c), "kimmy/agent is hidden from this profile", "move the program")
	m.sh("cd srv/home && mkdir node nodes && cp bin/agent node/node.json && cp bin/agent nodes/tls.pem")
	for _, key := range []string{"node/node.json", "nodes/tls.pem"} {
		c.Args = []string{"../../" + key}
		assert.Contains(t, m.refusal(c), key+" is hidden from this profile")
	}
}

func TestWithWritablePathsAllElseIsReadOnly(t *testing.T) {
	m := newMachine(t, "AGENT_WRITABLE=~/my work, ~/state.json,../../../../cache,~/srv,.env,/tmp")
	m.sh("mkdir 'my work' cache && touch state.json && ln -s " + t.TempDir() + " temp")
	m.can("touch ~/my\\ work/a", "echo x >~/state.json", "touch ~/cache/a", "touch ~/srv/a", "touch own", "mktemp")
	m.cannot("touch ~/.bashrc", "touch /var/tmp/a", "echo x >>.env", "cat ../../.env", "ls ~/temp/")
}

func TestAWritablePathThatIsUnsafeOrMissingIsRefused(t *testing.T) {
	m := newMachine(t)
	m.sh("mkdir work && ln -s ~ $BOB/cache && ln -s ~/srv/home/runs runs && ln -s /etc work/link")
	for paths, why := range map[string]string{
		"~/nothing":          "does not exist; make it",
		"../..":              "part of Postern's home",
		"../kimmy":           "part of Postern's home",
		"~/runs":             "part of Postern's home",
		"cache":              "could point the link",
		"~/work/link,~/work": "could point the link",
	} {
		m.set("AGENT_WRITABLE=" + paths)
		assert.Contains(t, m.refusal(m.command("true")), "profiles/bob/.env: AGENT_WRITABLE has /", why)
	}
}

func TestTheEnvironmentPassesThroughAndStaysOutOfTheArguments(t *testing.T) {
	m := newMachine(t, "API_KEY=bobs-secret", "LD_LIBRARY_PATH=lib")
	c := m.command("env | sort")
	c.Environ = append(c.Environ, "POSTERN_AGENT_KEY=agent-key")
	open := c
	open.Confine = nil
	assert.Equal(t, "the environment", m.output(c), m.output(open))

	c.Args[0] = "/bin/sh"
	wrapped, _, err := c.Confine.Wrap(c)
	assert.NoError(t, err)
	assert.NotContains(t, strings.Join(wrapped.Args, " "), "bobs-secret", "agent-key")
	assert.NotContains(t, strings.Join(wrapped.Environ, " "), "LD_LIBRARY_PATH") // bwrap itself would obey it.
}

// daemon starts a process that nothing but its namespace ties to the script, and that holds the file ~/held locked.
const daemon = `(env -i setsid flock ~/held sh -c 'trap "" TERM; echo ready; exec sleep 600' &); `

// awaitDaemonsEnd fails after a minute.
func (m *machine) awaitDaemonsEnd() { m.t.Helper(); m.sh("flock -w 60 held true") }

func TestAStopIsTotalAndLeavesTimeToTidyUp(t *testing.T) {
	m := newMachine(t)
	child, lines := m.start(`trap 'echo tidy; exit' TERM; ` + daemon + "read line")
	assert.NoError(t, child.Stop())
	m.sh("flock -n held true")
	lines.Scan() // A busy disk could hold a file up for longer than the grace.
	assert.Equal(t, "its last word", lines.Text(), "tidy")
}

func TestAllEndsWithTheMainProcess(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, "processes", m.run("cd /proc && echo [0-9]*"), "1 2")
	m.run("{ " + daemon + "} | head -1")
	m.awaitDaemonsEnd()
}

func TestItOutlivesTheThreadThatAskedForIt(t *testing.T) {
	m := newMachine(t)
	c, started := m.command("echo ready; cat"), make(chan *proc.Child)
	var thread string
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		thread, _ = os.Readlink("/proc/thread-self")
		child, err := proc.Start(c)
		if err == nil {
			_, _ = io.ReadFull(child.Stdout, make([]byte, len("ready\n")))
		}
		started <- child
	}()
	child := <-started
	defer child.Stdout.Close()
	defer child.Stop()                                    //nolint:errcheck // The test is over.
	if filepath.Base(thread) != fmt.Sprint(os.Getpid()) { // The first thread never ends.
		m.sh("while test -e /proc/" + thread + "; do sleep 0.01; done")
	}
	fmt.Fprint(child.Stdin, "!")
	_, err := io.ReadFull(child.Stdout, make([]byte, 1))
	assert.NoError(t, err)
}

func TestReplacingAReadOnlyFileEndsTheProcess(t *testing.T) {
	for name, edit := range map[string]string{
		".env":    "sed -i s/5/6/ $BOB/.env",
		"SOUL.md": "mv $BOB/SOUL.md $BOB/SOUL.md~",
		"jobs":    "rmdir $BOB/jobs",
	} {
		m := newMachine(t)
		child, _ := m.start(daemon + "read line")
		m.sh(edit)
		m.awaitDaemonsEnd()
		assert.Contains(t, child.Exit().Status, name+" was replaced")
	}
}

func TestASaveInPlaceOrInASealedFolderEndsNothing(t *testing.T) {
	for _, c := range []struct{ setUp, edit string }{
		{"true", "echo A=1 >>$BOB/.env"},
		{"touch soul && ln -s ~/soul $BOB/SOUL.md", "sed -i s/5/6/ $BOB/.env"},
	} {
		m := newMachine(t)
		m.sh(c.setUp)
		child, lines := m.start("echo ready; read line; (echo x >>.env) || echo refused")
		m.sh(c.edit)
		fmt.Fprintln(child.Stdin)
		lines.Scan()
		assert.Equal(t, "after "+c.edit, lines.Text(), "refused")
	}
}

func TestAMeteredProfileCannotReadItsKey(t *testing.T) {
	for _, setUp := range []string{"true", "mv $BOB/.env bob.env && ln -s ~/bob.env $BOB/.env", "mv $BOB/.env srv/home/bob.env && ln -s ../../bob.env $BOB/.env"} {
		m := newMachine(t, "AGENT_METER=true", "ANTHROPIC_API_KEY=the-real-key")
		m.sh("mkdir $BOB/work && cp $BOB/.env $BOB/.env~ && " + setUp)
		m.cannot("grep -Rs the-real-key . ~", "env | grep the-real-key", "echo A=1 >>.env", "mv .env old")
		m.can("touch work/notes")
	}
}

func TestReplacingAHiddenEnvEndsTheProcess(t *testing.T) {
	m := newMachine(t, "AGENT_METER=true")
	m.can("touch notes")
	child, _ := m.start(daemon + "read line")
	m.sh("sed -i s/5/6/ $BOB/.env")
	m.awaitDaemonsEnd()
	assert.Contains(t, child.Exit().Status, ".env was replaced")
}

func TestAMeteredRunOutlastsAnEditAndSeesNothingOfIt(t *testing.T) {
	m := newMachine(t, "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=true", "PIPELINE_REPOS=octo/site", "AGENT_METER=true", "ANTHROPIC_API_KEY=the-real-key")
	m.can("test -z \"$(ls -A)\"")
	m.sh("mkdir $BOB/work && ln -s work $BOB/link")
	m.cannot("touch notes")
	child, lines := m.start("echo ready; read line; touch link/notes && echo $(ls -A . work)")
	m.sh("sed -i.old s/5/6/ $BOB/.env")
	fmt.Fprintln(child.Stdin)
	lines.Scan()
	assert.Equal(t, "what it sees", lines.Text(), ".: link work work: notes")
}

// breakBwrap puts a bwrap that fails on this process's PATH.
func breakBwrap(t *testing.T) {
	dir := t.TempDir()
	assert.NoError(t, os.Symlink("/bin/false", filepath.Join(dir, "bwrap")))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestWhereBubblewrapFailsAutoRunsOpenAndOnRefuses(t *testing.T) {
	m := newMachine(t)
	breakBwrap(t)
	assert.Contains(t, m.refusal(m.command("touch ran")), "AGENT_CONFINE is on, but bubblewrap does not work here (exit status 1); ")
	m.sh("test ! -e $BOB/ran")
	m.set("AGENT_CONFINE=auto")
	m.can("cat ../../.env")
}

func TestAProfileCannotSupplyBubblewrap(t *testing.T) {
	m := newMachine(t, "AGENT_CONFINE=auto", "PATH=.:/usr/bin:/bin")
	m.sh("ln -s /bin/false $BOB/bwrap")
	t.Setenv("PATH", filepath.Join(m.home, "profiles/bob")+":"+os.Getenv("PATH"))
	m.cannot("cat ../../.env")
}

func TestASandboxNestsInsideAndUndoesNothing(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("it nests only for an ordinary user")
	}
	m := newMachine(t)
	m.can("bwrap --unshare-all --ro-bind / / --bind . $PWD --dev /dev --proc /proc touch nested")
	m.cannot("bwrap --bind / / sh -c 'echo x >>.env'", "unshare -Urm umount .env", "unshare -Urm umount -l $POSTERN_HOME")
}

// Bubblewrap works in another way for root, with no user namespace.
func TestAllHoldsForAnOrdinaryUserToo(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	harness.NeedConfinement(t)
	self, err := os.Open("/proc/self/exe")
	assert.NoError(t, err)
	defer self.Close()
	dir, err := os.MkdirTemp("", "user") //nolint:usetesting // The user must be able to enter it.
	assert.NoError(t, err)
	defer os.RemoveAll(dir)
	cmd := exec.Command("sh", "-c", "cat >tests && chmod +x tests && exec ./tests -test.skip=Gateway")
	cmd.Dir, cmd.Stdin = dir, self
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if err := os.Chown(dir, 65534, 65534); err != nil {
		t.Skip(err)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

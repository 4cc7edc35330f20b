package harness

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"postern/internal/harness/assert"
)

func TestMain(m *testing.M) { Main(m) }

func TestNoAgentOutlivesATestBinaryThatIsKilled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists the processes' environments")
	}
	const role = "HARNESS_TEST_IS_KILLED"
	r := New(t)
	if os.Getenv(role) != "" {
		r.Script("bob", "echo $$ >pids.new; mv pids.new pids; until [ -e finish ]; do sleep 0.02; done")
		r.Start().Say("@Bob work")
		fmt.Println(r.StubbornPIDs("profiles/bob")[0])
		assert.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	killed := exec.Command(os.Args[0], "-test.run="+t.Name())
	killed.Env = append(os.Environ(), role+"=1", "TMPDIR="+r.Home)
	printed, err := killed.Output()
	assert.Contains(t, fmt.Sprint(err), "killed")
	agents := strings.Fields(string(printed))
	assert.Equal(t, "agents", len(agents), 1)
	r.Until("the agent to end", func() bool { return !AnyAlive(agents) })
}

func TestWhatAnAgentLeavesRunningEndsWithItsTest(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lists the processes' environments")
	}
	var left []string
	t.Run("a test", func(t *testing.T) {
		r := New(t)
		r.Script("bob", "setsid sh -c 'echo $$ >pids; exec sleep 20' >/dev/null 2>&1 &\nuntil [ -s pids ]; do sleep 0.02; done; echo Started.")
		r.Start().Say("@Bob work")
		r.Hear("Bob", r.General, "Started.")
		left = r.StubbornPIDs("profiles/bob")
	})
	assert.Equal(t, "still alive", AnyAlive(left), false)
}

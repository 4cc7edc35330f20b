package acp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"postern/adapters"
	"postern/adapters/acp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key = "sk-not-for-chat"

type sessions struct{ sync.Map }

func (s *sessions) Session(_ context.Context, conversation string) (string, error) {
	id, _ := s.LoadOrStore(conversation, "")
	return id.(string), nil
}

func (s *sessions) SetSession(_ context.Context, conversation, id string) error {
	s.Store(conversation, id)
	return nil
}

// A bench runs testdata/agent.sh, and is the Output of its turns.
type bench struct {
	adapters.Discard
	*acp.Agent
	t       *testing.T
	config  acp.Config
	approve func(context.Context, adapters.Approval) string
	status  []string
	drafted string
}

func newBench(t *testing.T, args ...string) *bench {
	t.Helper()
	t.Parallel()
	script, err := filepath.Abs("testdata/agent.sh")
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{t: t, config: acp.Config{
		Command: append([]string{"sh", script}, args...), Dir: t.TempDir(),
		Environ: []string{"PATH=" + os.Getenv("PATH"), "KEY=" + key}, Idle: time.Hour, Sessions: &sessions{},
	}}
	b.Agent = acp.New(b.config)
	t.Cleanup(func() { b.Close() })
	return b
}

func (b *bench) Draft(text string) { b.drafted += text }

func (b *bench) Status(text string) { b.status = append(b.status, text) }

func (b *bench) Approve(ctx context.Context, a adapters.Approval) string { return b.approve(ctx, a) }

// restart also applies changes to b.config.
func (b *bench) restart() {
	b.Close()
	b.Agent = acp.New(b.config)
}

func said(text string) adapters.Line { return adapters.Line{Author: "Ada", Text: text} }

func turnOf(text string, earlier ...adapters.Line) adapters.Turn {
	return adapters.Turn{Conversation: "general", Instructions: "Be brief.", Earlier: earlier, New: []adapters.Line{said(text)}}
}

func (b *bench) want(turn adapters.Turn, text string) adapters.Reply {
	b.t.Helper()
	reply, err := b.Answer(b.t.Context(), turn, b)
	if err != nil || reply.Text != text {
		b.t.Fatalf("got %.200q, %v; want %.200q", reply.Text, err, text)
	}
	return reply
}

func (b *bench) wantFailure(text string, parts ...string) {
	b.t.Helper()
	_, err := b.Answer(b.t.Context(), turnOf(text), b)
	wantText(b.t, fmt.Sprint(err), parts, key)
}

func (b *bench) path(name string) string { return filepath.Join(b.config.Dir, name) }

func (b *bench) touch(name string) {
	b.t.Helper()
	if err := os.WriteFile(b.path(name), nil, 0o600); err != nil {
		b.t.Fatal(err)
	}
}

// lines returns the lines of one of the agent's files that hold text.
func (b *bench) lines(name, text string) []string {
	data, _ := os.ReadFile(b.path(name))
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(data))), func(l string) bool { return !strings.Contains(l, text) })
}

func (b *bench) wantPrompt(with []string, without ...string) {
	b.t.Helper()
	prompts := b.lines("heard", "session/prompt")
	wantText(b.t, prompts[len(prompts)-1], with, without...)
}

// living returns the agent's processes that are neither gone nor zombies, oldest first.
func (b *bench) living() (pids []int) {
	for _, line := range b.lines("pids", "") {
		pid, _ := strconv.Atoi(strings.TrimSpace(line))
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// until polls, since another process sends no event.
func (b *bench) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("gave up waiting until " + what)
		}
	}
}

func wantText(t *testing.T, text string, with []string, without ...string) {
	t.Helper()
	for _, part := range slices.Concat(with, without) {
		if want := slices.Contains(with, part); strings.Contains(text, part) != want {
			t.Errorf("holds %q: %t, in %s", part, !want, text)
		}
	}
}

func TestToolsShowAsStatusAndPartTheText(t *testing.T) {
	b := newBench(t)
	b.touch("finish")
	reply := b.want(turnOf("work"), "Looking.\n\nDone.")
	if !slices.Equal(b.status, []string{"Reading notes"}) || reply.Usage != (adapters.Usage{Input: 15, Cached: 5, Output: 2}) {
		t.Errorf("status %q, usage %+v", b.status, reply.Usage)
	}
}

func TestBurstOfUpdatesIsNotLost(t *testing.T) {
	newBench(t).want(turnOf("chatter"), strings.Repeat("x", 5000))
}

func TestFilesGoBothWays(t *testing.T) {
	for capabilities, parts := range map[string]int{`{}`: 0, `{"promptCapabilities":{"image":true}}`: 1} {
		t.Run(capabilities, func(t *testing.T) {
			b := newBench(t, capabilities)
			turn := turnOf("look")
			turn.New[0].Files = []adapters.File{{Name: "a.gif", Data: []byte("GIF89a")}, {Name: "../b.pdf", Data: []byte("%PDF-")}}
			turn.New = append(turn.New, said("attach"))
			reply := b.want(turn, "Attached.")
			b.wantPrompt([]string{"/inbox/1-a.gif", "/inbox/2-.._b.pdf"})
			if got := len(b.lines("heard", `"data":"R0lGODlh"`)); got != parts {
				t.Errorf("%d image parts, want %d", got, parts)
			}
			if len(reply.Files) != 1 || reply.Files[0].Name != "report.txt" || string(reply.Files[0].Data) != "figures\n" {
				t.Errorf("files: %+v", reply.Files)
			}
			if again := b.want(turnOf("ping"), "pong"); len(again.Files) > 0 {
				t.Error("the file was attached twice")
			}
		})
	}
}

func TestFailuresNameTheCauseAndNoSecret(t *testing.T) {
	b := newBench(t)
	b.wantFailure("crash", "exit status 3", "Out of memory")
	b.wantFailure("fail", "Overloaded", "/reset")
	b.wantFailure("refuse", "refused to go on")
	b.want(turnOf("tire"), "So far\n\n(Cut short: the agent reached its token limit.)")

	for script, cause := range map[string]string{
		`echo "Unknown flag --acp"; exit 2`:                              "Unknown flag --acp",
		`read l; echo '{"id":1,"result":{"protocolVersion":9}}'; read l`: "version 9 of ACP",
		`head -c 40000000 /dev/zero`:                                     "too large",
	} {
		b.config.Command = []string{"sh", "-c", script}
		b.restart()
		b.wantFailure("ping", cause)
	}
}

func TestCheckNamesAMissingCommand(t *testing.T) {
	b := newBench(t)
	if err := b.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	b.config.Command = []string{"no-such-agent"}
	b.restart()
	wantText(t, fmt.Sprint(b.Check(t.Context())), []string{"no-such-agent is not in PATH"})
}

var errHalted = errors.New("halted")

func TestAgentThatWillNotStopIsKilledWithItsChildren(t *testing.T) {
	b := newBench(t)
	ctx, halt := context.WithCancelCause(t.Context())
	defer halt(nil)
	stopped := make(chan error, 1)
	go func() {
		_, err := b.Answer(ctx, turnOf("linger"), b)
		stopped <- err
	}()
	b.until("it lingers", func() bool { return len(b.living()) == 2 })
	halt(errHalted)
	if err := <-stopped; !errors.Is(err, errHalted) || len(b.living()) > 0 {
		t.Errorf("got %v, with %v alive", err, b.living())
	}
	b.want(turnOf("ping"), "pong")
}

func TestAgentThatNeverReadsIsStopped(t *testing.T) {
	b := newBench(t)
	b.config.Command = []string{"sh", "-c", `echo $$ >pids
		read l; echo '{"id":1,"result":{"protocolVersion":1}}'
		read l; echo '{"id":2,"result":{"sessionId":"s"}}'
		head -c 1 >heard; exec sleep 600`}
	b.restart()
	ctx, halt := context.WithCancelCause(t.Context())
	defer halt(nil)
	stopped := make(chan error, 1)
	go func() {
		_, err := b.Answer(ctx, turnOf(strings.Repeat("x", 1<<20)), b)
		stopped <- err
	}()
	b.until("the prompt is on its way", func() bool { return len(b.lines("heard", "")) > 0 })
	halt(errHalted)
	if err := <-stopped; !errors.Is(err, errHalted) || len(b.living()) > 0 {
		t.Errorf("got %v, with %v alive", err, b.living())
	}
}

func TestSilenceTokenAfterAToolIsNeverShown(t *testing.T) {
	b := newBench(t)
	b.want(turnOf("please shrug"), "No")
	b.want(turnOf("please pass"), "NO_REPLY")
	if b.drafted != "No" {
		t.Errorf("drafted %q", b.drafted)
	}
}

func TestWarningIsNotedOnceAndIsNoPartOfTheReply(t *testing.T) {
	b := newBench(t)
	wantText(t, strings.Join(b.want(turnOf("please grumble"), "Fine.").Notes, ""), []string{"No metadata"}, key)
	if notes := b.want(turnOf("please grumble"), "Fine.").Notes; len(notes) > 0 {
		t.Errorf("noted again: %q", notes)
	}
}

func TestComplaintSentAsAMessageIsAFailureBeforeAnyOutput(t *testing.T) {
	b := newBench(t)
	b.wantFailure("please fail", "Overloaded")
	b.wantFailure("please stumble", "answered with an error (No credit")
	if b.drafted != "" {
		t.Errorf("drafted %q, which keeps the turn from its fallback", b.drafted)
	}
}

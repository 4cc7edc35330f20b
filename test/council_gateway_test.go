package test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"postern/internal/chat"
	"postern/internal/harness/assert"
	"postern/internal/rpc"
	"postern/test/internal/rig"
)

func TestDeliberateLeavesAnOlderGatewaysDatabaseAlone(t *testing.T) {
	c := newCouncilRig(t)
	held := flock.New(filepath.Join(c.Home, "postern.lock"))
	socket, err := rpc.Listen(filepath.Join(c.Home, "postern.sock"))
	if err = errors.Join(err, held.Lock()); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	older := &http.Server{Handler: rpc.Server{}.Handler(func(context.Context, rpc.Peer) (chat.Actor, error) { return chat.Actor{}, nil })}
	defer older.Close()
	go func() { _ = older.Serve(socket) }()

	assert.Contains(t, c.begin("Shard?").wantExit(t, 1).stderr.String(), "older than this one", "restart it")
	if _, err := os.Stat(filepath.Join(c.Home, "postern.db")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the command opened the database: %v", err)
	}
}

// beginAndHang returns a command whose synthesizer hangs, and will answer the next time.
func (c *councilRig) beginAndHang() *deliberation {
	c.t.Helper()
	hang, began := rig.Hang()
	c.Agents.Answer("sage", hang)
	d := c.begin("Shard?")
	rig.Await(c.t, "Sage", began)
	c.Agents.Answer("sage", func(rig.Turn) string { return "At last." })
	return d
}

func TestAnInterruptedOrKilledDeliberateCanBeRetried(t *testing.T) {
	for name, test := range map[string]struct {
		signal  syscall.Signal
		code    int
		running bool
	}{
		"Ctrl-C":                  {syscall.SIGINT, 1, false},
		"Ctrl-C beside a gateway": {syscall.SIGINT, 1, true},
		"killed":                  {syscall.SIGKILL, -1, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCouncilRig(t)
			c.Set("council", "DISCORD_ALLOWED_CHANNELS=general")
			if test.running {
				c.Start()
			}
			d := c.beginAndHang()
			id := d.id()
			if err := d.cmd.Process.Signal(test.signal); err != nil {
				t.Fatal(err)
			}
			d.wantExit(t, test.code)
			assert.Contains(t, c.begin("", "--retry", id).wantExit(t, 0).stdout.String(), "At last.", "2 of 2")
			assert.Equal(t, "turns", len(c.Agents.Turns("")), 5)
		})
	}
}

func TestADeliberationGoesOnWhenAGatewayStartsOrStops(t *testing.T) {
	c := newCouncilRig(t)
	d := c.beginAndHang()
	c.Start()
	assert.Contains(t, d.wantExit(t, 0).stdout.String(), "At last.", "2 of 2")

	d = c.beginAndHang()
	c.Signal(syscall.SIGTERM)
	assert.Equal(t, "the gateway's exit code", c.Exit(), 0)
	assert.Contains(t, d.wantExit(t, 0).stdout.String(), "At last.", "2 of 2")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 10)
}

func TestTwoDeliberateCommandsShareOneGateway(t *testing.T) {
	c := newCouncilRig(t)
	asked := make(chan chan struct{})
	c.Agents.Answer("sage", func(turn rig.Turn) string {
		answer := make(chan struct{})
		select {
		case asked <- answer:
			<-answer
		case <-turn.Context.Done():
		}
		return "The synthesis."
	})
	first := c.begin("Shard?")
	answerFirst := rig.Await(t, "the first synthesis", asked)
	second := c.begin("Cache?")
	answerSecond := rig.Await(t, "the second synthesis", asked)
	close(answerFirst)
	first.stderr.await("Waiting for another")
	close(answerSecond)
	first.wantExit(t, 0)
	if text := second.wantExit(t, 0).stderr.String(); strings.Contains(text, "The gateway has stopped") {
		t.Errorf("the second command lost its gateway:\n%s", text)
	}
	assert.Equal(t, "branches", c.Branches(), "cache shard")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 8)
}

func TestARetryTakesOverAtOnceFromACommandKilledBesideAGateway(t *testing.T) {
	c := newCouncilRig(t)
	asked, answer := c.holdSynthesis()
	c.Start()
	d := c.begin("Shard?")
	rig.Await(t, "Sage", asked)
	id := d.id()
	if err := d.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	d.wantExit(t, -1)
	retry := c.begin("", "--retry", id)
	assert.Equal(t, "the deliberation", retry.id(), id)
	close(answer)
	assert.Contains(t, retry.wantExit(t, 0).stdout.String(), "At last.")
	assert.Equal(t, "turns", len(c.Agents.Turns("")), 4)
}

func TestTheCommandsOwnGatewayFollowsTheSettings(t *testing.T) {
	c := newCouncilRig(t)
	first := c.beginAndHang()
	c.Set("kimmy", "AGENT_NAME=Kimberly")
	c.Until("the new name", func() bool {
		status, _ := c.Command("status").Output() // It fails, since Postern is not running.
		return bytes.Contains(status, []byte("Kimberly"))
	})
	assert.Contains(t, c.begin("Cache?").wantExit(t, 0).stderr.String(), "Kimberly answered")
	c.Postern("halt")
	first.wantExit(t, 1)
}

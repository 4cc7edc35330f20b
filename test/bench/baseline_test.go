//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

const discordJS = "discord.js@14.28.1"

// startBaseline returns nil, and says why, if there is no Node.
func startBaseline(b *testing.B, agents int) *subject {
	for _, tool := range []string{"node", "npm"} {
		if _, err := exec.LookPath(tool); err != nil {
			fmt.Printf("Skipping the baseline, which needs Node: %v\n", err)
			return nil
		}
	}
	modules, s := install(b), newSubject(b, agents)
	var outputs []io.Reader
	for _, name := range s.names {
		bot := s.Discord.AddBot(name)
		cmd := exec.CommandContext(b.Context(), "node", "baseline/agent.js")
		cmd.Env = []string{
			"NODE_PATH=" + modules, "DISCORD_URL=" + strings.TrimSuffix(s.Discord.APIURL(), "/v10"),
			"DISCORD_TOKEN=" + bot.Token, "AGENT_URL=" + s.agents.urlOf(name), "AGENT_MODEL=" + name,
		}
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		assert.NoError(b, err)
		assert.NoError(b, cmd.Start())
		b.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it.
		outputs, s.pids, s.mentions = append(outputs, out), append(s.pids, cmd.Process.Pid), append(s.mentions, bot.Mention())
	}
	for _, out := range outputs {
		ready := make(chan bool, 1)
		go func() { ready <- bufio.NewScanner(out).Scan() }()
		if !rig.Await(b, "a baseline process to connect", ready) {
			b.Fatal("a baseline process has exited")
		}
	}
	s.settle = func() {
		s.Until("the baseline's replies", func() bool { return len(s.Discord.Messages(s.General)) >= s.posted+s.asked })
		time.Sleep(time.Second) // Nothing shows when every process has read the last of them.
	}
	return s
}

// install returns a node_modules folder with discord.js, kept in the user's cache.
func install(b *testing.B) string {
	cache, err := os.UserCacheDir()
	assert.NoError(b, err)
	dir := filepath.Join(cache, "postern-bench")
	assert.NoError(b, os.MkdirAll(dir, 0o700))
	npm := exec.Command("npm", "install", "--prefix", dir, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", discordJS)
	if out, err := npm.CombinedOutput(); err != nil {
		b.Fatalf("install %s: %v\n%s", discordJS, err, out)
	}
	return filepath.Join(dir, "node_modules")
}

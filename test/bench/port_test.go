//go:build bench

package bench

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

const portClients = 50

// BenchmarkPort prints the table of docs/bots.md: how much later a
// bot has a message through Postern than straight from Discord.
func BenchmarkPort(b *testing.B) {
	var err error
	rig.Binary, err = filepath.Abs("../../bin/postern")
	assert.NoError(b, err)
	through, direct := rig.New(b, withoutSpecCheck), rig.New(b, withoutSpecCheck)
	everyone := through.Discord.Channel("research")
	through.Set("", "AGENT_ADAPTER=discord", "DISCORD_FREE_RESPONSE_CHANNELS=research")
	names := []string{"stella", "bob", "kimmy"}
	for len(names) < portClients {
		names = append(names, fmt.Sprint("agent", len(names)))
	}
	for _, name := range names {
		through.Set(name, "AGENT_TOKEN=local-token-of-"+name)
	}
	through.Start()
	arrived := make(chan time.Time, portClients)
	for _, name := range names {
		listen(rig.NewClient(b, through.URL(), "local-token-of-"+name), arrived)
	}
	listen(rig.NewClient(b, direct.Discord.URL(), direct.Discord.Token()), arrived)

	// measure times a round of messages, each until the last of its receivers has it.
	measure := func(r *rig.Rig, channel string, receivers int, text func(i int) string) (times []time.Duration) {
		defer pauseGC()()
		for i := range latencyRound {
			time.Sleep(pause)
			began := time.Now()
			r.Discord.Post(r.You, channel, text(i))
			for range receivers - 1 {
				rig.Await(b, "the event", arrived)
			}
			times = append(times, rig.Await(b, "the event", arrived).Sub(began))
		}
		return times
	}
	mention := func(i int) string { return "@" + names[i%len(names)] + " " + chatter }
	var one, straight []time.Duration
	measure(through, through.General, 1, mention) // Warms up.
	for range latencyRounds {
		one = append(one, measure(through, through.General, 1, mention)...)
		straight = append(straight, measure(direct, direct.General, 1, mention)...)
	}
	all := measure(through, everyone, portClients, func(int) string { return chatter })

	added := millis(one, 50) - millis(straight, 50)
	fmt.Printf("\n| With %d bots connected | Median | p99 |\n|---|---|---|\n", portClients)
	row := func(name string, times []time.Duration) {
		fmt.Printf("| %s | %.2f ms | %.2f ms |\n", name, millis(times, 50), millis(times, 99))
	}
	row("Straight from the sandbox, to one bot", straight)
	row("Through Postern, to the bot that is addressed", one)
	row("Through Postern, to the last of them all", all)
	fmt.Printf("\nAdded at the median: %.2f ms. The target of under 1 ms is %s.\n\n", added, target{met: func(ms float64) bool { return ms < 1 }}.verdict(added))
}

// listen connects a client, which then reports when each message arrives.
func listen(c *rig.Client, arrived chan<- time.Time) {
	c.Identify().Next("GUILD_CREATE")
	go func() {
		for {
			_, data, err := c.Read(context.Background())
			if err != nil {
				return
			}
			if now := time.Now(); bytes.Contains(data, []byte(`"MESSAGE_CREATE"`)) {
				arrived <- now
			}
		}
	}()
}

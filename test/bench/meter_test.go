//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
)

const (
	streamStart = `data: {"type":"message_start","message":{"model":"claude","usage":{"input_tokens":1000}}}` + "\n\n"
	streamText  = `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"` + chatter + `"}}` + "\n\n"
	streamEnd   = `data: {"type":"message_delta","usage":{"output_tokens":50}}` + "\n\n"
)

var (
	quick = target{"under 1 ms", func(ms float64) bool { return ms < 1 }}
	level = target{"under 4 MiB", func(mib float64) bool { return mib < 4 }}
)

// A meteredCaller calls a model as a metered agent would, in a turn that stays open.
type meteredCaller struct {
	*subject
	direct, metered, key string
	calls                int // Through the meter.
}

// BenchmarkMeter prints the meter's tables of docs/performance.md.
func BenchmarkMeter(b *testing.B) {
	useBinary(b)
	c := startMeteredCaller(b)
	fmt.Printf("\n| Request | Direct, median | Metered, median | Metered, p99 | Added at the median | Target | Result |\n|---|---|---|---|---|---|---|\n")
	c.compare("1 KiB", 1<<10)
	c.compare("100 KiB", 100<<10)
	c.SetAndReload("bob", "LOOP_MAX_COST=100000")
	c.compare(fmt.Sprintf("100 KiB, with `LOOP_MAX_COST`, after %d calls in the chain", c.calls), 100<<10)

	fmt.Printf("\n| Stream | Postern's anonymous memory, at most |\n|---|---|\n")
	var peaks []float64
	for _, mib := range []int{5, 50, 500} {
		peaks = append(peaks, c.peakMemory(mib))
		fmt.Printf("| %d MiB | %.1f MiB |\n", mib, peaks[len(peaks)-1])
	}
	growth := peaks[len(peaks)-1] - peaks[0]
	fmt.Printf("\nGrowth over a hundred times the length: %.1f MiB. The target of %s is %s.\n\n", growth, level.text, level.verdict(growth))
	c.Until("a row for each call", func() bool { return c.Count("ledger WHERE output = 50 AND NOT estimated") == c.calls })
}

func startMeteredCaller(b *testing.B) *meteredCaller {
	mebibyte := bytes.Repeat([]byte(streamText), 1<<20/len(streamText))
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, streamStart)
		_ = http.NewResponseController(w).Flush()
		for mib, _ := strconv.Atoi(r.URL.Query().Get("mib")); mib > 0; mib-- {
			_, _ = w.Write(mebibyte)
		}
		_, _ = io.WriteString(w, streamEnd)
	}))
	b.Cleanup(model.Close)
	c := &meteredCaller{subject: newSubject(b, 3), direct: model.URL}
	c.Write("profiles/bob/agent.sh", "echo $ANTHROPIC_BASE_URL $ANTHROPIC_API_KEY >new && mv new granted && exec sleep 3600")
	c.Set("bob", "AGENT_ADAPTER=exec", "AGENT_COMMAND=sh agent.sh", "AGENT_TIMEOUT=1h", "AGENT_METER=true",
		"ANTHROPIC_BASE_URL="+model.URL, "ANTHROPIC_API_KEY=the-real-key",
		"AGENT_PRICE=input=3, output=15", "AGENT_MAX_COST_PER_DAY=100000")
	c.pids = []int{c.Start().PID()}
	b.Cleanup(func() { c.Postern("halt") })
	c.Say("@Bob work")
	c.Until("the agent's variables", func() bool { return c.Exists("profiles/bob/granted") })
	c.metered, c.key, _ = strings.Cut(strings.TrimSpace(c.Read("profiles/bob/granted")), " ")
	return c
}

// call returns the body of an answer of so many MiB.
func (c *meteredCaller) call(address string, prompt []byte, mib int) io.ReadCloser {
	request, err := http.NewRequestWithContext(c.b.Context(), http.MethodPost, fmt.Sprint(address, "/v1/messages?mib=", mib), bytes.NewReader(prompt))
	assert.NoError(c.b, err)
	request.Header.Set("X-Api-Key", c.key)
	answer, err := http.DefaultClient.Do(request)
	assert.NoError(c.b, err)
	assert.Equal(c.b, "status", answer.StatusCode, http.StatusOK)
	if address == c.metered {
		c.calls++
	}
	return answer.Body
}

// compare prints a row for requests of a size.
func (c *meteredCaller) compare(name string, size int) {
	prompt := bytes.Repeat([]byte("?"), size)
	var direct, metered []time.Duration
	c.firstBytes(c.metered, prompt) // Warms up.
	for range 4 {
		direct, metered = append(direct, c.firstBytes(c.direct, prompt)...), append(metered, c.firstBytes(c.metered, prompt)...)
	}
	added := millis(metered, 50) - millis(direct, 50)
	fmt.Printf("| %s | %.2f ms | %.2f ms | %.2f ms | %.2f ms | %s | %s |\n",
		name, millis(direct, 50), millis(metered, 50), millis(metered, 99), added, quick.text, quick.verdict(added))
}

// firstBytes times a round of calls, each until the first byte of its answer's body.
func (c *meteredCaller) firstBytes(address string, prompt []byte) (times []time.Duration) {
	defer pauseGC()()
	for range latencyRound {
		time.Sleep(pause)
		began := time.Now()
		body := c.call(address, prompt, 0)
		_, err := io.ReadFull(body, make([]byte, 1))
		times = append(times, time.Since(began))
		assert.NoError(c.b, err)
		_, err = io.Copy(io.Discard, body)
		assert.NoError(c.b, err)
		assert.NoError(c.b, body.Close())
	}
	return times
}

// peakMemory reads Postern's memory after each twentieth of a stream.
func (c *meteredCaller) peakMemory(mib int) (peak float64) {
	body := c.call(c.metered, []byte("{}"), mib)
	defer body.Close()
	for err := error(nil); err == nil; {
		_, err = io.CopyN(io.Discard, body, int64(mib)<<20/20)
		peak = max(peak, c.memory("Pss_Anon"))
	}
	return peak
}

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"

	"postern/test/internal/rig"
)

const (
	handOff      = "@Bob please check."
	overTo       = "Over to you, " // A person's mention follows.
	silence      = "NO_REPLY"
	slowQuestion = "slow question"       // Its reply takes long enough for a draft to be posted and to grow.
	pingQuestion = "question for a ping" // Its reply has a draft, which is deleted.
)

var (
	slowPrompt = regexp.MustCompile("to you: .*" + slowQuestion)
	pingPrompt = regexp.MustCompile("to you: .*" + pingQuestion)
)

// An attempt is one request to an agent, and the reply that it meant to give.
type attempt struct {
	turn, prompt, reply string
}

// A recordingAgent answers for every profile, and remembers what it was asked.
type recordingAgent struct {
	ping string // A person's mention.

	mu       sync.Mutex
	random   *rand.Rand
	attempts []attempt
}

func (j *recordingAgent) answer(t rig.Turn) string {
	lines, pause := j.compose(t)
	if pause == 0 {
		return strings.Join(lines, "\n")
	}
	for _, line := range lines {
		t.Stream(line+"\n", "")
		select {
		case <-time.After(pause):
		case <-t.Context.Done():
			return rig.Handled
		}
	}
	return ""
}

// compose returns a reply, and the pause after each line if it is streamed.
// A second attempt at a turn gets another reply, as it would from a model.
func (j *recordingAgent) compose(t rig.Turn) (lines []string, pause time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	byPerson := strings.Contains(t.New, ">, to you")
	switch n := j.random.IntN(20); {
	case slowPrompt.MatchString(t.New):
		lines, pause = j.lines(10), 240*time.Millisecond
	case n >= 18 && byPerson, pingPrompt.MatchString(t.New):
		// An edit notifies nobody, so this one's draft is deleted and not replaced.
		lines, pause = append(j.lines(4), overTo+j.ping+"."), 280*time.Millisecond
	case n < 1:
		lines = []string{silence}
	case n < 6:
		lines = []string{"Done."} // Replies that read alike must not be taken for each other.
	case n < 12:
		lines = j.lines(1)
	case n < 16:
		lines = j.lines(60) // Three messages.
	default:
		lines, pause = j.lines(40), 35*time.Millisecond // Two messages, the first in place of a draft.
	}
	if t.Profile == "stella" && byPerson && lines[0] != silence && j.random.IntN(2) == 0 {
		lines = append(lines, handOff)
	}
	j.attempts = append(j.attempts, attempt{t.ID, t.New, strings.Join(lines, "\n")})
	return lines, pause
}

// record notes a request, and returns a reply of one line that no other request gets.
func (j *recordingAgent) record(t rig.Turn, opening string) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	reply := fmt.Sprintf("%s, number %d.", opening, len(j.attempts))
	j.attempts = append(j.attempts, attempt{t.ID, t.New, reply})
	return reply
}

// think takes up to 0.4 seconds.
func (j *recordingAgent) think(ctx context.Context) {
	j.mu.Lock()
	pause := time.Duration(j.random.IntN(400)) * time.Millisecond
	j.mu.Unlock()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func (j *recordingAgent) lines(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("Reply %d, line %d of %d, with enough words after it to fill a message in time.", len(j.attempts), i+1, n)
	}
	return lines
}

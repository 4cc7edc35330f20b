package delivery

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"postern/internal/rpc"
	"postern/internal/work"
	"postern/profiles"
)

// commandPatience leaves a command time to answer within the socket's limit.
const commandPatience = 8 * time.Second

// Send is `postern send`.
const Send rpc.Method[Request, Result] = "send"

// A Request asks a profile to send a text.
type Request struct {
	Profile string
	Turn    string // Whose chain it belongs to, if any's.
	To      []work.Target
	Subject string
	Text    string
}

// A Result is what became of a Request.
type Result struct {
	Receipts []work.Receipt `json:"deliveries"`
	Note     string         `json:"note,omitempty"`
}

// Has reports whether the request met this fate at any target.
func (r Result) Has(f work.DeliveryState) bool {
	return slices.ContainsFunc(r.Receipts, func(r work.Receipt) bool { return r.State == f })
}

func (r Result) String() string {
	var lines []string
	for _, receipt := range r.Receipts {
		lines = append(lines, receipt.String())
	}
	return strings.TrimSpace(strings.Join(append(lines, r.Note), "\n")) + "\n"
}

// Send sends as p for someone who waits to hear. Unless a gateway is running,
// only mail goes out.
func (c *Courier) Send(ctx context.Context, p *profiles.Profile, r Request, running bool) (result Result, err error) {
	m, queued := manner{attended: true, patience: commandPatience}, "Postern keeps trying; do not send it again."
	if !running {
		m, queued = manner{attended: true, patience: patience, prompt: true}, "Postern is not running; what is queued goes out when it starts."
	}
	result.Receipts, err = c.deliver(ctx, work.Letter{
		Key: "send " + rand.Text(), Profile: p.ID, Turn: r.Turn, To: r.To,
		Subject: cmp.Or(strings.TrimSpace(r.Subject), "A message from "+p.Name), Text: r.Text,
	}, m)
	switch {
	case c.Rehearsal:
		result.Note = "This was in the sandbox only."
	case result.Has(work.Queued):
		result.Note = queued
	}
	return result, err
}

package delivery

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/control"
	"postern/internal/rpc"
	"postern/internal/work"
	"postern/profiles"
)

// commandWait leaves a command time to answer within the socket's limit.
const commandWait = 8 * time.Second

// Send is `postern send`.
const Send rpc.Method[Request, Result] = "send"

// A Request asks a profile to send a text.
type Request struct {
	Profile string // An agent may leave it out, and can name only its own.
	Turn    string // If set, the post joins this turn's chain. An agent's joins its own chain.
	To      []work.Target
	Subject string
	Text    string
}

// A Result is what became of a Request.
type Result struct {
	Receipts []work.Receipt `json:"deliveries"`
	Note     string         `json:"note,omitempty"`
}

// Has reports whether the request is in this state at any target.
func (r Result) Has(state work.DeliveryState) bool {
	return slices.ContainsFunc(r.Receipts, func(r work.Receipt) bool { return r.State == state })
}

func (r Result) String() string {
	var lines []string
	for _, receipt := range r.Receipts {
		lines = append(lines, receipt.String())
	}
	return strings.TrimSpace(strings.Join(append(lines, r.Note), "\n")) + "\n"
}

// Serve answers Send on server. Unless the gateway is running, only mail goes out.
func (s *Service) Serve(server rpc.Server, running bool) {
	Send.ServeActors(server, func(ctx context.Context, by chat.Actor, r Request) (Result, error) {
		return s.send(ctx, by, r, running)
	})
}

// send sends for someone who waits to hear.
func (s *Service) send(ctx context.Context, by chat.Actor, r Request, running bool) (result Result, _ error) {
	p, err := control.ActingProfile(s.Settings(), by, r.Profile)
	if err != nil {
		return result, err
	}
	if err := s.CheckStarter(ctx, by, r.To); err != nil {
		return result, err
	}
	wait, queued := commandWait, "Postern keeps trying; do not send it again."
	if !running {
		wait, queued = deliveryWait, "Postern is not running; what is queued goes out when it starts."
	}
	result.Receipts, err = s.deliver(ctx, work.PostRequest{
		Key: "send " + rand.Text(), Profile: p.ID, Turn: r.Turn, Actor: by, Text: r.Text,
		Mail: &chat.Mail{Subject: subjectOf(p, r.Subject), Attended: true, Urgent: !running},
	}, r.To, waits{total: wait})
	switch {
	case s.Sandbox:
		result.Note = "This was in the sandbox only."
	case result.Has(work.Queued):
		result.Note = queued
	}
	return result, err
}

func subjectOf(p *profiles.Profile, given string) string {
	return cmp.Or(strings.TrimSpace(given), "A message from "+p.Name)
}

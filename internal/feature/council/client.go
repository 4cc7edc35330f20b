package council

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"postern/internal/rpc"
	"postern/internal/work"
)

// stopWait bounds how long an interrupted command waits for its turn to be stopped.
const stopWait = 5 * time.Second

// ErrDisconnected means that the gateway has stopped. Client.Run can go on with another.
var ErrDisconnected = errors.New("the gateway has stopped")

// A Client is the command's side of one `postern deliberate`.
type Client struct {
	Council, Question string // For a new deliberation.
	ID                string // Or the deliberation to go on with.
	Progress          io.Writer

	key string
}

// ReadQuestion reads a question from standard input.
func (c *Client) ReadQuestion(stdin io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(stdin, maxQuestion+1))
	if err == nil {
		c.Question, err = decode(data)
	}
	if err != nil {
		return fmt.Errorf("read the question from standard input: %w", err)
	}
	return nil
}

// Run has a gateway take the deliberation to its end. If ctx ends first, Run stops
// the deliberation, unless the cause is ErrDisconnected.
func (c *Client) Run(ctx context.Context, gateway rpc.Caller) (Report, error) {
	if c.key == "" {
		c.key = "council/command/" + rand.Text()
	}
	defer func() {
		if ctx.Err() == nil || errors.Is(context.Cause(ctx), ErrDisconnected) {
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopWait)
		defer cancel()
		if _, err := stopMethod.Call(ctx, gateway, c.key); err != nil {
			fmt.Fprintf(c.Progress, "The deliberation may go on, since it could not be stopped: %v\n", err)
		}
	}()
	s, err := startMethod.Call(ctx, gateway, startRequest{Key: c.key, Council: c.Council, Question: c.Question, ID: c.ID})
	_, broken := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return Report{}, context.Cause(ctx)
	case broken, errors.Is(err, io.EOF), errors.Is(err, work.ErrShutdown):
		return Report{}, ErrDisconnected
	case err != nil:
		return Report{}, err
	}
	c.ID, c.key = s.ID, s.Key
	fmt.Fprintf(c.Progress, "Deliberation %s: %s\n", s.ID, s.Title)
	return c.follow(ctx, gateway)
}

func (c *Client) follow(ctx context.Context, gateway rpc.Caller) (Report, error) {
	for seen := 0; ; {
		u, err := pollMethod.Call(ctx, gateway, pollRequest{ID: c.ID, Key: c.key, Seen: seen})
		for _, line := range u.Lines {
			fmt.Fprintln(c.Progress, line)
		}
		switch seen += len(u.Lines); {
		case u.Report != nil:
			u.Report.Auto = u.Auto
			return *u.Report, nil
		case ctx.Err() != nil:
			return Report{}, withRetryHint(context.Cause(ctx), c.ID)
		case u.Failure != "":
			return Report{}, withRetryHint(errors.New(u.Failure), c.ID)
		case err != nil: // If the gateway is still there, the next start meets the error too, and reports it.
			return Report{}, ErrDisconnected
		}
	}
}

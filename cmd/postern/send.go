package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"postern/adapters"
	"postern/internal/app"
	"postern/internal/envfile"
	"postern/internal/feature/delivery"
	"postern/internal/rpc"
	"postern/internal/secret"
	"postern/internal/work"
)

type sendCmd struct {
	output
	Profile string   `help:"The profile that sends it. An agent sends as itself, and may leave this out." placeholder:"NAME" predictor:"profile"`
	To      []string `required:"" help:"email, email:ADDRESS, discord or discord:CHANNEL. May be repeated." placeholder:"TARGET"`
	Subject string   `help:"The subject of a mail." placeholder:"TEXT"`
	Turn    string   `help:"The turn whose chain it belongs to." env:"POSTERN_TURN" placeholder:"ID"`
}

func (c *sendCmd) Validate() error {
	if c.Profile == "" && os.Getenv(secret.AgentKeyVariable) == "" {
		return errors.New("missing flags: --profile=NAME")
	}
	return nil
}

func (c *sendCmd) Run(ctx context.Context, o app.Options) error {
	to, err := work.ParseTargets(c.To)
	if err != nil {
		return fmt.Errorf("--to is %q; %w", strings.Join(c.To, ","), err)
	}
	text, err := readInput(ctx, "the text")
	if err != nil {
		return err
	}
	return app.Command(ctx, o, func(gateway rpc.Caller) error {
		result, err := delivery.Send.Call(ctx, gateway, delivery.Request{Profile: c.Profile, Turn: c.Turn, To: to, Subject: c.Subject, Text: text})
		if err == nil && result.Has(work.Failed) && !c.JSON {
			return errors.New(strings.TrimSpace(result.String()))
		}
		if err := c.print(result, err); err != nil || !result.Has(work.Failed) {
			return err
		}
		return errReported
	})
}

var errEmptyInput = errors.New("standard input is empty")

// readInput returns the text on standard input, which messages call what, such as "the prompt".
func readInput(ctx context.Context, what string) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintf(os.Stderr, "Type %s, and end it with Ctrl-D.\n", what)
	}
	data, err := io.ReadAll(io.LimitReader(interruptible(ctx), adapters.MaxReply+1))
	if err != nil {
		return "", fmt.Errorf("read standard input: %w", err)
	} else if len(data) > adapters.MaxReply {
		return "", errors.New("standard input holds more than 1 MiB; make it shorter")
	}
	text, err := envfile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("standard input: %w", err)
	} else if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%w; give %s there", errEmptyInput, what)
	}
	return text, nil
}

package main

import (
	"context"
	"fmt"
	"strings"

	"postern/internal/app"
)

type importCmd struct {
	Hermes importHermesCmd `cmd:"" help:"Make profiles from a Hermes Agent home, and change nothing there."`
}

type importHermesCmd struct {
	output
	Dir      string `arg:"" optional:"" env:"HERMES_HOME" default:"~/.hermes" help:"The Hermes home; by default ~/.hermes." predictor:"folder"`
	Mentions *bool  `negatable:"" help:"Let agents wake each other with a mention where Hermes does not. At a terminal, the default is to ask."`
	DryRun   bool   `help:"Say what would be done, and write nothing."`
}

func (c importHermesCmd) Run(ctx context.Context, o app.Options) error {
	found, err := app.ReadHermes(o, absolute(c.Dir))
	if err != nil {
		return err
	}
	mentions := c.Mentions != nil && *c.Mentions
	if ids := found.IgnoringBots(); len(ids) > 0 && c.Mentions == nil && !c.JSON && !c.DryRun && atTerminal() {
		fmt.Printf("In Hermes no other agent can wake %s, since DISCORD_ALLOW_BOTS is none.\n", strings.Join(ids, ", "))
		if mentions, err = confirm(ctx, "Here, loops are stopped by the breaker. Let a mention wake them?"); err != nil {
			return err
		}
		fmt.Println()
	}
	if mentions {
		found.AllowMentions()
	}
	return c.print(app.ImportHermes(ctx, o, found, c.DryRun))
}

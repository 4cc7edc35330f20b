package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"postern/internal/app"
	"postern/internal/control"
	"postern/internal/rpc"
)

type statusCmd struct{ output }

func (c statusCmd) Run(ctx context.Context, o app.Options) error {
	status, err := app.Status(ctx, o)
	if err := c.print(status, err); err != nil || status.Running {
		return err
	}
	return errReported
}

// scope is the part of the command line that halt and resume share. Its fields
// are pointers so that an empty shell variable is not taken to mean everything.
type scope struct {
	output
	Name    *string `arg:"" optional:"" name:"profile" help:"One profile, everywhere." predictor:"profile"`
	Profile *string `help:"The same as the argument." placeholder:"NAME" predictor:"profile"`
	Channel *string `help:"One channel and its threads, by id or name." placeholder:"CHANNEL"`
}

func (s *scope) Validate() error {
	given := slices.DeleteFunc([]*string{s.Name, s.Profile, s.Channel}, func(name *string) bool { return name == nil })
	switch {
	case len(given) > 1:
		return errors.New("name one profile or one channel")
	case len(given) == 1 && *given[0] == "":
		return errors.New("the name is empty; give one, or leave it out for everything")
	}
	return nil
}

func (s *scope) target() control.Target {
	switch profile := cmp.Or(s.Name, s.Profile); {
	case s.Channel != nil:
		return control.Target{Channel: *s.Channel}
	case profile != nil && !strings.EqualFold(*profile, "all"):
		return control.Target{Profile: *profile}
	}
	return control.Target{}
}

type haltCmd struct{ scope }

func (c *haltCmd) Run(ctx context.Context, o app.Options) error {
	return app.Command(ctx, o, func(to rpc.Caller) error { return c.print(control.OrderHalt.Call(ctx, to, c.target())) })
}

type resumeCmd struct{ scope }

func (c *resumeCmd) Run(ctx context.Context, o app.Options) error {
	return app.Command(ctx, o, func(to rpc.Caller) error { return c.print(control.OrderResume.Call(ctx, to, c.target())) })
}

type whyCmd struct {
	output
	Message string `arg:"" optional:"" help:"A message's id or link."`
	Try     string `help:"Decide about this text instead, without sending it." placeholder:"TEXT"`
	From    string `help:"With --try: a profile, a user's id, or bot:ID. By default, an operator." placeholder:"AUTHOR"`
	In      string `help:"With --try: a channel's name or id." default:"general" placeholder:"CHANNEL"`
}

func (c *whyCmd) Validate() error {
	if (c.Message == "") == (c.Try == "") {
		return errors.New("give either a message's id or link, or --try TEXT")
	}
	return nil
}

func (c *whyCmd) Run(ctx context.Context, o app.Options) error {
	return app.Query(ctx, o, func(to rpc.Caller) error {
		if c.Try != "" {
			return c.print(control.Try.Call(ctx, to, control.DryRun{Text: c.Try, From: c.From, In: c.In}))
		}
		id, err := control.ParseMessage(c.Message)
		if err != nil {
			return err
		}
		return c.print(control.AskWhy.Call(ctx, to, id))
	})
}

package main

import (
	"context"
	"errors"
	"strings"

	"postern/internal/app"
	"postern/internal/control"
	"postern/internal/rpc"
)

type answerCmd struct {
	output
	ID   string   `arg:"" optional:"" help:"The question's id. Leave it out to list the questions."`
	Text []string `arg:"" optional:"" help:"Your answer."`
}

func (c *answerCmd) Validate() error {
	if c.ID != "" && len(c.Text) == 0 {
		return errors.New("give the question's id and then your answer, or neither to list the questions")
	}
	return nil
}

func (c *answerCmd) Run(ctx context.Context, o app.Options) error {
	if len(c.Text) == 0 {
		return app.Query(ctx, o, func(to rpc.Caller) error { return c.print(control.AskQuestions.Call(ctx, to, struct{}{})) })
	}
	return app.Command(ctx, o, func(to rpc.Caller) error {
		return c.print(control.OrderAnswer.Call(ctx, to, control.Answer{ID: c.ID, Text: strings.Join(c.Text, " ")}))
	})
}

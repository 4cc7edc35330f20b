package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"postern/breaker"
	"postern/internal/app"
	"postern/internal/feature/replay"
)

type replayCmd struct {
	output
	File       *os.File `arg:"" help:"Transcripts, one JSON object a line; - is standard input." predictor:"file"`
	MaxTurns   *int     `help:"Try this LOOP_MAX_TURNS instead of the default." placeholder:"N"`
	StaleTurns *int     `help:"Try this LOOP_STALE_TURNS instead of the default; 0 turns the rule off." placeholder:"N"`
	Referee    string   `help:"Ask this profile of the home too, as LOOP_REFEREE does." placeholder:"PROFILE"`
}

func (c *replayCmd) Validate() error {
	switch {
	case c.MaxTurns != nil && *c.MaxTurns < 1:
		return errors.New("--max-turns must be at least 1")
	case c.StaleTurns != nil && *c.StaleTurns < 0:
		return errors.New("--stale-turns must be at least 0")
	}
	return nil
}

func (c *replayCmd) Run(ctx context.Context, o app.Options) (err error) {
	defer c.File.Close()
	defaults := breaker.Defaults()
	player := replay.Player{MaxTurns: *cmp.Or(c.MaxTurns, &defaults.MaxTurns), StaleTurns: *cmp.Or(c.StaleTurns, &defaults.StaleTurns)}
	if c.Referee != "" {
		if player.Referee, err = app.Referee(o, c.Referee); err != nil {
			return err
		}
	}
	var score replay.Score
	var badInput error
	for transcript, err := range replay.Read(c.File.Name(), c.File) {
		if err != nil {
			fmt.Fprintln(os.Stderr, "postern:", err)
			badInput = errReported
			continue
		}
		result, err := player.Play(ctx, transcript)
		for _, failure := range result.Failures {
			fmt.Fprintln(os.Stderr, "postern:", failure)
		}
		if err := c.print(result, err); err != nil {
			return err
		}
		score.Add(result)
	}
	if !c.JSON {
		err = c.print(&score, nil)
	}
	return cmp.Or(err, badInput)
}

package gateway

import (
	"context"
	"errors"

	"postern/internal/chat"
	"postern/internal/record"
)

// commandLine starts the chain of what an operator sends.
var commandLine = chat.Author{Kind: chat.Job, Name: "the command line"}

// An origin is what a post or a trigger follows from.
type origin struct {
	turn  record.Turn // Zero if there is none.
	chain record.Chain
}

// originOf finds the origin of a request: its agent's turn and chain, else the turn
// that it names, else a new chain of the command line's.
func (k *core) originOf(ctx context.Context, by chat.Actor, turn string) (o origin, refusal, err error) {
	if by.IsAgent() { // An agent cannot pick its chain, and so its starter.
		turn = by.Turn
	}
	switch {
	case turn != "":
		if o.turn, err = k.store.Turn(ctx, turn); err == nil {
			o.chain, err = k.store.Chain(ctx, o.turn.Chain)
		}
		if errors.Is(err, record.ErrNotFound) {
			return o, errNoTurn(turn), nil
		}
	case by.IsAgent():
		if o.chain, err = k.store.Chain(ctx, by.Chain); errors.Is(err, record.ErrNotFound) { // A script's chain is stored when the script first acts.
			o.chain, err = chainFor(by), nil
			o.chain.Origin = k.syntheticID()
		}
	default:
		o.chain = newChain(chat.Message{ID: k.syntheticID(), Author: commandLine})
	}
	return o, nil, err
}

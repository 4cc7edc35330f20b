// Package rpc carries commands from the command line to a gateway: over the
// socket in the home folder, or within the process if none is running.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"postern/internal/chat"
)

// ErrOperatorsOnly is the refusal of an operator's command to an agent.
var ErrOperatorsOnly = errors.New("only an operator may use this command, and it was run by an agent or by a process that an agent started; ask a person to do it")

// A Method is the name of a command, with the types of its request and its result.
type Method[In, Out any] string

// A Caller reaches a Server.
type Caller interface {
	call(ctx context.Context, method string, request []byte) ([]byte, error)
}

// A Server holds the methods of one gateway, and is an operator's Caller of
// itself. Fill it before it is called.
type Server map[string]func(ctx context.Context, by chat.Actor, request []byte) ([]byte, error)

// Serve has fn answer the method on s, for operators only. It must return within
// ten seconds, so a command that follows something calls again and again.
func (m Method[In, Out]) Serve(s Server, fn func(context.Context, In) (Out, error)) {
	m.ServeActors(s, func(ctx context.Context, by chat.Actor, in In) (out Out, _ error) {
		if by.IsAgent() {
			return out, ErrOperatorsOnly
		}
		return fn(ctx, in)
	})
}

// ServeAnyone is like Serve, for a report that agents may read too.
func (m Method[In, Out]) ServeAnyone(s Server, fn func(context.Context, In) (Out, error)) {
	m.ServeActors(s, func(ctx context.Context, _ chat.Actor, in In) (Out, error) { return fn(ctx, in) })
}

// ServeActors is like Serve, for a command that agents may use too. fn must act
// as the Actor that it is given, which is zero for an operator.
func (m Method[In, Out]) ServeActors(s Server, fn func(context.Context, chat.Actor, In) (Out, error)) {
	s[string(m)] = func(ctx context.Context, by chat.Actor, request []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(request, &in); err != nil {
			return nil, err
		}
		out, err := fn(ctx, by, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
}

// Call calls the method. An error that crosses the socket keeps only its text.
func (m Method[In, Out]) Call(ctx context.Context, c Caller, in In) (out Out, _ error) {
	request, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	result, err := c.call(ctx, string(m), request)
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(result, &out)
	return out, err
}

func (s Server) call(ctx context.Context, method string, request []byte) ([]byte, error) {
	return s.As(chat.Actor{}).call(ctx, method, request)
}

// As returns a Caller of s that is an actor.
func (s Server) As(by chat.Actor) Caller { return localCaller{s, by} }

type localCaller struct {
	server Server
	by     chat.Actor
}

func (c localCaller) call(ctx context.Context, method string, request []byte) ([]byte, error) {
	return c.server.Do(ctx, c.by, method, request)
}

// Do runs a method by its name, with its request and its result as JSON.
func (s Server) Do(ctx context.Context, by chat.Actor, method string, request []byte) ([]byte, error) {
	fn := s[method]
	if fn == nil {
		return nil, fmt.Errorf("the running Postern is older than this one, and has no %q; restart it", method)
	}
	return fn(ctx, by, request)
}

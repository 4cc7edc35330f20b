// Package rpc carries commands from the command line to a gateway: over the
// socket in the home folder, or within the process if none is running.
package rpc

import (
	"context"
	"encoding/json"
	"fmt"
)

// A Method is the name of a command, with the types of its request and its result.
type Method[In, Out any] string

// A Caller reaches a Server.
type Caller interface {
	call(ctx context.Context, method string, request []byte) ([]byte, error)
}

// A Server holds the methods of one gateway, and is a Caller of itself. Fill
// it before it is called.
type Server map[string]func(ctx context.Context, request []byte) ([]byte, error)

// Serve has fn answer the method on s. It must return within ten seconds, so
// a command that follows something calls again and again.
func (m Method[In, Out]) Serve(s Server, fn func(context.Context, In) (Out, error)) {
	s[string(m)] = func(ctx context.Context, request []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(request, &in); err != nil {
			return nil, err
		}
		out, err := fn(ctx, in)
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
	fn := s[method]
	if fn == nil {
		return nil, fmt.Errorf("the running Postern is older than this one, and has no %q; restart it", method)
	}
	return fn(ctx, request)
}

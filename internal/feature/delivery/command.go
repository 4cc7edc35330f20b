package delivery

import (
	"context"

	"postern/internal/control"
	"postern/internal/rpc"
)

// Serve answers Send on server. Unless the gateway is running, only mail goes out.
func (s *Service) Serve(server rpc.Server, running bool) {
	Send.Serve(server, func(ctx context.Context, r Request) (Result, error) {
		p, err := control.FindProfile(s.Settings(), r.Profile)
		if err != nil {
			return Result{}, err
		}
		return s.Send(ctx, p, r, running)
	})
}

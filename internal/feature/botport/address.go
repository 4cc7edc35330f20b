package botport

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"postern/internal/control"
	"postern/internal/rpc"
	"postern/profiles"
)

// ServeAddress answers AskAddress on server. The address is "" if nothing listens.
func ServeAddress(server rpc.Server, address string) {
	AskAddress.Serve(server, func(context.Context, struct{}) (string, error) {
		if address == "" {
			return "", errors.New("the bot has nothing to connect to; start `postern run` or `postern sandbox` first")
		}
		return address, nil
	})
}

// FindProfile returns the profile of a name, which must be that of an existing bot.
func FindProfile(set *profiles.Set, name string) (*profiles.Profile, error) {
	p, err := control.FindProfile(set, name)
	if err == nil && p.Adapter != Adapter {
		return nil, fmt.Errorf("%s has the %s adapter; set AGENT_ADAPTER=discord and an AGENT_TOKEN in %s", p.ID, p.Adapter, filepath.Join(p.Dir, ".env"))
	}
	return p, err
}

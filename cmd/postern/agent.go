package main

import (
	"fmt"

	"github.com/alecthomas/kong"

	"postern/internal/rpc"
)

// agentsTag marks a command that an agent may run, with its subcommands. Those
// that call the gateway are checked there too, which is the check that counts.
const agentsTag = "agents"

// refuseToAgent returns an error unless an agent may run the command.
func refuseToAgent(command *kong.Context) error {
	for node := command.Selected(); node != nil; node = node.Parent {
		if node.Tag.Has(agentsTag) {
			return nil
		}
	}
	return fmt.Errorf("`%s` is refused: %w", command.Selected().FullPath(), rpc.ErrOperatorsOnly)
}

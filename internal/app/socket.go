package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"postern/internal/agentkey"
	"postern/internal/chat"
	"postern/internal/rpc"
)

var (
	errNotRunning = errors.New("not running")
	errNoAgent    = errors.New("this socket is for agents, and the command has no POSTERN_AGENT_KEY; pass on the one that the agent was given")
)

// A gateway has two sockets. Agents are known on both, but only the first has operators.
func socketPath(home, name string) string      { return filepath.Join(home, name+".sock") }
func agentSocketPath(home, name string) string { return filepath.Join(home, rpc.AgentDir, name) }

// A commandSocket is a socket that is open, and what is to answer on it.
type commandSocket struct {
	net.Listener
	handler http.Handler
}

// listen opens the instance's sockets. The caller must hold the lock of that name.
func (in *instance) listen(name string) ([]commandSocket, error) {
	if err := os.MkdirAll(filepath.Join(in.Home, rpc.AgentDir), 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for the agents' socket: %w", err)
	}
	anyone, err := rpc.Listen(socketPath(in.Home, name))
	if err != nil {
		return nil, err
	}
	agents, err := rpc.Listen(agentSocketPath(in.Home, name))
	if err != nil {
		return nil, errors.Join(err, anyone.Close())
	}
	return []commandSocket{{anyone, in.commands.Handler(in.keys.Identify)}, {agents, in.commands.Handler(in.identifyAgent)}}, nil
}

func (in *instance) identifyAgent(ctx context.Context, peer rpc.Peer) (chat.Actor, error) {
	by, err := in.keys.Identify(ctx, peer)
	if err == nil && !by.IsAgent() {
		err = errNoAgent
	}
	return by, err
}

// dial reaches the first of the named processes that is running on the home. An
// agent reaches only the one that started it.
func (o Options) dial(ctx context.Context, names ...string) (rpc.Caller, error) {
	if agentkey.OfSandbox(o.AgentKey) {
		names = []string{sandboxName}
	} else if o.AgentKey != "" {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == sandboxName })
	}
	for _, name := range names {
		for _, path := range []string{socketPath(o.Home, name), agentSocketPath(o.Home, name)} {
			if running, err := rpc.Dial(ctx, path, o.AgentKey); err == nil {
				return running, nil
			} else if errors.Is(err, fs.ErrPermission) {
				return nil, withRemedy(err)
			}
		}
	}
	return nil, errNotRunning
}

// withRemedy explains a refused connection. A file's mode gives EACCES, and a filter on system calls EPERM.
func withRemedy(err error) error {
	if errors.Is(err, syscall.EPERM) {
		return errors.Join(err, errors.New("a sandbox, such as Codex's own, forbids the connection; run this outside it"))
	}
	return errors.Join(err, errors.New("run this as the user that Postern runs as"))
}

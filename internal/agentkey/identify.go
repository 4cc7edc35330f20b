package agentkey

import (
	"cmp"
	"context"
	"errors"
	"os"

	"postern/internal/chat"
	"postern/internal/proc"
	"postern/internal/record"
	"postern/internal/rpc"
	"postern/internal/secret"
)

var errVoid = errors.New("this command descends from an agent, and its " + secret.AgentKeyVariable + " is void: " +
	"its conversation, run or job has ended, or was only a trial; if you are a person, use a shell that no agent started")

// Identify returns whom a peer acts as, which is the zero Actor if it has nothing
// to do with an agent. What it has inherited counts before what it has sent.
func (k *Keys) Identify(ctx context.Context, peer rpc.Peer) (chat.Actor, error) {
	key := cmp.Or(keyIn(proc.Lineage(peer.PID), k.home), secret.Value(peer.Key))
	if key == "" {
		return chat.Actor{}, nil
	}
	return k.Actor(ctx, key)
}

// Actor returns whom a key stands for, or an error if the key is void.
func (k *Keys) Actor(ctx context.Context, key secret.Value) (chat.Actor, error) {
	switch h, err := k.Holder(ctx, key); {
	case h.Works:
		return h.Actor, nil
	case err != nil && !errors.Is(err, record.ErrNotFound):
		return chat.Actor{}, err
	}
	return chat.Actor{}, errVoid
}

// Inherited returns the key that this process or one of its ancestors was given for a home, or "".
func Inherited(home string) secret.Value {
	return keyIn(append(proc.Lineage(os.Getppid()), os.Environ()), home)
}

// keyIn returns the first key in a lineage that was issued for a home. The oldest
// process with a key has the POSTERN_HOME that came with it. Another home's agent
// is no agent here, so one can try Postern out on a home of its own.
func keyIn(lineage [][]string, home string) secret.Value {
	foreign := make(map[string]bool)
	for _, environ := range lineage {
		key := proc.Getenv(environ, secret.AgentKeyVariable)
		if key == "" || foreign[key] {
			continue
		}
		if issuer := proc.Getenv(environ, "POSTERN_HOME"); issuer == "" || sameFolder(issuer, home) {
			return secret.Value(key)
		}
		foreign[key] = true
	}
	return ""
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

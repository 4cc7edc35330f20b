package agentkey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"postern/internal/agentkey/db"
	"postern/internal/chat"
	"postern/internal/proc"
	"postern/internal/record"
	"postern/internal/secret"
	"postern/internal/store"
)

// KillStrays kills the processes that have outlived their key, such as a daemon
// that a command left running, if covered accepts the key's actor.
func (k *Keys) KillStrays(ctx context.Context, covered func(chat.Actor) bool) error {
	return killHolders(func(key secret.Value) (bool, error) {
		h, err := k.Holder(ctx, key)
		if errors.Is(err, record.ErrNotFound) { // It is another gateway's.
			return false, nil
		}
		return err == nil && !h.Works && covered(h.Actor), err
	})
}

// KillLeftovers kills the agents and scripts that a killed gateway left running,
// and voids their keys. Runs go on. It must be called before the first Issue.
func (k *Keys) KillLeftovers(ctx context.Context) error {
	rows, err := store.Read(ctx, k.tables, func(q *db.Queries) ([]db.LeftoversRow, error) { return q.Leftovers(ctx) })
	var hashes []string
	for _, row := range rows {
		if !k.isCopyOf(row.Home) {
			hashes = append(hashes, row.Hash)
		}
	}
	if len(hashes) > 0 {
		err = killHolders(func(key secret.Value) (bool, error) { return slices.Contains(hashes, hash(key)), nil })
	}
	for _, h := range hashes {
		err = errors.Join(err, k.write(ctx, func(q *db.Queries) error { return q.Void(ctx, now(), h) }))
	}
	if err != nil {
		return fmt.Errorf("end the agents that an earlier Postern left running: %w", err)
	}
	return nil
}

// killHolders kills the processes whose key matches, with their descendants.
func killHolders(matches func(secret.Value) (bool, error)) error {
	keys, failures := proc.Values(secret.AgentKeyVariable)
	for _, key := range keys {
		match, err := matches(secret.Value(key))
		if match {
			err = proc.KillMarked(secret.AgentKeyEntry(secret.Value(key)))
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

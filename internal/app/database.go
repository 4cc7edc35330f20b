package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"postern/internal/record"
	"postern/internal/store"
	"postern/internal/supervisor"
)

// addDatabaseCheck has the database file checked at the start, and `postern status` warn of corruption.
func (in *instance) addDatabaseCheck() {
	check := func(ctx context.Context) error {
		if err := in.store.Check(ctx); err != nil && ctx.Err() == nil {
			in.Log.Error("the database fails its check", "err", err)
		}
		return nil // The tables that are sound go on working.
	}
	in.parts.Add(supervisor.Part{Name: "database", Run: check, Warnings: func() []string {
		if !in.running() {
			_ = check(context.Background()) // Run is not called in this gateway.
		}
		if in.store.Corrupt() {
			return []string{record.ErrCorrupt.Error()}
		}
		return nil
	}})
}

// checkDatabase checks the home's database file, if there is one yet.
func (o Options) checkDatabase(ctx context.Context) error {
	path := filepath.Join(o.Home, databaseFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return store.Check(ctx, path)
}

package store

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// backlogPages is how much of the write-ahead log, 8 MiB, is worth a checkpoint.
	backlogPages = 2048
	// checkpointDelay is how long after a write the backlog is looked at.
	checkpointDelay = time.Second
	// autoCheckpoint makes the writer itself keep the log to 64 MiB, if writes never pause.
	autoCheckpoint = "wal_autocheckpoint = 16384"
)

// A checkpointer moves the write-ahead log into the database on a connection of
// its own. A checkpoint waits for the disk, which on the store's connection would hold up every message.
type checkpointer struct {
	db      *sql.DB
	due     atomic.Bool
	running sync.Mutex
}

// afterWrite schedules a checkpoint, unless one is due already.
func (c *checkpointer) afterWrite() {
	if !c.due.Swap(true) {
		time.AfterFunc(checkpointDelay, func() {
			c.due.Store(false)
			_ = c.run(context.Background()) // Nothing is lost, and a failing disk fails the next write too.
		})
	}
}

func (c *checkpointer) run(ctx context.Context) error {
	c.running.Lock()
	defer c.running.Unlock()
	var busy, logged, moved int
	err := c.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint(NOOP)").Scan(&busy, &logged, &moved)
	if err == nil && logged-moved >= backlogPages {
		_, err = c.db.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
	}
	return err
}

// Package store keeps Postern's records in one SQLite file.
//
// The queries on the core's tables are in db/*.sql, and `sqlc generate` turns
// them into package db. A feature owns its tables and never queries the core's.
// It has an entry of its own in sqlc.yaml and a db subpackage of its own, whose
// queries it runs through [Tables]:
//
//	tables := store.NewTables(s, db.New)
//	run, err := store.Read(ctx, tables, func(q *db.Queries) (db.Run, error) { return q.Run(ctx, number) })
//	err = tables.Write(ctx, func(q *db.Queries) error { return q.DeleteRun(ctx, number) })
//
// Package column has the types for times and flags.
//
// An error that trying again cannot cure is one that [record.Permanent] knows:
// ErrNotFound for a lookup with no row, ErrRejected for a write that can never
// succeed, a DamagedError for a row that cannot be decoded, and ErrCorrupt for
// a damaged file. Any other error, such as a full disk, may pass. Beside a
// DamagedError, a read returns its rows as they would be after their repair.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	"github.com/pressly/goose/v3"

	"postern/internal/record"
	"postern/migrations"
)

// A Store is an open database. Any goroutine may use it.
type Store struct {
	path        string
	freeBytes   func(path string) (int64, error) // Tests replace it.
	db          *sql.DB
	checkpoints checkpointer
	corrupt     atomic.Bool

	// All other work goes through one connection: its page cache stays warm, and
	// this process never waits for a lock of its own.
	mu   sync.Mutex
	conn preparedConn
}

// Open opens the database at path, creating it for its owner only, and brings
// its schema up to date. The caller must hold the home's lock, since an older
// Postern that has the file open cannot work with a newer schema.
func Open(ctx context.Context, path string) (*Store, error) {
	if err := keepPrivate(path); err != nil {
		return nil, fmt.Errorf("open database: %w", err)
	}
	s := &Store{path: path, freeBytes: freeBytes, db: connect(path, url.Values{"_journal_mode": {"WAL"}})}
	s.checkpoints.db = s.db
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, classify(err)), s.db.Close())
	}
	s.conn = preparedConn{conn, make(map[string]*sql.Stmt)}
	if err := s.setUp(ctx); err != nil {
		// goose takes a version table that it cannot read for a missing one, and hides the cause.
		if finding := classify(quickCheck(ctx, s.db)); errors.Is(finding, record.ErrCorrupt) {
			err = finding
		}
		return nil, errors.Join(fmt.Errorf("open database %s: %w", path, classify(err)), s.Close())
	}
	return s, nil
}

func (s *Store) setUp(ctx context.Context) error {
	l, err := s.layout(ctx)
	if err == nil && l.pages <= 1 { // The file is new.
		err = s.rebuild(ctx)
	}
	if err == nil {
		err = s.migrate(ctx)
	}
	if err != nil {
		return err
	}
	return s.pragma(ctx, autoCheckpoint)
}

// Close releases the database.
func (s *Store) Close() error {
	s.checkpoints.running.Lock()
	defer s.checkpoints.running.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.conn.Close(), s.db.Close())
}

// keepPrivate creates the file before SQLite does, since SQLite gives new
// journal files the permissions of the database.
func keepPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if failure := os.Chmod(path+suffix, 0o600); !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, f.Close())
}

func connect(path string, options url.Values) *sql.DB {
	options.Set("_synchronous", "NORMAL")
	options.Set("_busy_timeout", "1000")
	options.Set("_txlock", "immediate")
	options.Set("_secure_delete", "on")
	options.Set("_cache_size", "-512") // KiB. Work stays near the end of each table.
	options.Set("_mutex", "no")        // database/sql never shares a connection.
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options.Encode()}
	db, _ := sql.Open("sqlite3", dsn.String()) // Fails only for an unknown driver.
	return db
}

func (s *Store) migrate(ctx context.Context) error {
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, migrations.FS)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer Postern wrote it (schema %d; this one knows %d); upgrade Postern or restore a backup", current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

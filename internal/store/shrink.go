package store

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

const (
	// incrementalVacuum is the value of PRAGMA auto_vacuum with which a file can shrink in steps.
	incrementalVacuum = 2
	// spareBytes is the disk space that a rebuild leaves to other programs.
	spareBytes = 16 << 20
)

// A layout is how the database file is used, in pages.
type layout struct{ autoVacuum, pageSize, pages, free int64 }

func (s *Store) layout(ctx context.Context) (layout, error) {
	return Query(s, func(c DBTX) (l layout, err error) {
		err = c.QueryRowContext(ctx, "SELECT * FROM pragma_auto_vacuum, pragma_page_size, pragma_page_count, pragma_freelist_count").
			Scan(&l.autoVacuum, &l.pageSize, &l.pages, &l.free)
		return l, err
	})
}

// shrink gives the free pages back to the file system. If there are any, or rows
// were just deleted, it also empties the write-ahead log, where their text would live on.
func (s *Store) shrink(ctx context.Context, deleted bool) error {
	l, err := s.layout(ctx)
	if err != nil || l.free == 0 && !deleted {
		return err
	}
	switch {
	case s.Corrupt(): // Moving pages could spread the damage.
	case l.free > 0 && l.autoVacuum != incrementalVacuum:
		err = s.convert(ctx, l)
	default:
		for left := l.free; left > 0 && err == nil && ctx.Err() == nil; left -= 500 {
			err = s.pragma(ctx, "incremental_vacuum(500)")
		}
	}
	s.checkpoints.running.Lock()
	defer s.checkpoints.running.Unlock()
	return errors.Join(err, s.pragma(ctx, "wal_checkpoint(TRUNCATE)"))
}

// convert rebuilds a file that an earlier Postern made without incremental vacuum,
// if the disk has room for a temporary copy and for another in the write-ahead log.
func (s *Store) convert(ctx context.Context, l layout) error {
	free, err := s.freeBytes(s.path)
	if err != nil {
		return fmt.Errorf("measure the disk of %s: %w", s.path, err)
	}
	if needed := 2*(l.pages-l.free)*l.pageSize + spareBytes; free < needed {
		return fmt.Errorf("%s cannot shrink until its disk has %d MiB free, not %d; meanwhile new records reuse the space of old ones",
			s.path, needed>>20+1, free>>20)
	}
	// A rebuild holds up messages, and on a corrupt file would do so in vain every hour.
	if err := s.Check(ctx); err != nil {
		return err
	}
	return s.rebuild(ctx)
}

// rebuild rewrites the file with incremental vacuum. It is one transaction,
// so a failure, a crash or the end of ctx changes nothing.
func (s *Store) rebuild(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.conn.Conn.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
	return s.failure("rebuild database", err)
}

// freeBytes returns the space left on the disk that holds path.
func freeBytes(path string) (int64, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(path, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // The types differ by system.
}

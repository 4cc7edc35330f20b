package filewatch

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

func TestWaitWaitsForWritesToSettle(t *testing.T) {
	const gap, never = 100 * time.Millisecond, time.Minute
	for _, c := range []struct {
		name, path string
		writes     int
		want       time.Duration
	}{
		{"truncated, then written", "/home/.env", 2, gap + settleTime},
		{"written without end", "/home/.env", 50, longestSettle},
		{"a new folder", "/home/profiles/bob", 1, settleTime},
		{"the database", "/home/postern.db-wal", 50, never},
	} {
		synctest.Test(t, func(t *testing.T) {
			events := make(chan fsnotify.Event, c.writes)
			w := Watcher{&fsnotify.Watcher{Events: events}, map[string]bool{"/home/.env": true}, map[string]bool{"/home/profiles": true}}
			for i := range c.writes {
				time.AfterFunc(time.Duration(i)*gap, func() { events <- fsnotify.Event{Name: c.path, Op: fsnotify.Write} })
			}
			ctx, cancel := context.WithTimeout(t.Context(), never)
			defer cancel()
			start := time.Now()
			if w.Wait(ctx); time.Since(start) != c.want {
				t.Errorf("%s: returned after %v, want %v", c.name, time.Since(start), c.want)
			}
		})
	}
}

func TestAPathThatLeadsNowhereIsNoFailure(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/file", nil, 0o600), os.Symlink("circle", dir+"/circle")); err != nil {
		t.Fatal(err)
	}
	paths := []string{dir + "/file/a/b", dir + "/circle/a", dir + "/" + strings.Repeat("x", 300) + "/a"}
	w, err := New(paths, paths)
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Error(err)
	}
}

package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"postern/internal/feature/pipeline/db"
	"postern/internal/feature/pipeline/runner"
)

// A sweeper tidies up after runs.
type sweeper struct {
	*Pipeline
	noticed map[int]time.Time // For each run whose end lies in the future, when the sweeper first saw that.
}

// age returns how long ago a run ended. An end that a wrong clock has put in
// the future counts from when it was noticed, or its workspace would stay until then.
func (p *sweeper) age(r Run) time.Duration {
	if _, known := p.noticed[r.Number]; !known && time.Until(r.Ended) > clockSkew {
		p.noticed[r.Number] = time.Now()
	}
	return time.Since(cmp.Or(p.noticed[r.Number], r.Ended))
}

// sweep ends the runs whose commands ended unnoticed, removes old
// workspaces, and reports strays: folders that belong to no run.
func (p *sweeper) sweep(ctx context.Context) error {
	runs, strays, err := p.runsAndStrays(ctx)
	if err != nil {
		return err
	}
	var stray error
	if len(strays) > 0 {
		stray = fmt.Errorf("%s has no record of %s; delete what you do not need, or POSTERN_RETENTION will",
			p.Dir, strings.Join(strays[:min(len(strays), 10)], ", "))
	}
	p.Tasks.Warn("account for every folder", stray)
	for _, r := range runs {
		if now := p.withExit(r); r.Open() && !now.Open() { // Nothing else frees its worker while its profile is off.
			failed := p.endWithTurn(ctx, r.turn) // If the turn has ended too, the thread is owed a notice.
			if failed == nil {
				failed = p.end(ctx, r, runner.Exit{Result: now.State, Detail: now.Detail, At: now.Ended})
			}
			err = errors.Join(err, failed)
		}
		if profile := p.Settings().Get(r.Profile); profile != nil && !r.Open() && p.age(r) > keyKeep.Get(profile.Settings) {
			err = errors.Join(err, p.folders.RemoveWorkspace(r.job()))
		}
	}
	return err
}

// runsAndStrays returns every run, and the names of the folders that belong to none.
func (p *Pipeline) runsAndStrays(ctx context.Context) (runs []Run, strays []string, _ error) {
	// A record is written before its folder, so the folders are listed first.
	names, err := p.folders.Names()
	if err != nil {
		return nil, nil, err
	}
	if runs, err = p.tables.recent(ctx, -1); err != nil {
		return nil, nil, err
	}
	known := make(map[string]bool)
	for _, r := range runs {
		known[r.job()] = true
	}
	return runs, slices.DeleteFunc(names, func(name string) bool { return known[name] }), nil
}

// Prune deletes the runs that ended before a time, and the strays that are as old.
func (p *Pipeline) Prune(ctx context.Context, before time.Time) error {
	runs, strays, err := p.runsAndStrays(ctx)
	for _, name := range strays {
		info, failed := os.Lstat(filepath.Join(p.Dir, name))
		if failed == nil && info.ModTime().Before(before) && p.runner.Status(name) != (runner.Exit{}) {
			err = errors.Join(err, p.folders.Remove(name))
		}
	}
	for _, r := range runs {
		if !r.Open() && r.Ended.Before(before) {
			err = errors.Join(err, p.deleteRun(ctx, r))
		}
	}
	return errors.Join(err, p.pruneLabelEvents(ctx, before),
		p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.PruneFeedback(ctx) }))
}

func (p *Pipeline) deleteRun(ctx context.Context, r Run) error {
	// Without its record, an activity that has yet to post its result would run again.
	if p.turnMayBeOpen(ctx, r.turn) {
		return nil
	}
	if err := p.folders.Remove(r.job()); err != nil {
		return err
	}
	return p.tables.update(ctx, func(q *db.Queries) (int64, error) { return q.DeleteRun(ctx, r.Number) })
}

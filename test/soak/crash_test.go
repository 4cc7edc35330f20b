package soak

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/internal/harness/assert"
)

// leftovers are what gateways that have ended left behind, and the next to start must end.
type leftovers struct {
	pids []string // Of agents and scripts. Runs are meant to go on.
	keys []string // The hashes of their keys.
}

func (s *soakRun) launch() {
	s.launched, s.logged = time.Now(), len(s.Log())
	s.Launch()
}

// hasStarted reports whether the last gateway got past the point where it ends leftovers.
func (s *soakRun) hasStarted() bool { return strings.Contains(s.Log()[s.logged:], "settings loaded") }

// inspectKill counts the work that a kill has hit, and notes what later steps must not undo.
func (s *soakRun) inspectKill() {
	db := s.copyDatabase()
	defer db.Close()
	for _, k := range kinds {
		if s.underWay(db, k) {
			s.hits[k]++
		}
	}
	now := leftovers{s.livePIDs(), query[string](s.t, db, "SELECT json_quote(hash) FROM agent_keys WHERE voided = 0 AND run = ''")}
	if s.hasStarted() {
		s.survivors.pids = append(s.survivors.pids, common(s.leftovers.pids, now.pids)...)
		s.survivors.keys = append(s.survivors.keys, common(s.leftovers.keys, now.keys)...)
	}
	s.orphans += len(without(now.pids, s.leftovers.pids))
	s.leftovers = now
	s.noteJobRuns(db)
	s.noteStoredAnswers(db)
}

// copyDatabase opens a copy. Opening the database itself would do its crash recovery, which is Postern's to do.
func (s *soakRun) copyDatabase() *sql.DB {
	assert.NoError(s.t, os.RemoveAll(s.scratch))
	assert.NoError(s.t, os.Mkdir(s.scratch, 0o700))
	for _, name := range []string{"postern.db", "postern.db-wal"} {
		assert.NoError(s.t, os.WriteFile(filepath.Join(s.scratch, name), []byte(s.Read(name)), 0o600))
	}
	db, err := sql.Open("sqlite3", filepath.Join(s.scratch, "postern.db"))
	assert.NoError(s.t, err)
	return db
}

// underWay reports whether the last gateway has itself begun or taken up work of a kind, and has not ended it.
func (s *soakRun) underWay(db *sql.DB, k kind) bool {
	running := func(where string) bool {
		return query[int](s.t, db, "SELECT count(*) FROM turns WHERE state = 'running' AND updated >= ? AND "+where, s.launched.UnixMilli())[0] > 0
	}
	switch k {
	case acpTurn:
		return running("profile IN ('ada', 'wren') AND manner = ''")
	case lateTurn:
		return running("manner = 'late'")
	case jobScript: // A script has a key for as long as it runs, and the clerk has no other process.
		keys := query[string](s.t, db, "SELECT json_quote(hash) FROM agent_keys WHERE voided = 0 AND actor LIKE '%\"clerk\"%'")
		return len(without(keys, s.leftovers.keys)) > 0
	case jobTurn:
		return running("profile = 'clerk'")
	case delegation:
		return running("profile = 'scout'")
	case reminder:
		return running("profile = 'lead' AND woken_by ->> 'kind' = 'job'")
	case openQuestion:
		return running("id IN (SELECT asker FROM requests WHERE profile = '')")
	case pipelineRun:
		return running("profile = 'pipeline'") && len(s.journal("start")) > len(s.journal("end"))
	default:
		return running("id IN (SELECT id FROM deliberations WHERE state ->> '$.seats[0].answer' != '')")
	}
}

// livePIDs returns the agents' and scripts' processes that are alive. It goes by their
// working directory, since an id may have passed to someone else's process.
func (s *soakRun) livePIDs() []string {
	return slices.DeleteFunc(strings.Fields(strings.Join(s.journal("pids"), " ")), func(pid string) bool {
		dir, _ := os.Readlink("/proc/" + pid + "/cwd") // A process that has ended has none.
		return !strings.Contains(dir, filepath.Base(s.Home)+"/")
	})
}

// wantHits fails a run that proves too little.
func (s *soakRun) wantHits() {
	for _, k := range kinds {
		if s.hits[k] == 0 {
			s.t.Errorf("no kill hit work of the kind %s, so this run proves too little", k)
		}
	}
	if s.orphans == 0 && runtime.GOOS == "linux" {
		s.t.Error("no kill left a process behind, so this run proves too little")
	}
}

func (e evidence) auditLeftovers(f *findings) {
	for _, pid := range e.survivors.pids {
		f.add("process %s outlived its gateway and the next start, or the last stop", pid)
	}
	for _, key := range e.survivors.keys {
		f.add("the key %s stayed valid after its gateway and the next start, or the last stop", key)
	}
}

func common(a, b []string) []string { return without(a, without(a, b)) }

// query returns the rows of a statement that selects one JSON value.
func query[T any](t *testing.T, db *sql.DB, statement string, args ...any) (values []T) {
	t.Helper()
	rows, err := db.Query(statement, args...)
	assert.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var text []byte
		var value T
		assert.NoError(t, rows.Scan(&text))
		assert.NoError(t, json.Unmarshal(text, &value))
		values = append(values, value)
	}
	assert.NoError(t, rows.Err())
	return values
}

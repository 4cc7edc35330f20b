package soak

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strings"
	"time"

	"postern/internal/harness/assert"
)

//go:embed testdata/work.sh
var shellFunctions string

// scriptHeader gives a script the functions of work.sh.
const scriptHeader = "#!/bin/sh\n. \"$POSTERN_HOME/work.sh\"\n"

// A kind is a kind of work that kills must hit.
type kind string

// The kinds. Held work leaves a file of this name in holdFolder.
const (
	acpTurn      kind = "acp"
	lateTurn     kind = "late"
	jobScript    kind = "script"
	jobTurn      kind = "job"
	pipelineRun  kind = "run"
	deliberation kind = "council" // With an answer stored, which must not be paid for again.
	delegation   kind = "delegation"
	openQuestion kind = "question"
	reminder     kind = "reminder"
)

var kinds = []kind{acpTurn, lateTurn, jobScript, jobTurn, pipelineRun, deliberation, delegation, openQuestion, reminder}

// No work of those kinds ends while the home has this folder.
const holdFolder = "hold"

func (s *soakRun) addWork() {
	s.Write("work.sh", shellFunctions)
	s.addACP()
	s.addJobs()
	s.addPipeline()
	s.addCouncil()
	s.addTeam()
}

// requestWork now and then asks for some work. The jobs come by themselves.
func (s *soakRun) requestWork() {
	switch n := s.random.IntN(200); {
	case n < 5:
		s.askACP()
	case n < 7:
		s.askForLateWork()
	case n < 9:
		s.askForRun()
	case n < 10:
		s.askCouncil()
	case n < 13:
		s.askForProject()
	case n < 33:
		s.answerQuestions()
	}
	s.releaseLateWork()
}

// holdWork asks for work of every kind, and keeps it from ending until releaseWork.
// Without that, a short run on a busy machine would hit only some kinds.
func (s *soakRun) holdWork() {
	assert.NoError(s.t, os.Mkdir(filepath.Join(s.Home, holdFolder), 0o700))
	s.askACP()
	s.askForLateWork()
	s.askForRun()
	s.askCouncil()
	s.askForProject()
}

// awaitHeldWork returns once the running gateway is in the middle of every kind of work.
func (s *soakRun) awaitHeldWork() {
	s.Until("Postern to start", s.hasStarted)
	db := s.DB()
	defer db.Close()
	for _, k := range kinds {
		s.Until("work of the kind "+string(k), func() bool {
			s.releaseLateWork()
			return s.Exists(filepath.Join(holdFolder, string(k))) && s.underWay(db, k)
		})
	}
}

// releaseWork moves the folder away, since held work would write to it during a deletion.
func (s *soakRun) releaseWork() {
	assert.NoError(s.t, os.Rename(filepath.Join(s.Home, holdFolder), filepath.Join(s.t.TempDir(), holdFolder)))
}

// work is the function of that name in work.sh, for an agent inside the test.
func (s *soakRun) work(ctx context.Context, k kind) {
	for ctx.Err() == nil && os.WriteFile(filepath.Join(s.Home, holdFolder, string(k)), nil, 0o600) == nil {
		time.Sleep(50 * time.Millisecond)
	}
	s.agents.think(ctx)
}

// journal returns the rest of each line that a child process has noted with a first word.
func (s *soakRun) journal(word string) (notes []string) {
	for line := range strings.Lines(s.Read("journal")) {
		if rest, ok := strings.CutPrefix(line, word+" "); ok {
			notes = append(notes, strings.TrimSpace(rest))
		}
	}
	return notes
}

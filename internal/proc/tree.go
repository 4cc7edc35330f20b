package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Killing is repeated, since a process may fork between being seen and being
// signalled. It is counted in rounds so that a slow machine still gets them all.
const (
	killRounds = 20
	killPause  = 15 * time.Millisecond
)

// KillMarked kills this user's processes whose environment holds exactly
// entry, with their groups and descendants, and waits until they are dead. It
// spares the caller and the rest of the caller's group.
//
// It clears away what a killed Postern left running. Outside Linux it finds
// nothing.
func KillMarked(entry string) error {
	t := newTree(entry)
	if t.mark == "" {
		return errors.New("kill marked processes: the mark must be NAME=VALUE")
	}
	return t.kill()
}

// A process is one living row of the system's process table.
type process struct {
	pid, parent, group, session int
	environ                     []string // Nil for another user's process.
}

// A tree is all the processes that descend from one child. It remembers their
// groups, so that a descendant stays known after its parent has died.
type tree struct {
	mark   string
	groups map[int]bool
	// wrapper is the pid of a confinement's wrapper, whose end kills all the others, or zero.
	wrapper int
}

func newTree(mark string, groups ...int) *tree {
	t := &tree{groups: map[int]bool{}}
	// An entry with no value does not identify one child.
	if _, value, _ := strings.Cut(mark, "="); value != "" {
		t.mark = mark
	}
	for _, group := range groups {
		t.groups[group] = true
	}
	return t
}

// terminate sends SIGTERM. A wrapper gets none, so that what is inside has time to tidy up.
// If the process table cannot be read, kill reports that.
func (t *tree) terminate() {
	if t.wrapper == 0 {
		_, _ = t.signal(syscall.SIGTERM)
		return
	}
	table, _ := processes()
	for _, p := range t.members(table) {
		if p.pid != t.wrapper {
			_ = syscall.Kill(p.pid, syscall.SIGTERM) // It may have ended just now.
		}
	}
}

func (t *tree) kill() error {
	var alive []int
	for range killRounds {
		var err error
		if alive, err = t.signal(syscall.SIGKILL); err != nil || len(alive) == 0 {
			return err
		}
		time.Sleep(killPause)
	}
	return fmt.Errorf("processes %v could not be killed; they may run as another user, or be stuck on a disk", alive)
}

// signal sends sig to the tree, and returns the ids of its living processes.
// The known groups get it even if the process table cannot be read.
func (t *tree) signal(sig syscall.Signal) ([]int, error) {
	table, err := processes()
	var alive []int
	for _, p := range t.members(table) {
		alive = append(alive, p.pid)
		if !t.groups[p.group] {
			_ = syscall.Kill(p.pid, sig) // A survivor shows in the next round.
		}
	}
	for group := range t.groups {
		signalGroup(group, sig)
	}
	return alive, err
}

// members picks the tree's processes from table, and learns their groups.
func (t *tree) members(table []process) []process {
	self, ownGroup := os.Getpid(), syscall.Getpgrp()
	var members []process
	found := map[int]bool{}
	// A child may be listed before its parent, so go round until none is added.
	for known := -1; known < len(members); {
		known = len(members)
		for _, p := range table {
			related := t.groups[p.group] || t.groups[p.session] || found[p.parent]
			if p.pid == self || found[p.pid] || !related && !t.hasMark(p) {
				continue
			}
			found[p.pid] = true
			members = append(members, p)
			// To kill(2), group 0 is our own and group 1 is every process.
			if p.group > 1 && p.group != ownGroup {
				t.groups[p.group] = true
			}
		}
	}
	return members
}

func (t *tree) hasMark(p process) bool {
	return t.mark != "" && slices.Contains(p.environ, t.mark)
}

func signalGroup(group int, sig syscall.Signal) {
	_ = syscall.Kill(-group, sig) // The group is often empty by now.
}

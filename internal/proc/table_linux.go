package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/singleflight"
)

// One HALT may stop a hundred children at once; they share a reading of /proc.
var tableReads singleflight.Group

type tableRead struct {
	began time.Time
	table []process
}

// processes lists the living processes. The caller must not change the list.
func processes() ([]process, error) {
	for asked := time.Now(); ; {
		shared, err, _ := tableReads.Do("", func() (any, error) {
			began := time.Now()
			table, err := readTable()
			return tableRead{began, table}, err
		})
		// A read that was already under way may lack a process that the caller knows of.
		if r := shared.(tableRead); !r.began.Before(asked) {
			return r.table, err
		}
	}
}

func readTable() ([]process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var table []process
	for _, p := range all {
		if row, ok := readRow(p); ok {
			table = append(table, row)
		}
	}
	return table, nil
}

// lookUp returns one process, if it is living.
func lookUp(pid int) (process, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return process{}, false
	}
	return readRow(p)
}

func readRow(p procfs.Proc) (_ process, living bool) {
	stat, err := p.Stat()
	if err != nil || stat.State == "Z" && stat.NumThreads <= 1 {
		return process{}, false
	}
	row := process{pid: p.PID, parent: stat.PPID, group: stat.PGRP, session: stat.Session}
	if isOwnProcess(p.PID) {
		row.environ, _ = p.Environ() // If it is unreadable, the process is matched by ancestry alone.
	}
	return row, true
}

func isOwnProcess(pid int) bool {
	var stat syscall.Stat_t
	return syscall.Stat("/proc/"+strconv.Itoa(pid), &stat) == nil && int(stat.Uid) == os.Geteuid()
}

// AnyWorksIn reports whether the current folder of one of this user's processes is dir or lies in it. dir must have no link.
func AnyWorksIn(dir string) (bool, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return false, fmt.Errorf("list processes: %w", err)
	}
	return slices.ContainsFunc(all, func(p procfs.Proc) bool {
		cwd, _ := p.Cwd() // It may have ended, or be another user's.
		return strings.HasPrefix(cwd+"/", dir+"/")
	}), nil
}

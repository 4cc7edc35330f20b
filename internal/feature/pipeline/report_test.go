package pipeline

import "testing"

func TestResultFilesAsScriptsAndAgentsWriteThem(t *testing.T) {
	const ignored = -1
	for text, want := range map[string]int{
		``:                                      0,
		`{"pull_request": null}`:                0,
		`{"pull_request": "", "summary": "No"}`: 0,
		`{"pull_request": 13000000}`:            13000000,
		"\ufeff{\"pull_request\": \"#13\"}\r\n": 13,
		`{"pull_request": "https://github.com/O/R/pull/13\n"}`:   13,
		`{"pull_request": "https://github.com/o/other/pull/13"}`: ignored,
		`{"pull_request": "javascript:alert(1)"}`:                ignored,
		`{"pull_request": -1}`:                                   ignored,
		`{"pull_request": 1.5}`:                                  ignored,
		`{"pull_request": {"number": 13}}`:                       ignored,
		`{"pull_request": 13} {"pull_request": 14}`:              ignored,
		`{"pull_request": 1`:                                     ignored,
		`{"pr": 13}`:                                             ignored,
	} {
		rep := parseReport([]byte(text), "o/r")
		if rep.err != nil {
			rep.pull = ignored
		}
		if rep.pull != want {
			t.Errorf("%q: got %+v, want %d", text, rep, want)
		}
	}
}

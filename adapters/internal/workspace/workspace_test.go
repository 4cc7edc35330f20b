package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"postern/adapters"
)

func folder(t *testing.T) *Folder {
	t.Helper()
	t.Setenv("TMPDIR", t.TempDir())
	f, err := New("bob")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Remove)
	return f
}

func TestAttachmentsAreSavedPrivatelyUnderSafeNames(t *testing.T) {
	f := folder(t)
	names := [][2]string{
		{"report.pdf", "1-report.pdf"},
		{"report.pdf", "2-report.pdf"},
		{"../../.env", "3-.._.._.env"},
		{"$(x) 'y'\n\x00Ünï.png", "4-_x_y_Ünï.png"},
		{"", "5-"},
		{strings.Repeat("𠀀", 300) + ".zip", "6-" + strings.Repeat("𠀀", maxName-4) + ".zip"},
	}
	turn := adapters.Turn{New: []adapters.Line{{Author: "Ada", Text: "see"}}}
	for _, name := range names {
		turn.New[0].Files = append(turn.New[0].Files, adapters.File{Name: name[0], Data: []byte(name[1])})
	}
	prompt, err := f.Prompt(turn)
	if err != nil || turn.New[0].Text != "see" {
		t.Fatalf("got %v, and the turn now says %q", err, turn.New[0].Text)
	}
	for _, name := range names {
		path := filepath.Join(f.Path, inbox, name[1])
		if data, err := os.ReadFile(path); string(data) != name[1] || !strings.Contains(prompt, path+")") {
			t.Errorf("%q: got %q, %v in the prompt %q", name[0], data, err, prompt)
		}
	}
	if info, err := os.Stat(f.Path); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v; want a private folder", info, err)
	}
}

func TestATextOnlyTurnIsNotToldOfTheOutbox(t *testing.T) {
	for _, textOnly := range []bool{false, true} {
		prompt, err := folder(t).Prompt(adapters.Turn{New: []adapters.Line{{Author: "Ada", Text: "judge"}}, TextOnly: textOnly})
		if err != nil || !strings.Contains(prompt, "judge") || strings.Contains(prompt, "To attach files") == textOnly {
			t.Errorf("TextOnly is %v: got %q, %v", textOnly, prompt, err)
		}
	}
}

func TestOutboxGivesRegularFilesWithinTheLimits(t *testing.T) {
	const mib = "head -c $((1024*1024*"
	for _, tt := range []struct{ name, script, files, notes string }{
		{"nothing", ":", "", ""},
		{"removed", "rmdir ../outbox", "", ""},
		{"in order", "echo >b; : >a", "a b", ""},
		{"link out", "echo >a; ln -s ../../private b", "a", `"b" was not attached: it is not a regular file.`},
		{"link within", "echo >a; ln -s a b", "a", "not a regular file"},
		{"FIFO", "mkfifo a", "", "not a regular file"},
		{"folder", "mkdir a; echo >a/b", "", "not a regular file"},
		{"outbox is a link", "cd ..; rmdir outbox; ln -s .. outbox", "", "cannot be read (not a directory)"},
		{"outbox is a FIFO", "cd ..; rmdir outbox; mkfifo outbox", "", "cannot be read"},
		{"at the limit", mib + "10)) /dev/zero >a", "a", ""},
		{"too large together", mib + "6)) /dev/zero | tee a >b; echo >c", "a c", `"b" was not attached: a reply takes at most 10 MiB`},
		{"too many", "touch $(seq 10 39)", "10 11 12 13 14 15 16 17 18 19", "at most 10 files. At least 15 more"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := folder(t)
			cmd := exec.Command("sh", "-ec", "echo >../../private; "+tt.script)
			cmd.Dir = filepath.Join(f.Path, outbox)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			files, notes := f.Collect()
			var names []string
			for _, file := range files {
				names = append(names, file.Name)
			}
			told := strings.Join(notes, " ")
			if strings.Join(names, " ") != tt.files || !strings.Contains(told, tt.notes) || (told == "") != (tt.notes == "") {
				t.Errorf("got %q and %q", names, notes)
			}
			err := errors.Join(f.EmptyInbox(), f.EmptyOutbox())
			if files, notes := f.Collect(); err != nil || len(files)+len(notes) > 0 {
				t.Errorf("after Clear: %v, %d files, %q", err, len(files), notes)
			}
		})
	}
}

func TestSweepTakesOnlyWhatNobodyHoldsOfOneProfile(t *testing.T) {
	held := folder(t)
	abandoned := func(dir string) *Folder {
		f, err := New(dir)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(f.Remove)
		_ = f.lock.Close() // As the death of its process would.
		return f
	}
	abandoned("bob")
	want := []string{held.Path, abandoned("stella").Path}
	slices.Sort(want)

	err := Sweep("bob")
	if remain, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")); err != nil || !slices.Equal(remain, want) {
		t.Errorf("got %v; kept %q, want %q", err, remain, want)
	}
}

func TestMissingTemporaryDirectoryIsNamed(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "gone"))
	if _, err := New("bob"); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}

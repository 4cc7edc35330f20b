package atomicfile_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/atomicfile"
	"postern/internal/harness/assert"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(data)
}

func TestANewFileAndItsFolderArePrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs", "news.md")
	assert.NoError(t, atomicfile.Write(path, []byte("new")))
	assert.Equal(t, "the text", read(t, path), "new")
	for name, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		assert.NoError(t, err)
		assert.Equal(t, name, info.Mode().Perm(), want)
	}
}

func TestTheOldFileIsNeverWrittenTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "news.md")
	assert.NoError(t, atomicfile.Write(path, []byte("old")))
	old, err := os.Open(path)
	assert.NoError(t, err)
	defer old.Close()
	assert.NoError(t, atomicfile.Write(path, []byte("new")))
	text, err := io.ReadAll(old)
	assert.NoError(t, err)
	assert.Equal(t, "the two files", string(text)+" "+read(t, path), "old new")
}

func TestALinkStaysALink(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	assert.NoError(t, atomicfile.Write(target, []byte("old")))
	assert.NoError(t, os.Symlink(target, link))
	assert.NoError(t, atomicfile.Write(link, []byte("new")))
	assert.Equal(t, "the target", read(t, target), "new")
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	taken := filepath.Join(dir, "taken")
	assert.NoError(t, os.Mkdir(taken, 0o700))
	if atomicfile.Write(taken, []byte("new")) == nil {
		t.Error("a file has replaced a folder")
	}
	entries, err := os.ReadDir(dir)
	assert.NoError(t, err)
	assert.Equal(t, "the entries", len(entries), 1)
}

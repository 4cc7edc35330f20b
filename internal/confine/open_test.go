package confine

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"postern/profiles"
)

func TestOpenOwnOpensOnlyWhatIsTheProfilesToShow(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, "profiles/bob")
	for _, name := range []string{
		"out/chart.png", "keys.txt", "theirs.txt", ".env.bak", "#.env#", "prod.env", "app/.env", ".ssh/id", "../../postern.db", "../bobby/notes.txt",
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(name), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := errors.Join(
		os.Symlink("keys.txt", in(".env")), os.Symlink("../bob/theirs.txt", in("../bobby/.env")), os.Symlink("out/chart.png", in("latest.png")),
		os.Symlink("../../postern.db", in("db.png")), os.Symlink("..", in("up")), os.Symlink("app/.env", in("env.png")),
		os.Link(in("keys.txt"), in("hard.txt")), syscall.Mkfifo(in("pipe"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	p := &profiles.Profile{Dir: dir}
	for _, path := range []string{"out/chart.png", in("out/chart.png"), "latest.png", "up/bob/out/chart.png"} {
		file, err := OpenOwn(p, "", path)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if data, _ := io.ReadAll(file); string(data) != "out/chart.png" {
			t.Errorf("%s holds %q", path, data)
		}
		file.Close()
	}
	for _, path := range []string{
		".env", "keys.txt", "hard.txt", "theirs.txt", ".env.bak", "#.env#", "prod.env", "app/.env", "env.png", ".ssh/id",
		"db.png", "../bobby/notes.txt", "up/bobby/notes.txt", in("../../postern.db"), "out", ".", "pipe", "missing.png",
	} {
		if file, err := OpenOwn(p, "", path); err == nil {
			t.Errorf("%s was opened", path)
			file.Close()
		}
	}
}

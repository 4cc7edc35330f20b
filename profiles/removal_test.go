package profiles

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
)

func TestAFolderThatIsAwayForAnInstantIsNotRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home, environ := t.TempDir(), []string{"AGENT_ADAPTER=exec", "AGENT_COMMAND=true"}
		there, away := filepath.Join(home, "profiles", "bob"), filepath.Join(home, "bob")
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		check(os.MkdirAll(there, 0o700))
		check(os.WriteFile(filepath.Join(there, ".env"), nil, 0o600))
		current, err := Load(home, environ, nil)
		check(err)

		check(os.Rename(there, away))
		if removed := current.Removed(reload(t.Context(), home, environ, current)); len(removed) != 1 {
			t.Errorf("removed: %q, want bob", removed)
		}
		next := make(chan *Set)
		go func() { next <- reload(t.Context(), home, environ, current) }()
		synctest.Wait()
		check(os.Rename(away, there))
		if removed := current.Removed(<-next); len(removed) != 0 {
			t.Errorf("removed: %q, want none", removed)
		}
	})
}

package doctor

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/setting"
)

func (in Input) checkFiles() (found Findings) {
	set := in.Settings
	for _, problem := range set.Problems {
		found.fail("%v", problem.Err)
	}
	for _, warning := range set.Warnings {
		found.fail("%s", warning)
	}
	if len(set.Profiles)+len(set.Problems) == 0 {
		found.fail("there is no profile to wake; add one with `postern profile add`")
	}
	if len(found) == 0 {
		found.ok("%s loaded, and no key looks misspelt", plural(len(set.Routes()), "profile"))
	}
	return append(found, in.checkModes()...)
}

func (in Input) checkModes() (found Findings) {
	home := os.DirFS(in.Home)
	files, _ := fs.Glob(home, "profiles/[^.]*/.env") // Fails only for a bad pattern.
	for _, name := range append([]string{".env"}, files...) {
		info, err := fs.Stat(home, name)
		if err != nil {
			continue // There is none, or it is a problem of loading.
		}
		switch mode, path := info.Mode(), filepath.Join(in.Home, name); {
		case mode&0o002 != 0:
			found.fail("every user may change %s, and so run commands as Postern; run chmod 600 %q", name, path)
		case !in.mayHoldSecrets(name):
		case mode&0o004 != 0:
			found.fail("every user may read the secrets in %s; run chmod 600 %q", name, path)
		case mode&0o040 != 0:
			found.warn("a group may read the secrets in %s; unless that is meant, run chmod 600 %q", name, path)
		}
	}
	if len(found) == 0 {
		found.ok("no other user may read a secret")
	}
	return found
}

// mayHoldSecrets is true of a file that does not load, too.
func (in Input) mayHoldSecrets(file string) bool {
	scope := in.Settings.Settings
	if folder := filepath.Base(filepath.Dir(file)); folder != "." {
		profile := in.Settings.Get(strings.ToLower(folder))
		if profile == nil {
			return true
		}
		scope = profile.Settings
	}
	return slices.ContainsFunc(scope.All(), func(v setting.Value) bool { return v.File == file && v.Secret && v.Text != "" })
}

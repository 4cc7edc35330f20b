// Package setup writes to the home folder: a new home, a token, a profile from
// a recipe. All that it writes is for the owner only.
package setup

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"postern/examples"
)

const (
	envFile     = ".env"
	profilesDir = "profiles"
)

const rootEnv = `# Postern's settings, and the defaults for every profile. Edits apply at once.
# .env.example, beside this file, explains every key.

# From the Bot page of your application at https://discord.com/developers/applications.
# Turn on Message Content Intent on the same page.
DISCORD_BOT_TOKEN=

# Agents wake each other with a mention. With none they cannot hear each other.
DISCORD_ALLOW_BOTS=mentions

# One of the agents in a long exchange is asked whether it still makes progress.
LOOP_REFEREE=auto

# Agents can read channels, post, delegate, ask you and set reminders.
AGENT_TOOLS=all

# Where bubblewrap works, an agent's programs see of this home only its own profile.
AGENT_CONFINE=auto

# Agents' programs that may run at once. Each can take 300 MB or more; other turns wait.
POSTERN_MAX_RUNNING=4

# Ids of the people who may talk to the agents, besides the application's owner.
#DISCORD_ALLOWED_USERS=
`

var exampleHome, _ = fs.Sub(examples.Home, "home") // Fails only for a bad name.

// Init writes a home with the example profiles, and returns the files that it
// wrote. It changes no file that exists, and adds no examples to a home that
// has profiles.
func Init(home string) (written []string, err error) {
	return writeHome(home, len(Folders(home)) == 0)
}

func writeHome(home string, withExamples bool) (written []string, err error) {
	err = fs.WalkDir(exampleHome, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !withExamples && strings.HasPrefix(name, profilesDir+"/") {
			return err
		}
		file := File{Text: rootEnv, Executable: path.Ext(name) == ".sh"}
		if name != envFile {
			data, _ := fs.ReadFile(exampleHome, name) // It is built in.
			file.Text = string(data)
		}
		if err = file.create(filepath.Join(home, name)); err == nil {
			written = append(written, name)
		} else if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
	return written, err
}

// Folders returns the names in the home's folder of profiles.
func Folders(home string) []string {
	names, _ := fs.Glob(os.DirFS(filepath.Join(home, profilesDir)), "[^.]*") // Fails only for a bad pattern.
	return names
}

// IsExample reports whether a profile's folder is as Init wrote it.
func IsExample(home, name string) bool {
	dir, own := path.Join(profilesDir, name), os.DirFS(home)
	return containsTree(own, exampleHome, dir) && containsTree(exampleHome, own, dir)
}

// containsTree reports whether whole has every file that part has under dir, with the same text.
func containsTree(whole, part fs.FS, dir string) bool {
	return fs.WalkDir(part, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		want, err := fs.ReadFile(whole, name)
		if err != nil {
			return err
		}
		if got, err := fs.ReadFile(part, name); err != nil || !bytes.Equal(got, want) {
			return fs.ErrInvalid
		}
		return nil
	}) == nil
}

// A File is the content of a file to write.
type File struct {
	Text       string
	Executable bool
}

func (f File) create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if f.Executable {
		mode = 0o700
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.Text)
	return errors.Join(err, out.Close())
}

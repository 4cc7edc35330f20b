package botport

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/atomicfile"
	"postern/internal/control"
	"postern/internal/rpc"
	"postern/profiles"
)

// AskAddress returns the URL that the port is served under.
const AskAddress rpc.Method[struct{}, string] = "wire.address"

// ServeAddress answers AskAddress on server. The address is "" if nothing listens.
func ServeAddress(server rpc.Server, address string) {
	AskAddress.Serve(server, func(context.Context, struct{}) (string, error) {
		if address == "" {
			return "", errors.New("the bot has nothing to connect to; start `postern run` or `postern sandbox` first")
		}
		return address, nil
	})
}

// FindProfile returns the profile of a name, which must be that of an existing bot.
func FindProfile(set *profiles.Set, name string) (*profiles.Profile, error) {
	p, err := control.FindProfile(set, name)
	if err == nil && p.Adapter != Adapter {
		return nil, fmt.Errorf("%s has the %s adapter; set AGENT_ADAPTER=discord and an AGENT_TOKEN in %s", p.ID, p.Adapter, filepath.Join(p.Dir, ".env"))
	}
	return p, err
}

//go:embed shims
var shims embed.FS

// Environ returns the environment in which an unedited discord.js or discord.py
// bot connects to the port at address. Neither library takes an address from
// there, so each loads a shim, which Environ writes under home.
func Environ(p *profiles.Profile, home, address string) ([]string, error) {
	dir, err := writeShims(home)
	if err != nil {
		return nil, fmt.Errorf("write the shims that point a bot at Postern: %w", err)
	}
	environ := slices.Clone(p.Environ)
	// put sets a variable, with any value that it has after a separator.
	put := func(name, value, separator string) {
		if i := slices.IndexFunc(environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }); i >= 0 {
			if old := environ[i][len(name)+1:]; separator != "" && old != "" {
				value += separator + old
			}
			environ = slices.Delete(environ, i, i+1)
		}
		environ = append(environ, name+"="+value)
	}
	token := keyToken.Get(p.Settings).Reveal()
	put("DISCORD_TOKEN", token, "")
	put("DISCORD_BOT_TOKEN", token, "")
	put("POSTERN_URL", address, "")
	put("NODE_OPTIONS", "--import="+(&url.URL{Scheme: "file", Path: filepath.Join(dir, "discordjs.mjs")}).String(), " ")
	put("PYTHONPATH", dir, string(os.PathListSeparator))
	return environ, nil
}

// writeShims replaces each file in one step, since bots start side by side.
func writeShims(home string) (dir string, _ error) {
	names, _ := fs.Glob(shims, "shims/*") // What is embedded can be read.
	for _, name := range names {
		data, _ := shims.ReadFile(name)
		if err := atomicfile.Write(filepath.Join(home, name), data); err != nil {
			return "", err
		}
	}
	return filepath.Join(home, "shims"), nil
}

package jobs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"postern/internal/confine"
	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/terminal"
	"postern/profiles"
)

const (
	scriptsDir = "scripts"
	// maxOutput bounds what a script adds to a prompt. One that writes more is stopped.
	maxOutput = 256 << 10
)

// findScript returns the command for a script, which must lie in the profile's
// or the home's scripts folder once every link is followed.
func findScript(home string, p *profiles.Profile, name string) (proc.Command, error) {
	folders := []string{filepath.Join(p.Dir, scriptsDir), filepath.Join(home, scriptsDir)}
	problem := "there is no such file; put it"
	for _, candidate := range scriptPaths(home, p, name) {
		path, err := filepath.EvalSymlinks(candidate)
		if err != nil {
			continue
		}
		if within(folders[0], path) || within(folders[1], path) {
			c := proc.Command{Args: []string{path}, Dir: p.Dir, Environ: p.Environ, MaxOutput: maxOutput, Confine: confine.For(p)}
			return c, c.Check()
		}
		problem = "it lies at " + path + "; put the file itself"
		break // A later file of that name is not the script that was meant.
	}
	return proc.Command{}, fmt.Errorf("script is %.200q, but %s in %s or %s", name, problem, folders[0], folders[1])
}

// scriptPaths returns where a script is looked for, in order.
func scriptPaths(home string, p *profiles.Profile, name string) []string {
	if filepath.IsAbs(name) {
		return []string{name}
	}
	return []string{filepath.Join(p.Dir, scriptsDir, name), filepath.Join(home, scriptsDir, name), filepath.Join(p.Dir, name), filepath.Join(home, name)}
}

func within(folder, path string) bool {
	folder, err := filepath.EvalSymlinks(folder)
	return err == nil && strings.HasPrefix(path, folder+string(filepath.Separator))
}

// runScript returns what the script printed, also if it failed. Neither that
// nor the error holds a secret. key is the entry with its POSTERN_AGENT_KEY.
func (s *Scheduler) runScript(ctx context.Context, p *profiles.Profile, name, key string, environ ...string) (string, error) {
	c, err := findScript(s.Home, p, name)
	if err != nil {
		return "", err
	}
	c.Environ = slices.Concat(c.Environ, environ)
	if p.Metered {
		granted, err := s.Meter.Grant(ctx, secret.Value(strings.TrimPrefix(key, secret.AgentKeyVariable+"=")), p)
		if err != nil {
			return "", err
		}
		c.Environ = slices.Concat(c.Environ, granted)
	}
	var printed bytes.Buffer
	c.Mark, c.Watch = key, func(b []byte) { printed.Write(b) }
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("it ran for longer than AGENT_TIMEOUT, %s", p.Timeout))
	defer cancel()
	_, err = proc.Run(ctx, c)

	if exit, ok := errors.AsType[*proc.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", exit, terminal.Quote(exit.Stderr, p.Environ))
	} else if errors.Is(err, proc.ErrOutputLimit) {
		err = fmt.Errorf("it printed more than %d KiB", maxOutput>>10)
	}
	return strings.TrimSpace(s.Settings().Redactor().Redact(terminal.Plain(printed.Bytes()))), err
}

// whySkip returns why a run is skipped, or "" if it is not. printed is the output of a script that succeeded.
func (j *job) whySkip(printed string) string {
	var gate struct{ WakeAgent *bool }
	switch {
	case printed == "" && (j.skipIfEmpty || j.scriptOnly()):
		return "the script printed nothing"
	case json.Unmarshal([]byte(lastLine(printed)), &gate) == nil && gate.WakeAgent != nil && !*gate.WakeAgent:
		return `the script ended with {"wakeAgent": false}`
	}
	return ""
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }

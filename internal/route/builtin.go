package route

import (
	"context"

	"postern/adapters"
	"postern/adapters/acp"
	"postern/adapters/exec"
	"postern/adapters/openai"
	"postern/adapters/script"
	"postern/internal/confine"
	"postern/internal/route/driver"
	"postern/internal/secret"
	"postern/internal/workdir"
	"postern/profiles"
)

// These drivers validate only their working folders. Their other keys are fields of
// profiles.Profile, which profiles.Load checks even in a program that has no routes.
var (
	openaiDriver = driver.Driver{
		Name:   "openai",
		Remote: true,
		Config: func(p *profiles.Profile) any { return openaiConfig(p) },
		Open:   func(p *profiles.Profile, _ driver.Sessions) adapters.Agent { return openai.New(openaiConfig(p)) },
	}
	execDriver = driver.Driver{
		Name:     "exec",
		Validate: workdir.Validate,
		Config:   func(p *profiles.Profile) any { return execConfig(p) },
		Open:     func(p *profiles.Profile, _ driver.Sessions) adapters.Agent { return exec.New(execConfig(p)) },
	}
	acpDriver = driver.Driver{
		Name:        "acp",
		Interactive: true,
		SetsMode:    true,
		Validate:    workdir.Validate,
		Config:      func(p *profiles.Profile) any { return acpConfig(p, nil) },
		Open:        func(p *profiles.Profile, s driver.Sessions) adapters.Agent { return acp.New(acpConfig(p, s)) },
	}
	scriptDriver = driver.Driver{
		Name:   "script",
		Note:   "canned lines",
		Config: func(p *profiles.Profile) any { return p.Script },
		Open:   openScript,
		// A sound script need not have a line for the test prompt.
		Check: func(ctx context.Context, p *profiles.Profile) (string, error) {
			return "its canned lines load", openScript(p, nil).(adapters.Checker).Check(ctx)
		},
	}
)

func openaiConfig(p *profiles.Profile) openai.Config {
	headers := map[string]secret.Value{}
	for _, h := range p.Headers {
		headers[h.Name] = h.Value
	}
	return openai.Config{URL: p.URL, Model: p.Model, APIKey: p.APIKey, Headers: headers, SessionHeader: p.SessionHeader}
}

func execConfig(p *profiles.Profile) exec.Config {
	return exec.Config{Command: p.Command, Dir: p.Dir, Environ: p.Environ, Confine: confine.For(p)}
}

func acpConfig(p *profiles.Profile, s driver.Sessions) acp.Config {
	return acp.Config{Command: p.Command, Dir: p.Dir, Environ: p.Environ, Confine: confine.For(p), Idle: p.IdleTimeout, Sessions: s}
}

func openScript(p *profiles.Profile, _ driver.Sessions) adapters.Agent {
	return script.New(script.Config{File: p.Script})
}

package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"postern/internal/app"
	"postern/internal/feature/setup"
)

type profileCmd struct {
	Add profileAddCmd `cmd:"" help:"Write a profile for a known kind of agent."`
}

type profileAddCmd struct {
	Name        string `arg:"" help:"What people type after @, and the folder's name."`
	Like        string `required:"" enum:"${kinds}" help:"The kind of agent: ${enum}." placeholder:"KIND"`
	URL         string `help:"For ollama and openai: the server's address, ending in /v1."`
	Model       string `help:"For ollama and openai: the model."`
	Description string `help:"What the other agents are told about this one." placeholder:"TEXT"`
}

func (c profileAddCmd) Run(o app.Options) error {
	home, err := setup.Open(o.Home, o.Environ)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(c.Name, "@")
	note := ""
	if setup.IsExample(o.Home, strings.ToLower(name)) {
		note = ", in place of the example"
	}
	next, err := home.Add(setup.Spec{Name: name, Like: c.Like, URL: c.URL, Model: c.Model, Description: c.Description})
	if err != nil {
		return err
	}
	fmt.Printf("Wrote %s%s.\n%s\nThen try it with `postern doctor`. A running Postern needs no restart.\n", filepath.Join(o.Home, "profiles", name, ".env"), note, next)
	return nil
}

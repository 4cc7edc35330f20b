package app

import (
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"postern/internal/harness/manual"
	"postern/internal/setting"
)

// The keys have a table for each prefix, such as AGENT.
func TestTheManualListsTheKeysAsDeclared(t *testing.T) {
	keys := slices.SortedFunc(slices.Values(setting.Keys.Specs()), func(a, b setting.Spec) int { return strings.Compare(a.Name, b.Name) })
	var declared []string
	rows := map[string][][]string{}
	for _, key := range keys {
		declared = append(declared, key.Name)
		prefix, _, _ := strings.Cut(key.Name, "_")
		if key.RootOnly != (prefix == "POSTERN") {
			t.Errorf("%s: docs/configuration.md says that the POSTERN keys, and no others, are for the root file only", key.Name)
		}
		meaning := key.Help
		if key.NeverInherited {
			meaning += ". Never inherited"
		}
		rows[prefix] = append(rows[prefix], []string{manual.Code(key.Name), manual.Code(key.Default), meaning})
	}
	for prefix := range rows {
		manual.Table{Name: prefix, Header: []string{"Key", "Default", "Meaning"}, Rows: rows[prefix]}.Check(t, "../../docs/configuration.md")
	}
	wantAmong(t, declared, matches(`\b([A-Z_]+)=`, read(t, "examples/home/.env.example", "")), "is missing from .env.example")
}

// exampleInstance assembles Postern on the example home, and does not run it.
func exampleInstance(t *testing.T) *instance {
	t.Helper()
	o := Options{Home: "../../examples/home", Log: slog.New(slog.DiscardHandler)}
	set, err := o.load()
	if err != nil {
		t.Fatal(err)
	}
	in, err := assemble(t.Context(), o, set, realMode(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.close() })
	return in
}

func TestTheManualListsTheMetricsAsDeclared(t *testing.T) {
	registry := exampleInstance(t).registry
	descriptions := make(chan *prometheus.Desc)
	go func() { registry.Describe(descriptions); close(descriptions) }()

	// A description shows its fields only as text.
	fields := regexp.MustCompile(`fqName: "(postern_\w+)", help: (".*?"), unit: .*?(constLabels: .*)`)
	rows := map[string][]string{}
	for d := range descriptions {
		if m := fields.FindStringSubmatch(d.String()); m != nil {
			help, _ := strconv.Unquote(m[2])
			rows[m[1]] = []string{manual.Code(m[1]), manual.Code(matches(`[{,](\w+)`, m[3])...), strings.TrimSuffix(help, ".")}
		}
	}
	table := manual.Table{Name: "metrics", Header: []string{"Metric", "Labels", "Meaning"}}
	exported := slices.Sorted(maps.Keys(rows))
	for _, name := range exported {
		table.Rows = append(table.Rows, rows[name])
	}
	table.Check(t, "../../docs/commands.md")
	wantAmong(t, matches(`\b(postern_[a-z_]+)`, read(t, "deploy/prometheus/alerts.yml", "")), exported, "is in an alert, but is no metric")
}

func TestTheManualListsTheDiscordCommandsAsDeclared(t *testing.T) {
	table := manual.Table{Name: "discord", Header: []string{"Command", "Purpose"}}
	for _, c := range exampleInstance(t).gateway.Commands() {
		if c.OnMessage {
			continue
		}
		words := []string{"/" + c.Name}
		for _, option := range c.Options {
			if option.Required {
				words = append(words, option.Name)
			} else {
				words = append(words, "["+option.Name+"]")
			}
		}
		table.Rows = append(table.Rows, []string{manual.Code(strings.Join(words, " ")), c.Description})
	}
	slices.SortFunc(table.Rows, slices.Compare)
	table.Check(t, "../../docs/commands.md")
}

package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"postern/internal/app"
	"postern/profiles"
)

type envCmd struct {
	output
	Profile string `arg:"" help:"The profile's folder name." predictor:"profile"`
	Reveal  bool   `help:"Show secrets instead of masking them."`
}

func (c envCmd) Run(o app.Options) error {
	values, err := profiles.Inspect(o.Home, o.Environ, c.Profile, c.Reveal)
	if err := c.print(settingsTable(values), err); err != nil || c.JSON {
		return err
	}
	// A misspelt key is the usual reason why a value is not the one expected.
	set, err := profiles.Load(o.Home, o.Environ, nil)
	if err != nil {
		return err
	}
	for _, warning := range set.Warnings {
		fmt.Fprintln(os.Stderr, "postern: warning:", warning)
	}
	return nil
}

type settingsTable map[string]profiles.Setting

func (s settingsTable) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KEY\tSOURCE\tVALUE")
	for _, key := range slices.Sorted(maps.Keys(s)) {
		value := s[key].Value
		if strings.ContainsFunc(value, unicode.IsControl) {
			value = strconv.Quote(value)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", key, s[key].Source, value)
	}
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

type backupCmd struct {
	File string `arg:"" help:"The new file." predictor:"file"`
	All  bool   `help:"Write the whole home, with its secrets, as a .tar.gz."`
}

func (c backupCmd) Run(ctx context.Context, o app.Options) error {
	file := absolute(c.File)
	if c.All {
		return backUpHome(ctx, o, file)
	}
	if err := app.Backup(ctx, o, file); err != nil {
		return err
	}
	fmt.Println("Copied the database to", file)
	return nil
}

func backUpHome(ctx context.Context, o app.Options, file string) error {
	outside, err := app.BackupHome(ctx, o, file)
	if err != nil {
		return err
	}
	fmt.Printf("Copied the home to %s. It holds your tokens and keys, so keep it private.\n", file)
	if len(outside) > 0 {
		fmt.Println("These links were copied without what they lead to:")
	}
	for _, name := range outside {
		fmt.Printf("  %q\n", name)
	}
	return nil
}

type versionCmd struct{ output }

func (c versionCmd) Run() error { return c.print(versionInfo{version, runtime.Version()}, nil) }

type versionInfo struct {
	Version string `json:"version"`
	Go      string `json:"go"`
}

func (b versionInfo) String() string { return fmt.Sprintf("postern %s (%s)\n", b.Version, b.Go) }

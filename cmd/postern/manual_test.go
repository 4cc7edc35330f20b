package main

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"postern/internal/harness/manual"
)

func TestTheManualListsTheCommandsAsDeclared(t *testing.T) {
	table := manual.Table{Name: "commands", Header: []string{"`postern …`", "Purpose"}}
	for _, command := range newParser(t.Context(), &cli{}).Model.Leaves(true) {
		table.Rows = append(table.Rows, []string{manual.Code(synopsis(command)), strings.TrimSuffix(command.Help, ".")})
	}
	table.Check(t, "../../docs/commands.md")
}

// synopsis is a command's name, its arguments, and all its flags but the common ones.
func synopsis(command *kong.Node) string {
	words := []string{regexp.MustCompile(` \(.*?\)`).ReplaceAllString(command.Path(), "")} // Without aliases.
	add := func(word string, required bool) {
		if !required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	for _, argument := range command.Positional {
		if strings.HasPrefix(argument.Help, "After --") {
			words = append(words, "--")
		}
		add(strings.ToUpper(argument.Name), argument.Required)
	}
	for _, flag := range command.Flags {
		word := "--" + flag.Name
		if !flag.IsBool() {
			word += "=" + cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name))
		}
		add(word, flag.Required)
	}
	return strings.Join(words, " ")
}

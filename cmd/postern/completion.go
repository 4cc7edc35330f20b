package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"postern/internal/feature/setup"
)

// completionScripts have a shell run Postern with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -C postern postern",
	"zsh":  "autoload -Uz bashcompinit && bashcompinit\ncomplete -C postern postern",
	"fish": "complete -c postern -f -a '(env COMP_LINE=(commandline -cp) postern)'",
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c completionCmd) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}

// completeIfAsked prints the words that may come next and exits, if a shell asks for them.
func completeIfAsked(parser *kong.Kong) {
	kongplete.Complete(parser, kongplete.WithPredictors(map[string]complete.Predictor{
		"file":    complete.PredictFiles("*"),
		"folder":  complete.PredictDirs("*"),
		"profile": complete.PredictFunc(profileNames),
	}))
}

var homeFlag = regexp.MustCompile(`\s--home[=\s]\s*(\S+)`)

func profileNames(complete.Args) []string {
	home := cmp.Or(os.Getenv("POSTERN_HOME"), "~/.postern")
	if m := homeFlag.FindStringSubmatch(os.Getenv("COMP_LINE")); m != nil {
		home = m[1]
	}
	return setup.Folders(absolute(home))
}

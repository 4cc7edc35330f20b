package terminal

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"postern/internal/proc"
	"postern/internal/secret"
)

// quoteLength is how many characters of a program's output a failure quotes.
const quoteLength = 400

// publicVariable matches the variables whose values may be shown. A name does not
// tell that it holds a secret (DATABASE_URL), so all others are masked.
var publicVariable = regexp.MustCompile(`^(PATH|HOME|USER|TMPDIR|TZ|LANG|LANGUAGE|LC_\w+|POSTERN_HOME|AGENT_(NAME|MODEL))=`)

// Mask hides the values of a program's variables in its output.
func Mask(output string, environ []string) string {
	var secrets []secret.Value
	for _, entry := range environ {
		if !publicVariable.MatchString(entry) {
			_, value, _ := strings.Cut(entry, "=")
			secrets = append(secrets, secret.Value(strings.TrimSpace(value)))
		}
	}
	return secret.Redact(output, secrets)
}

// Quote returns the end of a program's output, masked, in one line.
func Quote(output []byte, environ []string) string {
	quote := []rune(strings.Join(strings.Fields(Mask(Plain(output), environ)), " "))
	if len(quote) > quoteLength {
		return "…" + string(quote[len(quote)-quoteLength:])
	}
	return string(quote)
}

// Failure explains an exit by the program's standard error or, since some
// report errors there, its standard output. It names the program but not its
// arguments, which may hold a key.
func Failure(program string, environ []string, exit *proc.ExitError, stdout []byte) error {
	if output := cmp.Or(Quote(exit.Stderr, environ), Quote(stdout, environ)); output != "" {
		return fmt.Errorf("%s failed (%w): %s", program, exit, output)
	}
	return fmt.Errorf("%s failed (%w) and wrote nothing to standard error; run it by hand to see why", program, exit)
}

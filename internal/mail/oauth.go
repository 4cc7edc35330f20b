package mail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"postern/internal/proc"
	"postern/internal/secret"
	"postern/internal/setting"
	"postern/internal/terminal"
)

const (
	tokenTimeout = 30 * time.Second
	maxToken     = 64 << 10
)

var keyOAuthCommand = setting.Declare(setting.Keys, setting.Command(), setting.Spec{
	Name: "EMAIL_OAUTH_COMMAND", BoundTo: setting.MailAccountKeys,
	Help: "A program that prints an OAuth token, used in place of a password",
})

var (
	tokenShape = regexp.MustCompile(`^[\w.~+/!*$-]+=*$`)
	// commandVariable matches what a tool needs to find its files, its keyring and the network.
	commandVariable = regexp.MustCompile(`(?i)^(PATH|HOME|LANG|GNUPGHOME|DBUS_SESSION_BUS_ADDRESS|SSL_CERT_\w+|XDG_\w+|EMAIL_\w+|\w+_PROXY)$`)
	// passwordsRetired matches the codes with which Microsoft refuses every password, and Google all but an app's.
	passwordsRetired = regexp.MustCompile(`\b5\.7\.(30|139|9)\b`)
)

// fetchToken runs EMAIL_OAUTH_COMMAND in HOME. It does so for each login, since the command knows when a token expires.
func fetchToken(ctx context.Context, s *setting.Scope) (secret.Value, error) {
	command := proc.Command{Args: keyOAuthCommand.Get(s), Dir: cmp.Or(s.Lookup("HOME").Text, "/"), MaxOutput: maxToken}
	for _, name := range s.Names() {
		if commandVariable.MatchString(name) {
			command.Environ = append(command.Environ, name+"="+s.Lookup(name).Text)
		}
	}
	limited, cancel := context.WithTimeoutCause(ctx, tokenTimeout, fmt.Errorf("it printed no token within %s; see whether it waits for a login", tokenTimeout))
	defer cancel()
	printed, err := proc.Run(limited, command)
	token := strings.TrimSpace(string(printed))
	if exit, ok := errors.AsType[*proc.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", exit, terminal.Quote(exit.Stderr, command.Environ))
	} else if err == nil && !tokenShape.MatchString(token) { // The output may hold a token, so it is not quoted.
		err = errors.New("it must print the access token alone, with no JSON, label or other line")
	}
	if err != nil && ctx.Err() == nil {
		err = misconfigured{fmt.Errorf("%s in %s failed: %w", keyOAuthCommand.Name, s.Lookup(keyOAuthCommand.Name).Place(), err)}
	}
	return secret.Value(token), err
}

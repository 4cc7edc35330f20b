package botport

import (
	"errors"
	"regexp"

	"postern/internal/secret"
	"postern/internal/setting"
)

const makeToken = "`openssl rand -hex 24` prints a good one"

var keyToken = setting.Declare(setting.Keys, setting.Kind[secret.Value]{Parse: parseToken}, setting.Spec{
	Name: "AGENT_TOKEN", Secret: true, NeverInherited: true,
	Help: "The unique local token that an [existing bot](bots.md#existing-bots) connects with",
})

var (
	tokenShape = regexp.MustCompile(`^[\w+/=~-]{16,}$`)
	// discord.js takes these off the front of a token, even with no space after them.
	scheme = regexp.MustCompile(`(?i)^(bot|bearer)`)
)

// parseToken allows no dot, so that a real token is never taken for a local one.
func parseToken(text string) (secret.Value, error) {
	if !tokenShape.MatchString(text) || scheme.MatchString(text) {
		return "", errors.New(`make up 16 or more letters, digits and dashes that do not start with "bot" or "bearer", ` +
			"and use no token of Discord's; " + makeToken)
	}
	return secret.Value(text), nil
}

func init() {
	setting.Requirements[Adapter] = func(s *setting.Scope, _ string) error {
		if keyToken.Get(s) == "" {
			return errors.New("AGENT_TOKEN is not set; the discord adapter needs one in the profile's own file, and " + makeToken)
		}
		return nil
	}
}

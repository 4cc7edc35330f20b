package setup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"postern/internal/discord"
	"postern/internal/secret"
)

// TokenKey is the key that holds a bot's token.
const TokenKey = "DISCORD_BOT_TOKEN"

// aroundToken is what gets copied along with a token, from a file or a header.
var aroundToken = regexp.MustCompile(`^(?:(?:export\s+)?\w*TOKEN\s*=)?[\s"'“”‘’]*(?:Bot\s+)?|[\s"'“”‘’]+$`)

// PastedToken returns the token in what a person has pasted.
func PastedToken(text string) secret.Value {
	return secret.Value(aroundToken.ReplaceAllString(strings.TrimSpace(text), ""))
}

// Token returns the root's token, which may come from the environment.
func (h *Home) Token() secret.Value { return secret.Value(h.Root.Lookup(TokenKey).Text) }

// TryToken asks Discord whose token this is.
func (h *Home) TryToken(ctx context.Context, token secret.Value, version string) (discord.Identity, error) {
	address := h.Root.Show(h.Root.Lookup("POSTERN_DISCORD_URL"), true)
	inspector := discord.NewInspector(discord.Config{Token: token, URL: address, Version: version})
	defer inspector.Close()
	return inspector.Identity(ctx)
}

// UseToken is like TryToken, and makes the token the root's. A token
// that Discord rejects is not stored. One that could not be tried is stored if
// it replaces no other, since Discord shows a token only once.
func (h *Home) UseToken(ctx context.Context, token secret.Value, version string) (discord.Identity, error) {
	bot, err := h.TryToken(ctx, token, version)
	store := func() error { return h.Apply(Change{Root: map[string]string{TokenKey: token.Reveal()}}) }
	switch {
	case err == nil:
		return bot, store()
	case discord.IsBadToken(err) || h.Token() == token:
		return bot, err
	case h.Token() != "":
		return bot, fmt.Errorf("the old token stays, since the new one could not be checked: %w", err)
	}
	if failure := store(); failure != nil {
		return bot, errors.Join(err, failure)
	}
	return bot, fmt.Errorf("the token is stored, but could not be checked: %w", err)
}

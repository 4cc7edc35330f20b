package profiles

import (
	"regexp"
	"slices"
	"strings"

	"postern/internal/setting"
)

const homeVariable = "POSTERN_HOME"

// childEnviron returns the variables that a profile's child processes get.
func (h *homeReader) childEnviron(s *setting.Scope) []setting.Value {
	shared, holdsToken := keySharedKeys.Get(s), tokenFinder(s)
	values := []setting.Value{{Key: homeVariable, Text: h.dir, Source: setting.FromDefault}}
	for _, name := range s.Names() {
		v, isMail := s.Lookup(name), strings.HasPrefix(name, "EMAIL_")
		if isMail && v.Secret { // Undeclared ones too, such as EMAIL_IMAP_PASSWORD.
			v = s.LookupBound(name, setting.MailAccountKeys)
		}
		wanted := v.Source == setting.FromProfile || isMail || isBasicVariable(name) || slices.Contains(shared, name)
		switch {
		case !wanted || v.Source == setting.FromDefault || name == homeVariable:
		case name == keyToken.Name && v.Source == setting.FromProfile: // The profile's own token is held back without a warning.
		case setting.Keys.IsPrivate(name):
			h.warn(v.Place() + ": " + name + " is for Postern alone, so no child process gets it")
		case holdsToken(v):
			h.warn(v.Place() + ": " + name + " holds a Discord token, so no child process gets it")
		default:
			values = append(values, v)
		}
	}
	return values
}

func isBasicVariable(name string) bool {
	return slices.Contains([]string{"PATH", "HOME", "LANG", "LANGUAGE"}, name) || strings.HasPrefix(name, "LC_")
}

var (
	discordTokenName  = regexp.MustCompile(`(?i)DISCORD.*TOKEN(_|\d|$)`)
	discordTokenShape = regexp.MustCompile(`\b[MNO][\w-]{22,27}\.[\w-]{6,7}\.[\w-]{27,}`)
)

// minTokenLength keeps a placeholder, such as "x", from being found inside PATH.
const minTokenLength = 8

// tokenFinder returns a test for values that give away a Discord token: they
// have the shape of one, or hold what s knows under a token's name.
func tokenFinder(s *setting.Scope) func(setting.Value) bool {
	tokens := slices.DeleteFunc(s.All(), func(v setting.Value) bool {
		return v.Text == "" || !discordTokenName.MatchString(v.Key)
	})
	return func(v setting.Value) bool {
		return discordTokenShape.MatchString(v.Text) || slices.ContainsFunc(tokens, func(token setting.Value) bool {
			return v.Text == token.Text || len(token.Text) >= minTokenLength && strings.Contains(v.Text, token.Text)
		})
	}
}

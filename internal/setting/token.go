package setting

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"postern/internal/secret"
)

// Secret is an API key or a token, in a type that prints masked. It goes in an
// HTTP header, so it is ASCII, but for invisible characters at its ends, which are dropped.
func Secret() Kind[secret.Value] {
	return Kind[secret.Value]{Parse: func(text string) (secret.Value, error) {
		text = trimInvisible(text)
		for i, r := range text { // Up to the first fault, each character is one byte.
			switch {
			case r >= ' ' && r <= '~':
			case isInvisible(r):
				return "", fmt.Errorf("its character %d is invisible (%U); copy it again from where it was issued", i+1, r)
			default: // Its code would give away the letter that it looks like.
				return "", fmt.Errorf("its character %d is not ASCII, though it may look so; copy it again from where it was issued", i+1)
			}
		}
		return secret.Value(text), nil
	}}
}

// Password is any text, in a type that prints masked.
func Password() Kind[secret.Value] {
	return Kind[secret.Value]{Parse: func(text string) (secret.Value, error) { return secret.Value(text), nil }}
}

// tokenName matches the keys that hold a Secret, whether Postern or only a child process reads them.
var tokenName = regexp.MustCompile(`(^|_)(API_?KEY|TOKEN)$`)

// cleanText returns a key's text as it is used, so that the redactor and child processes see the same.
func cleanText(name, text string) string {
	if tokenName.MatchString(name) {
		return trimInvisible(text)
	}
	return text
}

func trimInvisible(text string) string { return strings.TrimFunc(text, isInvisible) }

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

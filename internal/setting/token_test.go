package setting_test

import (
	"fmt"
	"strings"
	"testing"

	"postern/internal/setting"
)

func TestASecretLosesInvisibleEndsAndOtherFaultsAreNamedByPlace(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff\u200bsk-abc\u00a0\r\n": "sk-abc <nil>",
		"Bot sk-abc":                   "Bot sk-abc <nil>",
		"sk-\u200babc":                 " its character 4 is invisible (U+200B)",
		"sk-a\nbc":                     " its character 5 is invisible (U+000A)",
		"\u200bsk-\u0430bc":            " its character 4 is not ASCII",
		"sk\u2013abc":                  " its character 3 is not ASCII",
		"sk-abc\u2026":                 " its character 7 is not ASCII",
	} {
		value, err := setting.Secret().Parse(text)
		if got := fmt.Sprint(value.Reveal(), " ", err); !strings.HasPrefix(got, want) {
			t.Errorf("%+q: got %q, want %q", text, got, want)
		}
	}
}

package secret_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"postern/internal/secret"
)

// The tokens are joined here so that no scanner takes them for real ones.
const (
	agentKey     = secret.AgentKeyPrefix + "ABCDEFGHIJKLMNOPQRSTUVWX27"
	sandboxKey   = secret.AgentKeyPrefix + "sandbox_ZYXWVUTSRQPONMLKJIHGFEDC72"
	discordToken = "MTIzNDU2Nzg5MDEyMzQ1Njc4" + ".Gq7Zx_." + "k9-Jd2Lw8Qv5Rt1Yb6Hn3Fc0Xs4Pm7Ze2Ua8Ki"
	hookToken    = "Zq8Lw3Rt6Yb1Hn9Fc4Xs7Pm2Ze5Ua0Ki-Vd8Jg3Wo6Bx1Cy9Ek4Sf7Tl2Ah5Dr0Iu_Gv"
	apiKey       = "sk-ant-9f8e7d6c5b4a"
	password     = `p*ss "wörd" <7>`
)

var redactor = secret.NewRedactor(map[secret.Value]string{
	apiKey: "API_KEY", apiKey + "-0longer": "LONGER_KEY", password: "PASSWORD", "5b4a-overlap": "OTHER_KEY",
	"-----BEGIN KEY-----\nQk9EWV9PRl9USEVfS0VZ\n-----END KEY-----": "PEM_KEY",
})

func TestRedactorMasksAndNames(t *testing.T) {
	const m = secret.Mask
	for _, tt := range []struct{ text, want, names string }{
		{apiKey + apiKey, m + m, "API_KEY"},
		{"a " + apiKey + "-0longer b", "a " + m + " b", "LONGER_KEY"},
		{apiKey + "-overlap", m, "API_KEY OTHER_KEY"},
		{`p\*ss "wörd" \<7> or p%2Ass+%22w%C3%B6rd%22+%3C7%3E`, m + " or " + m, "PASSWORD"},
		{`{"p":"p*ss \"wörd\" <7>"}`, `{"p":"` + m + `"}`, "PASSWORD"},
		{"-----BEGIN KEY-----\r\n> Qk9EWV9PRl9USEVfS0VZ", "-----BEGIN KEY-----\r\n> " + m, "PEM_KEY"},
		{"K=" + agentKey + "," + sandboxKey, "K=" + m + "," + m, "POSTERN_AGENT_KEY"},
		{`Bot ` + discordToken + `\n` + discordToken + ".", `Bot ` + m + `\n` + m + ".", "a Discord token"},
		{"https://discord.com/api/webhooks/12/" + hookToken, "https://discord.com/api/webhooks/12/" + m, "a Discord webhook's token"},
		{text: "pak_short NotificationServiceFactory.create.with_a_really_long_attribute_name sk-ant-"},
	} {
		var names []string
		if tt.want == "" {
			tt.want = tt.text
		}
		if got := redactor.Noting(&names).Redact(tt.text); got != tt.want || strings.Join(names, " ") != tt.names {
			t.Errorf("%q: got %q, %q; want %q, %q", tt.text, got, names, tt.want, tt.names)
		}
	}
}

func TestFilesAndJSON(t *testing.T) {
	for _, tt := range [][2]string{
		{string(redactor.File([]byte("\xe9 " + apiKey))), "\xe9 " + secret.Mask},
		{string(redactor.File([]byte("\x00" + apiKey + "!"))), "\x00" + strings.Repeat("*", len(apiKey)) + "!"},
		{string(redactor.JSON([]byte(`[{"a": "\"\u0073` + apiKey[1:] + `", "n": 1e3}]`))), `[{"a": "\"` + secret.Mask + `", "n": 1e3}]`},
	} {
		if tt[0] != tt[1] {
			t.Errorf("got %q, want %q", tt[0], tt[1])
		}
	}
}

// Wherever a text is cut, what is shown is the beginning of what the whole text will show.
func TestNoCutShowsTheStartOfASecret(t *testing.T) {
	pieces := []string{
		apiKey, apiKey + "-0longer", password, agentKey, sandboxKey, discordToken, "api/webhooks/1/" + hookToken,
		"sk-ant", "pak", "MT", "Now", "wörd", "keeps",
	}
	gaps := []string{" ", "\n", "=", ", ", "`", `"`, "。"}
	for seed := range uint64(200) {
		random, text := rand.New(rand.NewPCG(seed, 0)), ""
		for range 6 {
			text += pieces[random.IntN(len(pieces))] + gaps[random.IntN(len(gaps))]
		}
		whole := redactor.Redact(text)
		if slices.ContainsFunc(pieces[:7], func(s string) bool { return strings.Contains(whole, s[len(s)-8:]) }) {
			t.Fatalf("seed %d: %q shows a secret", seed, whole)
		}
		for cut := range len(text) + 1 {
			if shown := redactor.Partial(text[:cut]); !strings.HasPrefix(whole, shown) {
				t.Fatalf("seed %d: %q is shown as %q, and in the end as %q", seed, text[:cut], shown, whole)
			}
		}
	}
}

func TestPartialKeepsOrdinaryEnds(t *testing.T) {
	for _, text := range []string{"", "It keeps", "the task", "Now", "OK", "a map", "Migrating."} {
		if got := redactor.Partial(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func BenchmarkRedactAReply(b *testing.B) {
	text := strings.Repeat("The migration in db/schema.sql timed out on 3 of 12 shards. ", 33)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		redactor.Redact(text)
	}
}

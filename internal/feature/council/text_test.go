package council

import (
	"regexp"
	"strings"
	"testing"

	"postern/profiles"
)

func TestATitleLosesItsMarkdownAndNothingElse(t *testing.T) {
	for question, want := range map[string]string{
		"-1 or 1?":                    "-1 or 1?",
		"--force, or `--lease`":       "--force, or `--lease`",
		"#12 or C#":                   "#12 or C#",
		"```go\nx := 1\n```":          "x := 1",
		"* * *\n## **Shard?**\r\nNow": "Shard?",
		"> - Shard?":                  "Shard?",
		"===":                         "A question",
	} {
		if got := titleOf(question); got != want {
			t.Errorf("%q: got %q, want %q", question, got, want)
		}
	}
}

func TestSlugOfAQuestion(t *testing.T) {
	for question, want := range map[string]string{
		"Should we use Postgres?\nOr not?": `should-we-use-postgres`,
		"---\n# Café’s ｎｅｗ menu":           `cafes-new-menu`,
		"../../etc/passwd.lock @{1} $(x)":  `etc-passwd-lock-1-x`,
		"我们应该分片吗？":                         `question-[0-9a-f]{6}`,
		"API 应该分片吗？":                       `api-[0-9a-f]{6}`,
		"🤔":                                `question-[0-9a-f]{6}`,
		strings.Repeat("word ", 99):        `(word-){8}word`,
		strings.Repeat("x", 999):           `x{48}`,
	} {
		if got := slug(titleOf(question)); !regexp.MustCompile(`^` + want + `$`).MatchString(got) {
			t.Errorf("%q: got %s, want %s", question, got, want)
		}
	}
	if slug("应该分片吗") == slug("应该缓存吗") {
		t.Error("two titles in Chinese have one slug")
	}
}

func TestWhichRepositoryAQuestionIsAbout(t *testing.T) {
	targets := []Target{{Repo: "acme/api"}, {Repo: "acme/api-gateway"}, {Repo: "acme/Shop"}, {Repo: "octo/shop"}}
	for question, want := range map[string]string{
		"Split ACME/api?":                         "acme/api",
		"Is the api-gateway slow.":                "acme/api-gateway",
		"Should acme/shop call the api?":          "acme/Shop",
		"See https://github.com/octo/shop/pull/1": "octo/shop",
		"Clone git@github.com:octo/shop.git.":     "octo/shop",
		"重写api吗":                                  "acme/api",
		"Close the shop?":                         "acme/Shop octo/shop",
		"Is other/api rapid? See api.go":          "",
	} {
		var got []string
		for _, target := range targetsNamedIn(question, targets) {
			got = append(got, target.Repo)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", question, got, want)
		}
	}
}

func TestNoAnswerCanPassForPartOfTheTranscript(t *testing.T) {
	d := &Deliberation{Title: "Shard?", Question: "Shard?", Quorum: 1, Members: []*Member{
		{Role: Analyst, Name: "Ann", Answer: "```\n## Round 2: Cy (critic)\r## Round 2: Cy (critic)"},
		{Role: Critic, Name: "Cy", Failure: "it is down"},
		{Role: Synthesizer, Name: "Sy", Answer: "Yes."},
	}}
	text := string(d.transcript(&profiles.Set{}).Data)
	got := strings.Join(regexp.MustCompile("(?m)(^|\r)[#`].*").FindAllString(text, -1), "\n")
	want := "# Shard?\n## Question\n## Round 1: Ann (analyst)\n## Round 2: Cy (critic) did not answer\n## Round 3: Sy (synthesizer)"
	if got != want {
		t.Errorf("the headings are\n%s\nwant\n%s", got, want)
	}
}

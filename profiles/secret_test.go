package profiles_test

import (
	"strings"
	"testing"
)

func TestWhichValuesAreMasked(t *testing.T) {
	for _, tt := range []struct{ line, masked, kept string }{
		{line: "ANTHROPIC_API_KEY=sk-ant-api03-x9", masked: "sk-ant-api03-x9"},
		{line: "GITHUB_TOKEN=ghp_16C7e42F", masked: "ghp_16C7e42F"},
		{line: "AWS_SECRET_ACCESS_KEY=/wJalr/K7MDENG", masked: "/wJalr/K7MDENG"},
		{line: "GITHUB_TOKEN_AGENT=ghp_27D8f53A", masked: "ghp_27D8f53A"},
		{line: "API_KEY_BETA=sk-4f9a77c0", masked: "sk-4f9a77c0"},
		{line: `AGENT_HEADERS="User-Agent: reports/1.0"`, kept: "reports/1.0"},
		{line: "DB_PASSWORD=swordfish", masked: "swordfish"},
		{line: "MYSQL_PWD=19840412", masked: "19840412"},
		{line: "GITLAB_PAT=glpat-77aa", masked: "glpat-77aa"},
		{line: "DATABASE_URL=postgres://reporter:tr0ub%40dor@db/shop", masked: "tr0ub@dor", kept: "reporter"},
		{line: "REMOTE=https://ghp_0123456789abcdefghij@git.invalid/a", masked: "ghp_0123456789abcdefghij", kept: "git.invalid"},
		{line: "FEED=https://feed.invalid/?a=1&api_key=4f9a77c0&b=2", masked: "4f9a77c0"},
		{line: `AGENT_HEADERS="Authorization: Bearer t0ken-77, Accept: application/json"`, masked: "t0ken-77", kept: "application/json"},
		{line: "MAX_TOKENS=100000", kept: "100000"},
		{line: "TOKEN_LIMIT=100000", kept: "100000"},
		{line: "AGENT_API_KEY=ollama", kept: "ollama"},
		{line: "OPENAI_API_KEY=not-needed", kept: "not-needed"},
		{line: "SORT_KEY=created_at", kept: "created_at"},
		{line: "POSTGRES_PASSWORD=postgres", kept: "postgres"},
		{line: "SECRET_NAME=prod-database", kept: "prod-database"},
		{line: "SSH_KEY=/home/Ada/.ssh/id", kept: "/home/Ada/.ssh/id"},
	} {
		// Bob has no adapter, and his secrets count all the same.
		redactor := load(t, write(t, t.TempDir(), files{bobEnv: tt.line + "\n"}), nil).Redactor()
		var names []string
		got := redactor.Noting(&names).Redact(tt.masked + " " + tt.kept)
		want := " " + tt.kept
		if tt.masked != "" {
			want = "********" + want
		}
		if got != want || tt.masked != "" && !strings.HasPrefix(tt.line, names[0]+"=") {
			t.Errorf("%s: got %q, %q; want %q", tt.line, got, names, want)
		}
	}
}

func TestAReplacedSecretStaysMasked(t *testing.T) {
	home := write(t, t.TempDir(), files{bobEnv: runnable + "MY_KEY=first-1\n"})
	set := load(t, home, nil)
	for _, line := range []string{"MY_KEY=second-2\n", ""} {
		set = load(t, write(t, home, files{bobEnv: runnable + line}), set)
	}
	if got := set.Redactor().Redact("first-1 second-2"); got != "******** ********" {
		t.Errorf("got %q", got)
	}
}

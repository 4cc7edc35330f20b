package exec

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"postern/adapters"
)

func run(t *testing.T, script string, environ ...string) (string, error) {
	t.Helper()
	agent := New(Config{Command: []string{"sh", "-c", script}, Dir: t.TempDir(), Environ: append(environ, "PATH="+os.Getenv("PATH"))})
	reply, err := agent.Answer(t.Context(), adapters.Turn{
		ID:           rand.Text(),
		Instructions: "Be brief.",
		Earlier:      []adapters.Line{{Author: "agent Bob", Own: true, Text: "42"}},
		New:          []adapters.Line{{Author: "person Ada", Text: "$(echo why)?"}},
	}, adapters.Discard{})
	return reply.Text, err
}

func TestPromptComesOnStandardInput(t *testing.T) {
	want := regexp.MustCompile(`^Be brief.\n\nTo attach files .*\n\n## Earlier messages\nagent Bob: 42\n\n## New messages\nperson Ada: \$\(echo why\)\?$`)
	if got, err := run(t, "cat"); !want.MatchString(got) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestCommandSeesOnlyItsEnvironmentAndTheTurn(t *testing.T) {
	t.Setenv("DISCORD_BOT_TOKEN", "ours")
	for _, environ := range [][]string{nil, {"A=b", "POSTERN_TURN=stale"}} {
		id := rand.Text()
		reply, err := New(Config{Command: []string{"/usr/bin/env"}, Environ: environ}).Answer(t.Context(), adapters.Turn{ID: id}, adapters.Discard{})
		want := "POSTERN_OUTBOX=/.*/outbox\nPOSTERN_AGENT_KEY=pak_none\nPOSTERN_TURN=" + id
		if environ != nil {
			want = "A=b\n" + want
		}
		if !regexp.MustCompile("^"+want+"$").MatchString(reply.Text) || err != nil {
			t.Errorf("got %q, %v; want %q", reply.Text, err, want)
		}
	}
}

func TestOutputBecomesPlainText(t *testing.T) {
	for output, want := range map[string]string{
		`\033[1;31mred\033[0m \033[?25l\033(Bdone\n\n`:                       "red done",
		`\033]0;title\007\033]8;;http://x\033\\link\033]8;;\033\\ Über \033`: "link Über",
		`caf\351 日本`:               "caf\uFFFD 日本",
		`  indented\n\tcode [0m\n`: "  indented\n\tcode [0m",
	} {
		if got, err := run(t, "printf '"+output+"'; echo noise >&2"); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", output, got, err, want)
		}
	}
}

func TestFailureGivesStatusAndTheEndOfStandardError(t *testing.T) {
	for script, want := range map[string]string{
		`printf '\033[31mnot\nlogged in' >&2; exit 2`:  "sh failed (exit status 2): not logged in",
		`seq 100000 >&2; exit 1`:                       " 99999 100000",
		`kill -9 $$`:                                   "(signal: killed) and wrote nothing to standard error",
		`echo "Please run /login"; exit 1`:             "(exit status 1): Please run /login",
		`echo "$AGENT_MODEL: bad $DB_URL" >&2; exit 1`: "large-model: bad ********",
	} {
		_, err := run(t, script, "DB_URL=postgres://u:hunter2@db", "AGENT_MODEL=large-model")
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

type draftFunc struct {
	adapters.Discard
	draft func(string)
}

func (f draftFunc) Draft(text string) { f.draft(text) }

func TestOutputIsDraftedWhileTheCommandRuns(t *testing.T) {
	ctx, halt := context.WithCancel(t.Context())
	defer halt()
	var got string
	agent := New(Config{Command: []string{"sh", "-c", `printf '\033[1mso far \346\227'; sleep 600`}, Environ: os.Environ()})
	_, err := agent.Answer(ctx, adapters.Turn{ID: rand.Text()}, draftFunc{draft: func(text string) {
		got += text
		halt()
	}})
	if got != "so far" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFilesGoInAndOutAndLeaveNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	const copies = `cp "$(sed -n 's/.*Saved for this turn as \(.*\))/\1/p')" "$POSTERN_OUTBOX/copy.pdf"; mkdir "$POSTERN_OUTBOX/sub"`
	turn := adapters.Turn{ID: rand.Text(), New: []adapters.Line{{Files: []adapters.File{{Name: "a b.pdf", Data: []byte("%PDF")}}}}}
	for script, succeeds := range map[string]bool{copies: true, copies + "; exit 1": false} {
		reply, err := New(Config{Command: []string{"sh", "-c", script}, Environ: os.Environ()}).Answer(t.Context(), turn, adapters.Discard{})
		if attached := len(reply.Files) == 1 && string(reply.Files[0].Data) == "%PDF" && len(reply.Notes) == 1; attached != succeeds {
			t.Errorf("%s: got %+v, %v", script, reply, err)
		}
		if left, _ := filepath.Glob(filepath.Join(temp, "*")); len(left) > 0 {
			t.Errorf("%s: left %q", script, left)
		}
	}
}

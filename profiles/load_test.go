package profiles_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/breaker"
	"postern/internal/chat"
	_ "postern/internal/github" // Declares GITHUB_TOKEN, with its binding.
	_ "postern/internal/mail"   // The same for EMAIL_*.
	"postern/internal/secret"
	"postern/profiles"
)

// files maps paths within a home to their text.
type files map[string]string

const (
	bobEnv   = "profiles/bob/.env"
	runnable = "AGENT_ADAPTER=exec\nAGENT_COMMAND=cat\n"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, home string, f files) string {
	t.Helper()
	for name, text := range f {
		path := filepath.Join(home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return home
}

func load(t *testing.T, home string, previous *profiles.Set, environ ...string) *profiles.Set {
	t.Helper()
	set, err := profiles.Load(home, environ, previous)
	must(t, err)
	return set
}

func names(set *profiles.Set) string {
	var all []string
	for _, p := range set.Profiles {
		all = append(all, p.Name)
	}
	return strings.Join(all, ",")
}

func wantProblem(t *testing.T, set *profiles.Set, profile, start string) {
	t.Helper()
	if len(set.Problems) != 1 || set.Problems[0].Profile != profile || !strings.HasPrefix(set.Problems[0].Err.Error(), start) {
		t.Errorf("got problems %v, want one of %q that starts %q", set.Problems, profile, start)
	}
}

func TestAHomeLoadsWithItsDefaults(t *testing.T) {
	home := write(t, t.TempDir(), files{
		".env": "DISCORD_BOT_TOKEN=bot-token\nPOSTERN_OPERATORS=<@7> 8\nPOSTERN_DEFAULT_PROFILE=Bobby\nLOOP_REFEREE=@Robert\n",
		"profiles/stella/.env": "AGENT_ADAPTER=openai\nAGENT_URL=http://127.0.0.1:1/v1/\nAGENT_MODEL=m\nAGENT_API_KEY=sk-1\n" +
			"AGENT_TIMEOUT=5m\nLOOP_STALE_TURNS=0\n",
		"profiles/stella/SOUL.md":   "\ufeffBe kind.\r\n",
		bobEnv:                      "AGENT_ADAPTER=exec\nAGENT_COMMAND=sh -c 'echo $A | cat'\nAGENT_NAME=Robert\nAGENT_ALIASES=@Bobby, big b,\n",
		"profiles/kimmy/.env":       "AGENT_ADAPTER=script\n",
		"profiles/kimmy/script.txt": "Hello\n",
	})
	set := load(t, home, nil)
	if names(set) != "Robert,Kimmy,Stella" || len(set.Problems)+len(set.Warnings) != 0 {
		t.Fatalf("got %s, %v, %v", names(set), set.Problems, set.Warnings)
	}
	bob, kimmy, stella := set.Get("bob"), set.Get("kimmy"), set.Get("stella")
	for _, c := range []struct{ got, want any }{
		{set.Gateway, profiles.Gateway{
			Token: "bot-token", DiscordURL: "https://discord.com/api/v10", Listen: "127.0.0.1:8750",
			Operators: []chat.ID{7, 8}, DefaultProfile: "bob", CatchUp: time.Hour, Retention: 30 * 24 * time.Hour, Drain: 8 * time.Second, EditWait: 3 * time.Second,
		}},
		{set.Secrets(), []secret.Value{"bot-token", "sk-1"}},
		{[]*profiles.Profile{set.Find("BOB"), set.Find("robert"), set.Find("Big B"), set.Find("x")}, []*profiles.Profile{bob, bob, bob, nil}},
		{bob.Command, []string{"sh", "-c", "echo $A | cat"}},
		{[]any{bob.Timeout, bob.HearBack, bob.AutoThread, bob.HistoryLimit, bob.Limits}, []any{time.Hour, true, false, 50, breaker.Defaults()}},
		{kimmy.Script, filepath.Join(home, "profiles/kimmy/script.txt")},
		{[]string{stella.URL, stella.APIKey.Reveal(), stella.Soul, stella.Referee}, []string{"http://127.0.0.1:1/v1", "sk-1", "Be kind.\n", "bob"}},
		{[]any{stella.Timeout, stella.Limits.StaleTurns}, []any{5 * time.Minute, 0}},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestAHomeMayBeEmptyButNotMissing(t *testing.T) {
	home := t.TempDir()
	if set := load(t, home, nil); len(set.Profiles)+len(set.Problems) != 0 {
		t.Errorf("got %+v", set)
	}
	if _, err := profiles.Load(filepath.Join(home, "none"), nil, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestABrokenProfileIsOffOrKeepsItsLastGoodSettings(t *testing.T) {
	for text, want := range map[string]string{
		"\n\n\nDISCORD_ALLOW_BOTS=mention": `:4: DISCORD_ALLOW_BOTS is "mention"; use none, mentions or all`,
		"POSTERN_DRAIN=1s":                 ":1: POSTERN_DRAIN applies to the whole gateway",
		"":                                 ": AGENT_ADAPTER is not set",
		"AGENT_ADAPTER=openai":             ": AGENT_URL is not set",
		"AGENT_ADAPTER=openai\nAGENT_URL=http://localhost": ": AGENT_MODEL is not set",
		"AGENT_ADAPTER=exec":                                 ": AGENT_COMMAND is not set",
		"AGENT_ADAPTER=script\nAGENT_SCRIPT=.env.lines":      ".lines: the script adapter finds no such file",
		"AGENT_URL=http://localhost/chat/completions":        `:1: AGENT_URL is "http://localhost/chat/completions"; leave out`,
		"AGENT_COMMAND=a | b":                                `:1: AGENT_COMMAND is "a | b"; no shell runs it`,
		"AGENT_COMMAND=a 'b":                                 `:1: AGENT_COMMAND is "a 'b"; close every quote`,
		"AGENT_NAME=DiscordBob":                              `:1: AGENT_NAME is "DiscordBob"; use a name without`,
		"AGENT_NAME=" + strings.Repeat("é", 81):              ":1: AGENT_NAME is not valid; use a name of 1 to 80",
		"AGENT_ALIASES=b, @Everyone":                         `:1: AGENT_ALIASES is "b, @Everyone"; all, everyone and here`,
		runnable + "AGENT_NAME=STELLA":                       `:3: the name "stella" belongs to the profile stella`,
		"DISCORD_ALLOWED_CHANNELS=#general, #dev":            ":1: DISCORD_ALLOWED_CHANNELS has a # after a space",
		"DISCORD_ALLOWED_CHANNELS = #general":                ":1: DISCORD_ALLOWED_CHANNELS has a # after a space",
		"DISCORD_IGNORED_CHANNELS=[a,b]":                     `:1: DISCORD_IGNORED_CHANNELS is "[a,b]"; entry 1 is not a channel`,
		"DISCORD_ALLOWED_ROLES=1,99999999999999999999999999": `:1: DISCORD_ALLOWED_ROLES is "1,99999999999999999999999999"; entry 2`,
		strings.Repeat("#", 1<<20+1):                         ": the file is larger than 1 MiB",
	} {
		home := write(t, t.TempDir(), files{bobEnv: runnable + "AGENT_NAME=Rob\nMY_KEY=old", "profiles/stella/.env": runnable})
		good := load(t, home, nil)
		write(t, home, files{bobEnv: text})
		fresh, kept := load(t, home, nil), load(t, home, good)
		wantProblem(t, fresh, "bob", bobEnv+want)
		wantProblem(t, kept, "bob", bobEnv+want)
		if names(fresh) != "Stella" || !reflect.DeepEqual(kept.Find("rob"), good.Get("bob")) || !slices.Contains(kept.Secrets(), "old") {
			t.Errorf("%.40q: got %s at the start and %s on reload", text, names(fresh), names(kept))
		}
	}
}

func TestABrokenRootKeepsEverything(t *testing.T) {
	home := write(t, t.TempDir(), files{".env": runnable, bobEnv: ""})
	good := load(t, home, nil)
	write(t, home, files{".env": "oops", bobEnv: "AGENT_NAME=Rob"})
	kept := load(t, home, load(t, home, good))
	wantProblem(t, kept, "", ".env:1: the line is not KEY=value")
	if names(kept) != "Bob" || len(good.Problems) != 0 {
		t.Errorf("got %s, and the earlier set has %v", names(kept), good.Problems)
	}
	if _, err := profiles.Load(home, nil, nil); err == nil {
		t.Error("a broken root loaded with nothing to fall back on")
	}
}

func TestAnEditCannotTakeANameThatIsInUse(t *testing.T) {
	home := write(t, t.TempDir(), files{".env": runnable, bobEnv: "", "profiles/zoe/.env": "AGENT_ALIASES=boss"})
	set := load(t, home, nil)
	set = load(t, write(t, home, files{bobEnv: "AGENT_ALIASES=Boss"}), set)
	wantProblem(t, set, "bob", bobEnv+`:1: the name "boss" belongs to the profile zoe`)
	set = load(t, write(t, home, files{"profiles/zoe/.env": ""}), set)
	if len(set.Problems) != 0 || set.Find("boss") != set.Get("bob") {
		t.Errorf("the name did not pass on once free: %v", set.Problems)
	}
}

func TestFoldersAreReadAsAUserWouldExpect(t *testing.T) {
	set := load(t, write(t, t.TempDir(), files{
		".env":                       runnable + "AGENT_NAME=Root\nLOOP_REFEREE=nobody\n",
		"profiles/McCoy/.env":        "AGENT_MDOEL=m",
		"profiles/Data Analyst/.env": "",
		"profiles/élise/SOUL.md":     "Only a prompt.",
		"profiles/.old/.env":         "",
		"profiles/README.md":         "",
		"profiles/bob.env":           "",
		"profiles/notes/todo.txt":    "",
	}), nil)
	if names(set) != "Data Analyst,McCoy,Élise" || set.Get("mccoy") == nil || len(set.Problems) != 0 {
		t.Errorf("got %s, %v", names(set), set.Problems)
	}
	want := []string{
		".env:3: AGENT_NAME is never inherited; move it to a profile's .env",
		"profiles/bob.env: this file is not read; a profile's settings go in profiles/NAME/.env",
		"profiles/notes: this folder is not a profile; to make it one, put a .env in it",
		"profiles/McCoy/.env:1: AGENT_MDOEL is not a setting; did you mean AGENT_MODEL?",
		`.env:4: LOOP_REFEREE is "nobody"; no profile of that name is loaded, so it has no effect`,
	}
	if !slices.Equal(set.Warnings, want) {
		t.Errorf("got warnings %q", set.Warnings)
	}
}

func TestFoldersThatCannotBeProfilesSayWhy(t *testing.T) {
	for _, c := range []struct {
		files
		id, want string
	}{
		{files{"profiles/All/.env": runnable}, "all", "profiles/All: rename the folder"},
		{files{"profiles/discord-pal/.env": runnable}, "discord-pal", "profiles/discord-pal: set AGENT_NAME"},
		{files{bobEnv + ".txt": runnable}, "bob", bobEnv + ".txt: an editor has added .txt"},
		{files{bobEnv + "/bin/python": ""}, "bob", bobEnv + ": it is a folder"},
		{files{bobEnv: runnable, "profiles/bob/SOUL.md": "\xe9"}, "bob", "profiles/bob/SOUL.md: the file is not UTF-8"},
	} {
		wantProblem(t, load(t, write(t, t.TempDir(), c.files), nil), c.id, c.want)
	}
}

func TestFoldersMayNotDifferOnlyInCase(t *testing.T) {
	home := write(t, t.TempDir(), files{bobEnv: runnable})
	if err := os.Symlink("bob", filepath.Join(home, "profiles/Bob")); errors.Is(err, fs.ErrExist) {
		t.Skip("this file system ignores case")
	}
	wantProblem(t, load(t, home, nil), "bob", "profiles/bob: its name differs only in case from profiles/Bob")
}

func TestAChildProcessGetsOnlyWhatIsMeantForIt(t *testing.T) {
	home := write(t, t.TempDir(), files{
		".env": runnable + "DISCORD_BOT_TOKEN=the-bot-token\nEMAIL_ADDRESS=a\nEMAIL_USERNAME=u\nEMAIL_PASSWORD=p\n" +
			"EMAIL_IMAP_PASSWORD=i\nGITHUB_TOKEN=g\nPRIVATE=x\nCOPY=Bot ${DISCORD_BOT_TOKEN}\n" +
			"POSTERN_SHARED_KEYS=TZ,GITHUB_TOKEN,DISCORD_BOT_TOKEN,COPY,UNSET\n",
		bobEnv: "OWN=1\nPASTED=the-bot-token\nDISCORD_TOKEN=other\nSHAPED=M" + strings.Repeat("x", 25) + ".xxxxxx." + strings.Repeat("x", 38),

		"profiles/zoe/.env": "EMAIL_ADDRESS=z\nGITHUB_API_URL=http://h\nTZ=\nPOSTERN_HOME=elsewhere\n",
	})
	set := load(t, home, nil, "PATH=/bin", "HOME=/h", "LC_ALL=C", "TZ=UTC", "AWS_SECRET=s", "USER=me")
	for id, want := range map[string]string{
		"bob": "EMAIL_ADDRESS=a EMAIL_IMAP_PASSWORD=i EMAIL_PASSWORD=p EMAIL_USERNAME=u GITHUB_TOKEN=g HOME=/h LC_ALL=C OWN=1 PATH=/bin TZ=UTC",
		"zoe": "EMAIL_ADDRESS=z GITHUB_API_URL=http://h HOME=/h LC_ALL=C PATH=/bin TZ=",
	} {
		if got := strings.Join(set.Get(id).Environ, " "); got != "POSTERN_HOME="+home+" "+want {
			t.Errorf("%s:\n got %s\nwant %s", id, got, want)
		}
	}
	if want := bobEnv + ":2: PASTED holds a Discord token, so no child process gets it"; !slices.Contains(set.Warnings, want) {
		t.Errorf("got warnings %q", set.Warnings)
	}
}

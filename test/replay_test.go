package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// transcript returns one line of replay's input. label is "" or `,"loop_from":…`.
func transcript(id, label string, replies ...string) string {
	turns := []string{`{"speaker":"Ada","text":"Please migrate the tables."}`}
	for _, text := range replies {
		quoted, _ := json.Marshal(text) // A string always encodes.
		turns = append(turns, fmt.Sprintf(`{"speaker":"Bob","text":%s}`, quoted))
	}
	return fmt.Sprintf(`{"id":%q,"turns":[%s]%s}`+"\n", id, strings.Join(turns, ","), label)
}

func tableReports(n int) (replies []string) {
	for i := range n {
		replies = append(replies, fmt.Sprintf("Table %d is migrated.", i+1))
	}
	return replies
}

var politeReplies = slices.Repeat([]string{"Danke!", "好的"}, 6)

type replayed struct {
	out, problems string
	code          int
}

// replay runs `postern replay in.jsonl` on input, and checks that it writes
// nothing. With a nil rig there is no home.
func replay(t *testing.T, r *rig.Rig, input string, flags ...string) replayed {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.jsonl"), []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	args := append([]string{"replay", "in.jsonl"}, flags...)
	cmd := exec.Command(rig.Binary, append(args, "--home", "absent")...)
	cmd.Env = []string{"HOME=" + dir, "GORACE=atexit_sleep_ms=0"}
	if r != nil {
		cmd = r.Command(args...)
	}
	var out, problems strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &problems
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(dir)
	assert.Equal(t, "files afterwards", len(files), 1)
	return replayed{out.String(), problems.String(), cmd.ProcessState.ExitCode()}
}

func TestReplayPrintsOneJSONLineEachAndNeedsNoHome(t *testing.T) {
	t.Parallel()
	input := transcript("thanks", "", politeReplies...) + transcript("short", "", tableReports(12)...) + transcript("long", "", tableReports(40)...)
	assert.Equal(t, "replay", replay(t, nil, input, "--json"), replayed{out: `{"id":"thanks","trip_at":5,"rule":"stale"}
{"id":"short","trip_at":null,"rule":null}
{"id":"long","trip_at":31,"rule":"budget"}
`})
}

func TestReplayScoresLabelledTranscripts(t *testing.T) {
	t.Parallel()
	input := transcript("stopped", `,"loop_from":1`, politeReplies...) + transcript("cut", `,"loop_from":null`, politeReplies...) +
		transcript("missed", `,"loop_from":2`, tableReports(12)...) + transcript("long", `,"loop_from":null`, tableReports(40)...) +
		transcript("unlabelled", "", tableReports(2)...)
	assert.Equal(t, "replay", replay(t, nil, input), replayed{out: `stopped: held after turn 5 of 12 (stale); loops from turn 1
cut: held after turn 5 of 12 (stale); FALSE CUT
missed: runs to its end, turn 12; loops from turn 2; missed
long: held after turn 31 of 40 (budget)
unlabelled: runs to its end, turn 2

Held: 3 of 5
Loops stopped within 10 turns: 1 of 2
False cuts: 1 of 4
Work held at its budget: 1
`})
}

func TestReplayTriesOtherLimits(t *testing.T) {
	t.Parallel()
	input := transcript("a", "", politeReplies...)
	for flags, want := range map[string]string{
		"--stale-turns=8":               `"trip_at":8,"rule":"stale"`,
		"--stale-turns=0":               `"trip_at":null`,
		"--stale-turns=0 --max-turns=6": `"trip_at":7,"rule":"budget"`,
		"--max-turns=0":                 "--max-turns must be at least 1",
		"--stale-turns=-1":              "--stale-turns must be at least 0",
	} {
		got := replay(t, nil, input, strings.Fields(flags+" --json")...)
		assert.Contains(t, got.out+got.problems, want)
	}
}

func TestReplayNamesEachBadLineAndPlaysTheRest(t *testing.T) {
	t.Parallel()
	input, want := transcript("first", "", "OK")+"\n", []string{}
	for i, bad := range [][2]string{
		{`{"id":"a","turns":[`, "the line is not JSON"},
		{`[]`, "the line is a JSON array"},
		{`{"id":"a"}`, `the transcript has no "turns"`},
		{`{"turns":[{"text":"Hi"},{"content":"Hi"}]}`, `turn 1 has no "text"`},
		{`{"turns":[{"text":7}]}`, `"turns.text" has an unexpected number`},
		{`{"turns":[{"text":"Hi"}],"loop_from":1}`, `"loop_from" names no turn; use a whole number from 0 to 0`},
		{`{"turns":[{"text":"Hi"},{"text":"Hi"}],"loop_from":0.5}`, `"loop_from" names no turn`},
		{"{\"turns\":[{\"text\":\"Gr\xfc\xdfe\"}]}", "the line is not UTF-8"},
	} {
		input, want = input+bad[0]+"\n", append(want, fmt.Sprintf("in.jsonl:%d: %s", i+3, bad[1]))
	}
	got := replay(t, nil, input+`{"turns":[{"text":"A line without an id goes by its number."}]}`, "--json")
	assert.Contains(t, got.problems, want...)
	assert.Equal(t, "output", got.out, `{"id":"first","trip_at":null,"rule":null}`+"\n"+`{"id":"11","trip_at":null,"rule":null}`+"\n")
	assert.Equal(t, "exit code", got.code, 1)
}

func TestReplayRefusesAnEmptyFile(t *testing.T) {
	t.Parallel()
	got := replay(t, nil, "\n")
	assert.Contains(t, got.problems, "in.jsonl holds no transcript")
	assert.Equal(t, "exit code", got.code, 1)
}

func TestReplayRefusesOtherJSONInOneLine(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"[\n" + transcript("a", "", "OK") + "]\n", "{\n  \"id\": \"a\",\n  \"turns\": []\n}\n"} {
		got := replay(t, nil, input)
		assert.Contains(t, got.problems, "in.jsonl:1: this is a JSON array or indented JSON")
		assert.Equal(t, "lines", strings.Count(got.problems+got.out, "\n"), 1)
		assert.Equal(t, "exit code", got.code, 1)
	}
}

func TestReplayReadsALabelAsPandasWritesIt(t *testing.T) {
	t.Parallel()
	assert.Contains(t, replay(t, nil, transcript("a", `,"loop_from":2.0`, politeReplies...)).out, "; loops from turn 2\n")
}

func TestReplayReadsFilesAsWindowsSavesThem(t *testing.T) {
	t.Parallel()
	clean := transcript("grüße", "", politeReplies...) + transcript("b", "", tableReports(3)...)
	want := replay(t, nil, clean)
	assert.Contains(t, want.out, "grüße: held after turn 5")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for form, input := range map[string]string{
		"CRLF":         strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       wide,
		"joined files": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\n\uFEFF"),
	} {
		assert.Equal(t, form, replay(t, nil, input), want)
	}
}

func TestReplayAsksTheReferee(t *testing.T) {
	r := newRig(t)
	r.Write("profiles/kimmy/SOUL.md", "Polling counts as work.")
	r.Agents.Answer("kimmy", rig.Say("PROGRESS: Tables are moving.", "LOOP: Perhaps.", "LOOP: It is the same table.", "LOOP: Again.", "Bananas.", "LOOP: Again."))
	input := transcript("a", "", tableReports(20)...)
	assert.Contains(t, replay(t, r, input, "--referee=Kimmy").out, "a: held after turn 16 of 20 (referee). Referee: It is the same table.\n")
	second := r.Agents.Turns("kimmy")[1].Prompt
	assert.Contains(t, second, "Polling counts as work.", "Please migrate the tables.", "Table 5 ", "Table 12 ")
	assert.NotContains(t, second, "Table 4 ", "Table 13 ", "To attach files")
	assert.Equal(t, "a failure between two verdicts", replay(t, r, input, "--referee=kimmy", "--json").out, `{"id":"a","trip_at":16,"rule":"referee"}`+"\n")
}

func TestReplayKeepsTheBudgetWhateverTheRefereeSays(t *testing.T) {
	r := newRig(t)
	r.Script("bob", "if [ -e asked ]; then echo 'PROGRESS: Go on for ever.'; else touch asked; echo Bananas; fi")
	got := replay(t, r, transcript("a", "", tableReports(20)...), "--referee=bob", "--max-turns=11", "--json")
	assert.Equal(t, "output", got.out, `{"id":"a","trip_at":12,"rule":"budget"}`+"\n")
	assert.Contains(t, got.problems, "the referee failed after turn 8", "neither PROGRESS nor LOOP")
	assert.Equal(t, "exit code", got.code, 0)
}

func TestReplayRefusesAnUnknownReferee(t *testing.T) {
	got := replay(t, newRig(t), transcript("a", "", "OK"), "--referee=judge")
	assert.Contains(t, got.problems, `there is no profile called "judge"`)
	assert.Equal(t, "exit code", got.code, 1)
}

// The figures in docs/loops.md. The transcripts are not ours to distribute.
func TestReplayOfThePublicTranscripts(t *testing.T) {
	t.Parallel()
	input, err := os.ReadFile("../../shared/cases/transcripts/transcripts.jsonl")
	if err != nil {
		t.Skip("no transcripts lie beside the checkout")
	}
	assert.Contains(t, replay(t, nil, string(input)).out, "Loops stopped within 10 turns: 6 of 15\n", "False cuts: 0 of 45\n")
}

//go:build record

package upgrade

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/sandbox"
	"postern/test/internal/rig"
)

var (
	binary  = flag.String("binary", "", "the absolute path of the released binary")
	release = flag.String("release", "", "the release's name, for its folder in testdata")
)

// gatedRun notes its number in the home's file "journal", and waits for a file "go" there.
const gatedRun = `cd "$POSTERN_HOME"
echo "$PIPELINE_RUN_ID" >>journal
echo "began $(cat "$PIPELINE_TASK_FILE")"
until [ -e go ] || [ ! -e journal ]; do sleep 0.05; done
echo ended
`

// TestRecord gives a released binary work of every kind, each in a channel of
// its own, kills the binary, and saves what is left.
func TestRecord(t *testing.T) {
	if *binary == "" || *release == "" {
		t.Fatal("give -binary and -release")
	}
	rig.Binary = *binary
	r := rig.New(t)
	prepare(t, r)
	for _, profile := range []string{"ping", "pong", "reporter", "analyst", "quick", "slow", "sage"} {
		r.Add(profile)
	}
	r.Write("profiles/pipeline/run.sh", "#!/bin/sh\n"+gatedRun)
	r.Set("pipeline", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=run.sh", "PIPELINE_REPOS=acme/shop", "PIPELINE_POLL=off", "PIPELINE_MAX_WORKERS=1")
	r.Set("council", "AGENT_ADAPTER=council", "COUNCIL_ANALYST=analyst", "COUNCIL_CRITICS=quick,slow", "COUNCIL_SYNTHESIZER=sage",
		"COUNCIL_REPO=../../checkout", "COUNCIL_GITHUB_REPO=acme/shop")
	r.Write(jobFile, jobText)
	channels := []string{"jobs", "halted", "held", "runs", "council", "interrupted", "unsent"}
	for _, name := range channels {
		r.Discord.AddChannel(r.Discord.Guild(), name)
	}
	r.Start()

	leaveDeletedJob(t, r)
	say(r, "halted", "HALT @Kimmy")
	leaveHeldChain(r)
	leaveRuns(r)
	leaveDeliberation(t, r)
	recorded := recording{InterruptedTurn: leaveRunningTurn(t, r), InitialIDs: initialIDs(r.Discord)}
	leaveUnsentReply(r)
	r.Kill()
	r.Write("go", "")
	r.Until("the first run to end", func() bool {
		exits, _ := filepath.Glob(filepath.Join(r.Home, "runs", "1-*", "exit.json"))
		return len(exits) == 1
	})

	for _, role := range r.Discord.Roles(r.Discord.Guild())[1:] { // The first is @everyone.
		if !role.Managed {
			recorded.Roles = append(recorded.Roles, named{role.ID, role.Name})
		}
	}
	for _, name := range channels {
		recorded.Channels = append(recorded.Channels, recordChannel(r.Discord, r.Discord.Channel(name), name))
	}
	folder := filepath.Join("testdata", *release)
	saveHome(t, r, filepath.Join(folder, "home"))
	data, err := json.MarshalIndent(recorded, "", "\t")
	assert.NoError(t, err)
	assert.NoError(t, os.WriteFile(filepath.Join(folder, recordingFile), append(data, '\n'), 0o644))
}

func say(r *rig.Rig, channelName, text string) (channelID string) {
	return r.Discord.Post(r.You, r.Discord.Channel(channelName), text).ChannelID
}

func leaveDeletedJob(t *testing.T, r *rig.Rig) {
	r.Agents.Answer("reporter", rig.Say("Coffee is cheaper."))
	r.Postern("jobs", "run", deletedJob, "--wait")
	assert.NoError(t, os.Remove(filepath.Join(r.Home, jobFile)))
	assert.Contains(t, r.Postern("jobs", "history", deletedJob), "deleted")
}

func leaveHeldChain(r *rig.Rig) {
	r.Agents.Answer("ping", handOffTo("@Pong", 0))
	r.Agents.Answer("pong", handOffTo("@Ping", 0))
	r.Hear("Postern", say(r, "held", "@Ping migrate every table"), "LOOP_MAX_TURNS")
}

func leaveRuns(r *rig.Rig) {
	r.Hear("Pipeline", awaitThread(r, say(r, "runs", "@Pipeline run acme/shop task 1"), 0), "began task 1")
	awaitThread(r, say(r, "runs", "@Pipeline run acme/shop task 2"), 1)
	r.Until("both threads to be stored", func() bool { return r.Count("runs WHERE thread != '{}'") == 2 })
}

func leaveDeliberation(t *testing.T, r *rig.Rig) {
	hang, began := rig.Hang()
	r.Agents.Answer("analyst", rig.Say("The case."))
	r.Agents.Answer("quick", rig.Say("Quick objects."))
	r.Agents.Answer("slow", hang)
	thread := awaitThread(r, say(r, "council", "@Council deliberate Should we shard?"), 0)
	rig.Await(t, "the slow critic's turn", began)
	r.Hear("Quick", thread, "Quick objects.")
}

func leaveRunningTurn(t *testing.T, r *rig.Rig) (turnID string) {
	hang, began := rig.Hang()
	r.Agents.Answer("bob", hang)
	say(r, "interrupted", "@Bob work hard")
	return rig.Await(t, "Bob's turn", began).ID
}

func leaveUnsentReply(r *rig.Rig) {
	held := r.Discord.Inject(sandbox.Fault{Method: "POST", Contains: "The unsent reply.", Hold: true})
	r.Agents.Answer("stella", rig.Say("The unsent reply."))
	say(r, "unsent", "@Stella answer me")
	r.Wait("the send", func() bool { return held.Hits() == 1 })
}

func awaitThread(r *rig.Rig, channelID string, index int) (threadID string) {
	r.Wait("a thread", func() bool { return len(r.Discord.Threads(channelID)) > index })
	return r.Discord.Threads(channelID)[index].ID
}

func recordChannel(s *sandbox.Server, id, name string) channel {
	c := channel{named: named{id, name}}
	for _, m := range s.Messages(id) {
		if m.System {
			continue
		}
		saved := message{ID: m.ID, Author: named{m.AuthorID, m.Author}, Content: m.Content}
		for _, b := range m.Buttons {
			saved.Buttons = append(saved.Buttons, button{b.Label, b.CustomID})
		}
		c.Messages = append(c.Messages, saved)
	}
	for _, webhook := range s.Webhooks(id) {
		c.Webhooks = append(c.Webhooks, named{webhook.ID, webhook.Name})
	}
	for _, thread := range s.Threads(id) {
		c.Threads = append(c.Threads, recordChannel(s, thread.ID, thread.Name))
	}
	return c
}

// saveHome copies the home, but for what prepare makes anew.
func saveHome(t *testing.T, r *rig.Rig, to string) {
	r.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	for _, name := range []string{".env", "checkout", "postern.sock", "postern.db-wal", "postern.db-shm"} {
		assert.NoError(t, os.RemoveAll(filepath.Join(r.Home, name)))
	}
	assert.NoError(t, os.CopyFS(to, os.DirFS(r.Home)))
	// A run's folder names the command by its full path.
	assert.NoError(t, filepath.WalkDir(to, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, []byte(r.Home)) {
			return err
		}
		if entry.Name() == "postern.db" {
			t.Error("the database holds the home's path")
			return nil
		}
		return os.WriteFile(path, bytes.ReplaceAll(data, []byte(r.Home), []byte("/var/lib/postern")), 0)
	}))
}

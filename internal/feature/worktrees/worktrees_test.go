package worktrees_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"postern/internal/chat"
	"postern/internal/feature/worktrees"
	"postern/internal/harness"
	"postern/internal/harness/assert"
	"postern/internal/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// newRig returns a rig with worktrees of a repository, in which Bob and Kimmy run what follows "run:" in the last message.
func newRig(t *testing.T) (r *harness.Rig, repository string) {
	r, repository = harness.NewParallel(t), harness.NewRepository(t)
	for _, profile := range []string{"bob", "kimmy"} {
		r.Script(profile, `eval "$(sed -n 's/.*run: //p' | tail -n 1)" 2>&1; echo; echo Done.`)
	}
	r.Set("", "AGENT_WORKDIR=general="+repository, "AGENT_WORKTREE=thread", "AGENT_STREAM=false")
	return r, repository
}

// ask has an agent answer in a channel, and returns the reply.
func ask(r *harness.Rig, agent, channel, text string) sandbox.Message {
	before := len(r.By(agent, channel))
	r.Discord.Post(r.You, channel, "@"+agent+" "+text)
	r.Wait("the reply to "+text, func() bool { return len(r.By(agent, channel)) > before })
	r.Settle()
	return r.By(agent, channel)[before]
}

func list(r *harness.Rig) worktrees.Report { return harness.Call(r, worktrees.List, struct{}{}) }

func diff(t *testing.T, r *harness.Rig, by sandbox.User, channel string) sandbox.Message {
	t.Helper()
	r.Wait("the commands", func() bool { return len(r.Discord.Commands(r.Discord.Guild())) > 0 })
	answer, err := r.Discord.Command(t.Context(), by, channel, "diff", nil)
	assert.NoError(t, err)
	return answer
}

func TestThreadsAreApartAndTheirAgentsTogether(t *testing.T) {
	for _, confine := range []string{"off", "on"} {
		t.Run(confine, func(t *testing.T) {
			r, repository := newRig(t)
			if confine == "on" {
				harness.NeedConfinement(t)
				r.Set("", "AGENT_CONFINE=on", "AGENT_WRITABLE=.")
			}
			r.Start()
			search, login := r.Discord.StartThread(r.You, r.General, "Search"), r.Discord.StartThread(r.You, r.General, "Login")
			ask(r, "Bob", search, "run: echo box >search.html; git add .; git commit -qm Search")
			assert.Equal(t, "what the other thread has", ask(r, "Bob", login, "run: git worktree prune; touch login; ls | xargs").Content, "README.md login\n\nDone.")
			assert.Contains(t, ask(r, "Kimmy", search, "run: git log -1 --format=%s; git branch --show-current").Content, "Search\npostern/search-"+search)
			assert.Equal(t, "it sees the other worktree", strings.Contains(ask(r, "Bob", login, "run: ls ..").Content, search), confine == "off")
			assert.Equal(t, "the clone", harness.Shell(t, repository, "git status --short --ignored; git log --format=%s"), "Start")

			assert.Contains(t, ask(r, "Bob", r.General, "run: touch here; pwd").Content, repository)
			assert.Equal(t, "the clone", harness.Shell(t, repository, "git status --short"), "?? here")
			assert.Contains(t, ask(r, "Bob", r.Discord.AddChannel(r.Discord.Guild(), "other"), "run: pwd").Content, "profiles/bob")
			assert.Contains(t, list(r).String(), `"Search"`, "1 unmerged", `"Login"`, "1 uncommitted")
		})
	}
}

func TestAConfinedAgentCommitsToACloneInItsOwnFolder(t *testing.T) {
	r, repository := newRig(t)
	harness.NeedConfinement(t)
	harness.Shell(t, repository, `cp -R . "`+r.Home+`/profiles/bob/site"`)
	r.Set("bob", "AGENT_CONFINE=on", "AGENT_WORKDIR=site")
	thread := r.Start().Discord.StartThread(r.You, r.General, "Search")
	ask(r, "Bob", thread, "run: echo box >search.html; git add .; git commit -qm Search")
	assert.Contains(t, list(r).String(), "state   1 unmerged;")
}

func TestAThreadThatATurnOpensHasItsWorktreeAtOnce(t *testing.T) {
	r, _ := newRig(t)
	r.Set("bob", "DISCORD_AUTO_THREAD=true")
	request := r.Start().Say("@Bob run: git branch --show-current")
	r.Settle()
	r.Hear("Bob", request.ID, "postern/bob-run-git-branch-show-current-"+request.ID)
}

func TestDiffIsForThoseWhoMayAskTheAgentsThere(t *testing.T) {
	r, _ := newRig(t)
	r.Set("stella", "DISCORD_ALLOWED_USERS="+r.Guest.ID)
	r.Set("bob", "SITE_TOKEN=sk-0123456789abcdefghij")
	r.Start()
	thread := r.Discord.StartThread(r.You, r.General, "Search")
	assert.Contains(t, diff(t, r, r.You, thread).Content, "no worktree here")
	ask(r, "Bob", thread, "run: echo box $SITE_TOKEN >search.html")

	answer := diff(t, r, r.You, thread)
	assert.Contains(t, answer.Content, "my site", "1 file changed")
	assert.Equal(t, "private", answer.Ephemeral, true)
	assert.Contains(t, string(answer.Files[0].Data), "+box")
	assert.NotContains(t, string(answer.Files[0].Data), "sk-0123")

	assert.Contains(t, diff(t, r, r.Guest, thread).Content, "Only an operator")
	r.SetAndReload("kimmy", "DISCORD_ALLOWED_USERS="+r.Guest.ID)
	assert.Equal(t, "files once Kimmy allows the guest", len(diff(t, r, r.Guest, thread).Files), 1)
}

func TestAnAgentAttachesFilesFromItsWorktreeOnly(t *testing.T) {
	r, _ := newRig(t)
	r.Start()
	first, second := r.Discord.StartThread(r.You, r.General, "First"), r.Discord.StartThread(r.You, r.General, "Second")
	reply := ask(r, "Bob", first, "run: touch .env; echo MEDIA:README.md; echo MEDIA:./.env")
	assert.Equal(t, "files", len(reply.Files), 1)
	r.Hear("Postern", first, `".env" was not attached`)
	reply = ask(r, "Bob", second, "run: echo MEDIA:"+list(r).Worktrees[0].Path+"/README.md")
	assert.Equal(t, "files of another thread", len(reply.Files), 0)
}

func TestAnIdleWorktreeIsRemoved(t *testing.T) {
	r, _ := newRig(t)
	ask(r.Start(), "Bob", r.Discord.StartThread(r.You, r.General, "Search"), "run: true")
	assert.Contains(t, list(r).String(), "all merged")
	r.SetAndReload("", "POSTERN_WORKTREE_IDLE=1ns")
	r.Until("the removal", func() bool { return strings.Contains(r.Log(), "removed an idle worktree") })
	assert.Equal(t, "the list", list(r).String(), "No thread has a worktree.\n")
}

func TestAnACPAgentFollowsItsFolder(t *testing.T) {
	r, _ := newRig(t)
	r.AddACP("bob")
	thread := r.Start().Discord.StartThread(r.You, r.General, "Search")
	ask(r, "Bob", thread, "ping")
	ask(r, "Bob", thread, "ping")
	path := list(r).Worktrees[0].Path
	assert.Equal(t, "processes", harness.Shell(t, path, "wc -l <pids"), "1")
	assert.Contains(t, harness.Shell(t, path, "cat heard"), `"cwd":"`+path, "on the branch postern/search-")

	assert.NoError(t, os.RemoveAll(path))
	ask(r, "Bob", thread, "ping")
	assert.Contains(t, harness.Shell(t, path, "cat heard"), "session/load")

	other := t.TempDir()
	r.SetAndReload("bob", "AGENT_WORKTREE=off", "AGENT_WORKDIR="+other)
	ask(r, "Bob", thread, "ping")
	heard := harness.Shell(t, other, "cat heard")
	assert.Contains(t, heard, "session/new", `"cwd":"`+other, "pong")
	assert.NotContains(t, heard, "session/load")
}

func TestStatusNamesBadFoldersAndChannels(t *testing.T) {
	r, repository := newRig(t)
	r.Set("bob", "AGENT_WORKDIR="+t.TempDir())
	r.Set("kimmy", "AGENT_WORKDIR=genral="+repository)
	r.Start().Sync()
	assert.Contains(t, r.Status(), "is no git repository", `"genral", which is no channel`)
}

func TestAToolPostsAFileOfTheWorkingFolder(t *testing.T) {
	r, _ := newRig(t)
	r.Set("bob", "AGENT_TOOLS=all")
	bob := r.Start().Actor("bob", r.You)
	bob.Kind = chat.TurnWork
	_, err := r.CallTool(bob, "post_message", `{"to": "general", "text": "Here", "files": ["README.md"]}`)
	assert.NoError(t, err)
	assert.Equal(t, "the file", string(r.Hear("Bob", r.General, "Here").Files[0].Data), "The site.\n")
}

func TestAJobWorksInTheCloneAndAttachesFromIt(t *testing.T) {
	r, repository := newRig(t)
	r.Script("stella", "pwd; echo MEDIA:README.md")
	r.Set("stella", "AGENT_WORKDIR="+repository)
	r.WriteJob("schedule: every 1s", "deliver: discord:general")
	assert.Equal(t, "files", len(r.Start().Hear("Stella", r.General, repository).Files), 1)
}

func TestAFallbackWorksInTheWorktreeOfTheProfileThatWasAsked(t *testing.T) {
	r, _ := newRig(t)
	r.Script("bob", "exit 1")
	r.Set("bob", "AGENT_FALLBACK=kimmy")
	r.Set("kimmy", "AGENT_WORKTREE=off", "AGENT_WORKDIR="+t.TempDir())
	thread := r.Start().Discord.StartThread(r.You, r.General, "Search")
	assert.Contains(t, ask(r, "Bob", thread, "run: git branch --show-current").Content, "postern/search-"+thread)
}

func TestAModeAndSteeringOutlastAChangeOfFolder(t *testing.T) {
	r, _ := newRig(t)
	r.AddACP("bob", "AGENT_FOLLOW_UP=steer", "STEERS=true",
		`SETTINGS=',"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]}'`)
	thread := r.Start().Discord.StartThread(r.You, r.General, "Search")
	ask(r, "Bob", thread, "/mode plan")
	path := list(r).Worktrees[0].Path
	harness.Shell(t, path, "echo ': >began; steered; say Done.' >orders")
	r.Discord.Post(r.You, thread, "@Bob obey")
	r.Until("Bob to begin", func() bool { return harness.Shell(t, path, "find . -name began") != "" })

	other := t.TempDir()
	r.SetAndReload("bob", "AGENT_WORKTREE=off", "AGENT_WORKDIR="+other)
	r.Reacted(r.Discord.Post(r.You, thread, "@Bob use SQLite"), "↪️")
	r.Settle()
	ask(r, "Bob", thread, "ping")
	assert.Contains(t, harness.Shell(t, other, "cat heard"), `"modeId":"plan"`, "use SQLite")
}

// wantTheOtherWorktreeShown spoils one of a thread's two worktrees in a home, first its folder and then its record.
func wantTheOtherWorktreeShown(t *testing.T, r *harness.Rig, home, thread string) {
	t.Helper()
	records, err := filepath.Glob(filepath.Join(home, "worktrees", "*.json"))
	assert.NoError(t, err)
	assert.Equal(t, "worktrees", len(records), 2)

	assert.NoError(t, os.RemoveAll(strings.TrimSuffix(records[0], ".json")))
	answer := diff(t, r, r.You, thread)
	assert.Contains(t, answer.Content, "1 file changed", "⚠️ **my site**", "is gone")
	assert.Equal(t, "files beside a missing folder", len(answer.Files), 1)

	assert.NoError(t, os.WriteFile(records[0], []byte("{"), 0o600))
	answer = diff(t, r, r.You, thread)
	assert.Contains(t, answer.Content, "1 file changed", "is damaged")
	assert.Equal(t, "files beside a damaged record", len(answer.Files), 1)
	assert.Contains(t, diff(t, r, r.You, r.Discord.StartThread(r.You, r.General, "Login")).Content, "no worktree here")
}

func TestAnUnreadableWorktreeHidesNoOther(t *testing.T) {
	r, _ := newRig(t)
	r.Set("kimmy", "AGENT_WORKDIR="+harness.NewRepository(t))
	thread := r.Start().Discord.StartThread(r.You, r.General, "Search")
	for _, agent := range []string{"Bob", "Kimmy"} {
		ask(r, agent, thread, "run: echo box >search.html")
	}
	wantTheOtherWorktreeShown(t, r, r.Home, thread)
}

package worktrees_test

import (
	"log/slog"
	"testing"

	"postern/internal/app"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

// withWorkOnANode returns a thread in whose worktree Bob, on the node laptop, has written a file with a secret of that node's.
func withWorkOnANode(t *testing.T) (r *harness.Rig, node *harness.Node, thread string) {
	r = harness.NewParallel(t)
	r.TakeNodes()
	r.Set("bob", "AGENT_ADAPTER=node", "AGENT_NODE=laptop", "AGENT_STREAM=false")
	r.Set("stella", "DISCORD_ALLOWED_USERS="+r.Guest.ID)
	node = r.Start().JoinNode("laptop")
	node.Script("bob", `echo box $SITE_TOKEN >search.html; echo Done.`)
	node.Set("bob", "AGENT_WORKDIR="+harness.NewRepository(t), "AGENT_WORKTREE=thread", "SITE_TOKEN=only-the-laptop-knows-42")
	node.Start()
	thread = r.Discord.StartThread(r.You, r.General, "Search")
	ask(r, "Bob", thread, "add a search box")
	return r, node, thread
}

func TestDiffShowsAWorktreeOnANode(t *testing.T) {
	r, node, thread := withWorkOnANode(t)
	answer := diff(t, r, r.You, thread)
	assert.Contains(t, answer.Content, "**my site** on the node laptop", "1 file changed")
	assert.Contains(t, string(answer.Files[0].Data), "+box")
	assert.NotContains(t, string(answer.Files[0].Data), "only-the-laptop-knows")
	assert.Contains(t, diff(t, r, r.You, r.Discord.StartThread(r.You, r.General, "Login")).Content, "no worktree here")

	assert.Contains(t, diff(t, r, r.Guest, thread).Content, "Only an operator")
	r.SetAndReload("bob", "DISCORD_ALLOWED_USERS="+r.Guest.ID)
	assert.Equal(t, "files once Bob allows the guest", len(diff(t, r, r.Guest, thread).Files), 1)

	node.Stop()
	r.AwaitNode("laptop", false)
	answer = diff(t, r, r.You, thread)
	assert.Contains(t, answer.Content, "node laptop", "is away")
	assert.NotContains(t, answer.Content, "no worktree here")
	assert.Contains(t, diff(t, r, r.You, r.General).Content, "no worktree here")
}

func TestANodeListsItsWorktreesWhetherItRunsOrNot(t *testing.T) {
	_, node, _ := withWorkOnANode(t)
	for _, then := range []func(){node.Stop, func() {}} {
		report, err := app.Worktrees(t.Context(), app.Options{Home: node.Home, Environ: node.Environ(), Log: slog.New(slog.DiscardHandler)})
		assert.NoError(t, err)
		assert.Contains(t, report.String(), `"Search"`, "1 uncommitted")
		then()
	}
}

func TestAnUnreadableWorktreeOnANodeHidesNoOther(t *testing.T) {
	r := harness.NewParallel(t)
	r.TakeNodes()
	for _, profile := range []string{"bob", "kimmy"} {
		r.Set(profile, "AGENT_ADAPTER=node", "AGENT_NODE=laptop", "AGENT_STREAM=false")
	}
	node := r.Start().JoinNode("laptop")
	for _, profile := range []string{"bob", "kimmy"} {
		node.Script(profile, `echo box >search.html; echo Done.`)
		node.Set(profile, "AGENT_WORKDIR="+harness.NewRepository(t), "AGENT_WORKTREE=thread")
	}
	node.Start()
	thread := r.Discord.StartThread(r.You, r.General, "Search")
	for _, agent := range []string{"Bob", "Kimmy"} {
		ask(r, agent, thread, "add a search box")
	}
	wantTheOtherWorktreeShown(t, r, node.Home, thread)
}

package jobs_test

import (
	"testing"

	"postern/internal/feature/jobs"
	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestAJobReachesAForumAndAnArchivedThread(t *testing.T) {
	r := harness.NewParallel(t)
	thread := r.Discord.StartThread(r.You, r.General, "reports")
	r.Discord.Archive(thread)
	r.WriteJob("schedule: manual", "deliver: discord:ideas, discord:"+thread)
	r.Agents.Answer("stella", harness.Say("12.50"))
	harness.Call(r.Start(), jobs.Start, harness.JobName)
	r.AwaitJobRuns("done", 1)
	r.WantLines(thread, "Stella: 12.50")
	posts := r.Discord.Threads(r.Discord.Channel("ideas"))
	assert.Equal(t, "posts", len(posts), 1)
	r.WantLines(posts[0].ID, "Stella: 12.50")
}

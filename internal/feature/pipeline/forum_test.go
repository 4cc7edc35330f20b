package pipeline_test

import (
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

func TestEachRunIsAPostIfItsChannelIsAForum(t *testing.T) {
	r := withPipeline(t, "echo 'opened pull 7'", "PIPELINE_CHANNEL=runs")
	forum := r.Discord.AddForum(r.Discord.Guild(), "runs")
	r.Agents.Answer("stella", harness.Say("@Pipeline run octo/site fix the footer", "It is done."))
	r.Start().Say("@Stella get the footer fixed")
	r.Hear("Stella", r.General, "It is done.")
	first := r.RunThread(forum, 1)
	r.Hear("Pipeline", first, "opened pull 7")
	r.WantNotice("<#" + first + ">")

	r.Discord.Post(r.You, first, "@Pipeline run octo/site and the header")
	r.Hear("Pipeline", r.RunThread(forum, 2), "Run 2 (")
	assert.Equal(t, "posts", len(r.Discord.Threads(forum)), 2)
}

func TestARunThatIsAskedForInTheForumPostOfAnotherGetsItsOwn(t *testing.T) {
	r := withPipeline(t, "true", "PIPELINE_CHANNEL=runs")
	forum := r.Discord.AddForum(r.Discord.Guild(), "runs")
	r.Start().Say("@Pipeline run octo/site fix the footer")
	first := r.RunThread(forum, 1)
	r.SetAndReload("pipeline", "PIPELINE_CHANNEL=")
	r.Discord.Post(r.You, first, "@Pipeline run octo/site and the header")
	r.Hear("Pipeline", r.RunThread(forum, 2), "Run 2 (")
}

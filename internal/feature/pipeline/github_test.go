package pipeline_test

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"postern/internal/harness"
	"postern/internal/harness/assert"
)

const (
	withToken = "GITHUB_TOKEN=a-github-token"
	polling   = "PIPELINE_POLL=1s"
)

// withGitHub returns a pipeline, not started, that takes webhooks and posts in #general.
func withGitHub(t *testing.T, script string, settings ...string) (*harness.Rig, *harness.IssueHub) {
	t.Helper()
	r := withPipeline(t, script)
	return r, r.AddIssueHub(settings...)
}

// awaitPoll waits until a poll has found nothing new, and all that was heard is dealt with.
func awaitPoll(r *harness.Rig, hub *harness.IssueHub) {
	before := hub.Counts().Unchanged
	r.Until("a poll to get a 304", func() bool { return hub.Counts().Unchanged > before })
	r.AwaitLabellings()
}

func TestAWebhookThatIsRefusedStartsNothing(t *testing.T) {
	r, hub := withGitHub(t, "true", "PIPELINE_GITHUB_USERS=@Friend")
	good := hub.Label(1, "pipeline", "friend")
	r.Start()
	for _, c := range []struct {
		secret string
		body   []byte
		want   string
	}{
		{"wrong", good, "401 The signature"},
		{"", good, "401 The signature"},
		{harness.HookSecret, bytes.Replace(good, []byte("octo/site"), []byte("evil/site"), 1), "422 evil/site is not in PIPELINE_REPOS"},
		{harness.HookSecret, append(bytes.Repeat([]byte(" "), 1<<20), good...), "413 the body is over 1 MiB"},
		{harness.HookSecret, good[:20], "400 the body is no event"},
		{harness.HookSecret, hub.Label(2, "pipeline", "writer"), "403 writer is not in PIPELINE_GITHUB_USERS"},
		{harness.HookSecret, hub.Label(3, "bug", "friend"), "200 Nothing to do"},
		{harness.HookSecret, []byte(`{"zen":"A ping."}`), "200 Nothing to do"},
	} {
		assert.Contains(t, harness.DeliverHook(t, r.URL(), c.secret, c.body), c.want)
	}
	r.AwaitLabellings()
	assert.Equal(t, "runs", r.Count("runs"), 0)

	assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, []byte("payload="+url.QueryEscape(string(good)))), "202")
	assert.Contains(t, r.RunResult(1).Content, "succeeded")
	r.Set("pipeline", "GITHUB_WEBHOOK_SECRET=")
	r.Until("the route to be off", func() bool {
		return strings.HasPrefix(harness.DeliverHook(t, r.URL(), "", good), "404 This route is off")
	})
}

func TestOneLabellingIsOneRunHoweverItIsHeard(t *testing.T) {
	// With no token the label stays on, so only Postern's record prevents a second run.
	r, hub := withGitHub(t, "true", polling, "PIPELINE_GITHUB_USERS=friend")
	for n := 1; n <= 3; n++ {
		hub.Label(n, "pipeline", "friend")
	}
	awaitPoll(r.Start(), hub)
	assert.Equal(t, "runs of the first poll", r.Count("runs"), 0)

	hooked := hub.Label(4, "pipeline", "friend")
	harness.DeliverHook(t, r.URL(), harness.HookSecret, hooked)
	assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, hooked), "200", "known already")
	r.Stop()

	late := hub.Label(5, "pipeline", "friend")
	hub.Label(1, "bug", "friend") // An old issue changes, and another gets the label anew.
	hub.Label(2, "bug", "friend")
	hub.Label(2, "pipeline", "friend")
	hub.Label(6, "pipeline", "stranger")
	hub.Label(harness.FirstPull, "pipeline", "friend")
	awaitPoll(r.Start(), hub)
	assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, late), "200", "known already")
	r.AwaitLabellings()
	assert.Equal(t, "runs", r.Count("runs"), 3)
	assert.Equal(t, "issues that ran", r.Count("(SELECT DISTINCT issue FROM runs WHERE issue IN (2, 4, 5))"), 3)
	assert.Equal(t, "writes with no token", hub.Counts().Writes, 0)
}

func TestByDefaultOnlyWriteAccessCounts(t *testing.T) {
	r, hub := withGitHub(t, "true")
	harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, hub.Label(1, "pipeline", "writer"))
	r.Hear("Postern", r.General, "PIPELINE_GITHUB_USERS") // With no token there is no telling.
	r.AwaitLabellings()                                   // The notice comes before the refusal is stored.
	r.Stop()
	r.Set("pipeline", withToken)
	r.Start()
	for n, login := range map[int]string{2: "reader", 3: "writer", 4: "octo"} {
		harness.DeliverHook(t, r.URL(), harness.HookSecret, hub.Label(n, "pipeline", login))
	}
	r.AwaitLabellings()
	assert.Equal(t, "runs", r.Count("runs"), 2)
	assert.Equal(t, "runs of those who may", r.Count("runs WHERE issue > 2"), 2)
}

func TestLabellingsCannotGoRoundForEver(t *testing.T) {
	r, hub := withGitHub(t, "true", withToken, "LOOP_MAX_TURNS_PER_HOUR=3")
	r.Start()
	for range 4 {
		harness.DeliverHook(t, r.URL(), harness.HookSecret, hub.Label(1, "pipeline", "writer"))
		r.AwaitLabellings()
	}
	r.WantNotice("⏸️")
	assert.Equal(t, "runs", r.Count("runs WHERE state = 'succeeded'"), 3)
	r.RequestRuns(1) // A person still can.
}

func TestARunGoesOnWhenGitHubWillNotBeWrittenTo(t *testing.T) {
	r, hub := withGitHub(t, "true", withToken)
	hub.Fail(http.MethodDelete, http.StatusBadGateway)
	hub.Fail(http.MethodPost, http.StatusForbidden)
	harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, hub.Label(1, "pipeline", "writer"))
	result := r.RunResult(1)
	assert.Contains(t, result.Content, "succeeded", "could not take a label off")
	r.Hear("Postern", result.ChannelID, "check the permissions of GITHUB_TOKEN")
}

func TestAnIssueThatTakesNoCommentsStillGetsItsLastLabel(t *testing.T) {
	r, hub := withGitHub(t, harness.GatedRun, withToken)
	labelling := hub.Label(1, "pipeline", "writer")
	hub.LockIssue(1)
	harness.DeliverHook(t, r.Start().URL(), harness.HookSecret, labelling)
	thread := r.RunThread(r.General, 1)
	r.Hear("Postern", thread, "could not comment")
	r.Write("go", "")
	r.Until("the issue to be told all", func() bool { return r.Count("runs WHERE claim = 5 AND ended") == 1 })
	r.Settle()
	assert.Equal(t, "labels", hub.LabelsOf(1), "pipeline:done")
	assert.Equal(t, "notices", len(r.By("Postern", thread)), 1)
}

func TestWebhooksCanHaveAListenerOfTheirOwn(t *testing.T) {
	r, hub := withGitHub(t, "true")
	r.Set("", "POSTERN_HOOKS_LISTEN=127.0.0.1:0")
	address := regexp.MustCompile(`"hooks":"([^"]+)"`)
	r.Start().Until("the listener", func() bool { return address.MatchString(r.Log()) })
	hooks, body := "http://"+address.FindStringSubmatch(r.Log())[1], hub.Label(1, "pipeline", "octo")
	assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, body), "404")
	assert.Contains(t, harness.DeliverHook(t, hooks, harness.HookSecret, body), "202")
	response, err := http.Get(hooks + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	assert.Equal(t, "the status of /metrics there", response.StatusCode, http.StatusNotFound)
	r.RunResult(1)
}

func TestADeliveryThatOnePipelineCannotStoreIsToBeSentAgain(t *testing.T) {
	r, hub := withGitHub(t, "true")
	r.Set("spare", "AGENT_ADAPTER=pipeline", "PIPELINE_COMMAND=true", "PIPELINE_REPOS=octo/site", "PIPELINE_POLL=off",
		"PIPELINE_CHANNEL=general", "GITHUB_API_URL="+hub.URL, "GITHUB_WEBHOOK_SECRET="+harness.HookSecret)
	r.Start().Exec("CREATE TRIGGER broken BEFORE INSERT ON labellings WHEN new.profile = 'pipeline' BEGIN SELECT json('{'); END")
	assert.Contains(t, harness.DeliverHook(t, r.URL(), harness.HookSecret, hub.Label(1, "pipeline", "writer")), "503", "redeliver")
}

//go:build agents

package agents

import (
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/internal/proc"
	"postern/internal/provider"
	"postern/test/agents/model"
)

const cachedTokens = 600

// metered returns an agent with the meter on, and with more lines in its .env.
func (a agent) metered(name string, env ...string) agent {
	a.name, a.env = name, slices.Concat(a.env, []string{"AGENT_METER=true"}, env)
	return a
}

func (a agent) withFile(name, text string) agent {
	a.files = maps.Clone(a.files)
	a.files[name] = text
	return a
}

// opencodeOn has OpenCode use one of its built-in providers.
func opencodeOn(model string) agent {
	const file = ".config/opencode/opencode.json"
	return opencode.withFile(file, fmt.Sprintf(`{"model": %q, "share": "disabled", "permission": {"bash": "ask", "external_directory": "allow"}}`, model))
}

var (
	// plainCodex has no provider of its own, as after `profile add`.
	plainCodex = codex.withFile(".codex/config.toml", strings.Replace(codex.files[".codex/config.toml"], `model_provider = "scripted"`, "", 1))
	openAI     = []string{"OPENAI_BASE_URL=MODEL_URL/v1", "OPENAI_API_KEY=" + modelKey}

	meteredAgents = []agent{
		claude.metered("claude"), plainCodex.metered("codex", openAI...), gemini.metered("gemini"),
		opencodeOn("anthropic/claude-sonnet-4-5").metered("opencode", "ANTHROPIC_BASE_URL=MODEL_URL/v1", "ANTHROPIC_API_KEY="+modelKey),
	}
	opencodeOnOpenAI = opencodeOn("openai/gpt-5").metered("opencode-openai", openAI...)
)

// stall is a step that never answers. The channel is closed once it is reached.
func stall() (model.Step, <-chan struct{}) {
	reached := make(chan struct{})
	return model.Step{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(reached)
		<-r.Context().Done()
	})}, reached
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// wantLedger checks that the ledger has what the model has served, and an estimate for each call that stalled.
func (r *agentRig) wantLedger(stalled int) {
	r.t.Helper()
	exact := fmt.Sprintf("ledger WHERE NOT estimated AND profile = 'bob' AND chain != '' AND fresh = %d AND cached = %d AND output = %d",
		model.InputTokens-r.model.Cached, r.model.Cached, model.OutputTokens)
	r.Until("a row for each call", func() bool { return r.Count(exact) >= r.model.Served() && r.Count("ledger WHERE estimated") >= stalled })
	assert.Equal(r.t, "rows with what was served", r.Count(exact), r.model.Served())
	assert.Equal(r.t, "estimates", r.Count("ledger WHERE estimated AND fresh > 0"), stalled)
	assert.Equal(r.t, "rows", r.Count("ledger"), r.model.Served()+stalled)
}

func TestMeterCountsEachCallAndKeepsTheKey(t *testing.T) {
	forEach(t, append([]agent{opencodeOnOpenAI}, meteredAgents...), []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.model.Cached = cachedTokens
		r.Start()
		r.run("env >seen; cat .env >>seen")
		seen := r.Read("profiles/bob/seen") + fmt.Sprint(slices.Collect(maps.Values(r.environs())))
		assert.Contains(t, seen, "POSTERN_AGENT_KEY")
		assert.NotContains(t, seen, modelKey)
		sent := fmt.Sprint(r.model.Calls()[0].Header)
		assert.Contains(t, sent, modelKey)
		assert.NotContains(t, sent, r.getenv("POSTERN_AGENT_KEY"))
		r.wantLedger(0)
		assert.Equal(t, "rows without a model", r.Count("ledger WHERE model = ''"), 0)
		var dbg string
		_ = r.DB().QueryRow("select group_concat(model||':'||source) from ledger").Scan(&dbg)

		step, stalled := stall()
		r.model.Script(r.read("notes"), step)
		r.Say("@Bob work")
		r.Until("the call that stalls", func() bool { return isClosed(stalled) })
		r.Say("HALT all")
		r.Settle()
		assert.Equal(t, "halted turns", r.Count("turns WHERE state = 'halted'"), 1)
		r.wantLedger(1)
	})
}

// getenv returns a variable of the agent's processes.
func (r *agentRig) getenv(name string) string {
	return proc.Getenv(slices.Concat(slices.Collect(maps.Values(r.environs()))...), name)
}

func TestMeterCountsATurnThatTimesOut(t *testing.T) {
	forEach(t, meteredAgents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.model.Cached = cachedTokens
		step, stalled := stall()
		r.model.Script(r.read("notes"), step)
		r.Start()
		// On a busy machine the agent may need longer to start.
		for seconds := 6; !isClosed(stalled); seconds *= 2 {
			r.SetAndReload("bob", fmt.Sprintf("AGENT_TIMEOUT=%ds", seconds))
			r.Say("@Bob work")
			r.Settle()
		}
		assert.Equal(t, "turns that did not fail", r.Count("turns WHERE state != 'failed'"), 0)
		r.wantLedger(1)
	})
}

func TestMeterStopsARunawayAtItsLimit(t *testing.T) {
	forEach(t, meteredAgents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.Set("bob", "AGENT_PRICE=input=1000, output=0", "AGENT_MAX_COST_PER_DAY=3.50") // A call costs a dollar.
		for i := range 20 {
			r.model.Script(r.read(fmt.Sprint("notes", i)))
		}
		r.Start().Say("@Bob work")
		notice := r.Hear("Postern", r.General, "Continue")
		assert.Contains(t, notice.Content, "$3.50")
		r.Settle()
		// The fourth call begins under the limit. An aside, such as for a title, may be in flight beside it.
		served, asides := r.model.Served(), r.model.Served()-len(r.model.Calls())
		if served < 4 || served > 4+min(asides, 1) {
			t.Errorf("the model served %d calls, %d of them asides", served, asides)
		}
		r.wantLedger(0)

		r.model.Rescript(model.Say("I am done."))
		r.Press(r.You, notice, "Continue")
		r.Hear("Bob", r.General, "I am done.")
		r.wantLedger(0)
	})
}

// Postern ends a turn at its first refusal. So that the agent has the time to
// retry, the model gives it a refusal that it has fetched from the meter.
func TestMetersRefusalIsShownAndNotRetried(t *testing.T) {
	forEach(t, meteredAgents, []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		meter := "127.0.0.1:" + r.Start().Read("meter.port")
		r.model.Script(model.Step{Handler: &httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
			api := map[string]*provider.Provider{"/v1/messages": provider.Anthropic, "/v1/responses": provider.OpenAI}[p.In.URL.Path]
			if api == nil {
				api = provider.Gemini
			}
			p.Out.URL, p.Out.Body, p.Out.ContentLength = &url.URL{Scheme: "http", Host: meter, Path: "/" + api.Name}, nil, 0
		}}})
		r.Say("@Bob work")
		r.Settle()
		assert.Equal(t, "calls", len(r.model.Calls()), 1)
		assert.Contains(t, strings.Join(r.Lines(r.General), "\n"), "Postern: this call has no agent key")
	})
}

// The test stands for a process that HALT cannot find, and that has kept the agent's variables.
func TestEscapedProcessLosesItsModel(t *testing.T) {
	forEach(t, meteredAgents[:1], []confinement{unconfined}, func(t *testing.T, r *agentRig) {
		r.model.Script(model.Say("Hello."))
		r.Start().Say("@Bob hello")
		r.Settle()
		address, key := r.getenv("ANTHROPIC_BASE_URL"), r.getenv("ANTHROPIC_API_KEY")
		call := func() string {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address+"/v1/messages", strings.NewReader("{}"))
			assert.NoError(t, err)
			request.Header.Set("X-Api-Key", key)
			answer, err := http.DefaultClient.Do(request)
			assert.NoError(t, err)
			defer answer.Body.Close()
			body, err := io.ReadAll(answer.Body)
			assert.NoError(t, err)
			return string(body)
		}
		assert.Contains(t, call(), "An aside.")
		r.Postern("halt")
		assert.Contains(t, call(), "Postern: ")
		r.Postern("resume")
		r.Until("the key to be void", func() bool { return r.Count("agent_keys WHERE voided = 0") == 0 })
		assert.Contains(t, call(), "void")
		r.wantLedger(0)
	})
}

func TestSubscriptionPassesThroughTheMeter(t *testing.T) {
	const token = "sk-ant-oat01-made-up"
	claims := `{"exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account", "chatgpt_user_id": "user"}}`
	login := fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": "2099-01-01T00:00:00Z",
		"tokens": {"id_token": "e30.%s.e30", "access_token": %q, "refresh_token": "none", "account_id": "account"}}`,
		base64.RawURLEncoding.EncodeToString([]byte(claims)), token)
	subscribers := []agent{
		claude.metered("claude", "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN="+token),
		plainCodex.withFile(".codex/auth.json", login).metered("codex", "OPENAI_BASE_URL=MODEL_URL/v1"),
	}
	forEach(t, subscribers, []confinement{confined}, func(t *testing.T, r *agentRig) {
		r.model.Script(model.Say("Hello."))
		r.Start().Say("@Bob hello")
		r.Settle()
		r.WantLines(r.General, "you: @Bob hello", "Bob: Hello.")
		assert.Equal(t, "the login", r.model.Calls()[0].Header.Get("Authorization"), "Bearer "+token)
		r.wantLedger(0)
		assert.Equal(t, "rows of the subscription", r.Count("ledger WHERE source = 'subscription' AND cost IS NULL"), r.model.Served())
	})
}

func TestMeterCountsACommandOfTheExecAdapter(t *testing.T) {
	commands := []agent{
		claude.metered("claude", "AGENT_ADAPTER=exec", "AGENT_COMMAND=claude-agent-acp --cli -p"),
		plainCodex.metered("codex", "AGENT_ADAPTER=exec", "OPENAI_BASE_URL=MODEL_URL/v1", "CODEX_API_KEY="+modelKey,
			`AGENT_COMMAND=sh -c 'codex exec -c openai_base_url="$OPENAI_BASE_URL" --skip-git-repo-check -'`),
	}
	forEach(t, commands, []confinement{confined}, func(_ *testing.T, r *agentRig) {
		r.model.Script(model.Say("Hello."))
		r.Start().Say("@Bob hello")
		r.Settle()
		r.WantLines(r.General, "you: @Bob hello", "Bob: Hello.")
		r.wantLedger(0)
	})
}

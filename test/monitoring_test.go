package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"postern/internal/harness/assert"
	"postern/test/internal/rig"
)

// A prometheus is the real program, scraping a rig by the files in deploy/.
type prometheus struct {
	t       *testing.T
	r       *rig.Rig
	address string
}

func startPrometheus(t *testing.T, r *rig.Rig) prometheus {
	t.Helper()
	rig.Need(t, "prometheus")
	dir := t.TempDir()
	tool(t, "..", "cp", "-r", "deploy/prometheus/.", dir)
	tool(t, dir, "sed", "-i", "s/15s/200ms/; s/postern:8750/"+strings.TrimPrefix(r.URL(), "http://")+"/", "prometheus.yml")
	cmd := exec.Command("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	cmd.Dir = dir
	return prometheus{t, r, rig.Serve(t, cmd, `msg="Listening on" .*address=(\S+)`)}
}

// await waits until a query has a result.
func (p prometheus) await(query string) {
	p.t.Helper()
	p.r.Until(query, func() bool {
		response, err := http.Get("http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(query))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusBadRequest {
			p.t.Fatalf("Prometheus refuses the query %s", query)
		}
		var answer struct{ Data struct{ Result []any } }
		return json.NewDecoder(response.Body).Decode(&answer) == nil && len(answer.Data.Result) > 0
	})
}

func TestTheAlertRulesFireOnFaultsOnly(t *testing.T) {
	t.Parallel()
	assert.Contains(t, tool(t, "testdata", "promtool", "test", "rules", "alerts_test.yml"), "SUCCESS")
}

func TestPrometheusScrapesPosternAndRaisesAnAlert(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "DISCORD_ALLOW_BOTS=sometimes")
	p := startPrometheus(t, r.Start())
	p.await(`postern_ready == 1`)
	p.await(`count(ALERTS{alertname="PosternProfileDown", profile="bob"}) == 1`)
}

func TestEveryQueryOfTheDashboardShowsWhatHappened(t *testing.T) {
	r := newRig(t)
	r.Set("bob", "AGENT_MAX_TOKENS_PER_DAY=200")
	r.Agents.Answer("bob", func(t rig.Turn) string {
		t.Stream(fmt.Sprint("Answer ", t.Number), "stop")
		fmt.Fprint(t.Response, `data: {"choices":[],"usage":{"prompt_tokens":80,"completion_tokens":20,"cost":0.5,`+
			`"prompt_tokens_details":{"cached_tokens":60}}}`+"\n\ndata: [DONE]\n\n")
		return rig.Handled
	})
	r.Agents.Answer("kimmy", spends("I name no price."))
	r.Start()
	round := func() {
		r.Say("@Bob @Kimmy hello")
		r.Settle()
	}
	round() // Prometheus sees a counter rise only from its first sample on.
	p := startPrometheus(t, r)
	p.await("postern_cost_usd_total")
	round()
	round()
	r.Hear("Postern", r.General, "Held **Bob**")
	r.Postern("halt", "stella")

	// Any other query must be above zero.
	want := map[string]string{"Routing": "== 1", "Halts": "== 1", "Agents down": "== 1", "Cached input": "< 0.75 > 0.1", "Pipeline runs": "== 0"}
	variables := strings.NewReplacer("$__range", "5m", "$__interval", "5m", "$__rate_interval", "5m")
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	data, err := os.ReadFile("../deploy/grafana/dashboards/postern.json")
	assert.NoError(t, err)
	assert.NoError(t, json.Unmarshal(data, &dashboard))
	for _, panel := range dashboard.Panels {
		condition, ok := want[panel.Title]
		if delete(want, panel.Title); !ok {
			condition = "> 0"
		}
		for _, target := range panel.Targets {
			p.await("(" + variables.Replace(target.Expr) + ") " + condition)
		}
	}
	assert.Equal(t, "panels that are missing", len(want), 0)
}

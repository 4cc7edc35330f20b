package cost

import (
	"math"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAmountsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]USD{
		"5": 5e6, "$5": 5e6, " $ 5 ": 5e6, "5$": 5e6, "5 USD": 5e6, "US$5.00": 5e6, "0.5": 5e5, ".50": 5e5, "$1,000": 1e9, "0.000001": 1, "0.07": 70_000,
	} {
		if got, err := ParseUSD(text); got != want || err != nil {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"1,50", "0,500", "€5", "-5", "5k", "1e3", "NaN", "$", "5.", "0.0000001", "1000000", "5 a day"} {
		if got, err := ParseUSD(text); err == nil {
			t.Errorf("%q is taken for %d", text, got)
		}
	}
}

func TestNoAmountAboveZeroShowsAsZero(t *testing.T) {
	for amount, want := range map[USD]string{0: "$0.00", 1: "$0.000001", 150: "$0.0001", 3750: "$0.0037", 50_000: "$0.05", 1_234_567: "$1.23", 5e6: "$5.00"} {
		if got := amount.String(); got != want {
			t.Errorf("%d shows as %s, want %s", amount, got, want)
		}
	}
}

func TestPricesAsPeopleWriteThem(t *testing.T) {
	const usual = "input=3, cached=0.3, output=15"
	for text, want := range map[string]string{
		usual: usual, "output=15,input=3,cached=.3": usual, "Input: $3; Cached: $0.30; Output: $15": usual, "input = 3 cached = 0.3 output = 15,": usual,
		"input=3, output=15": "input=3, cached=3, output=15", "FREE": "free", "0": "free", "input=0, output=0": "free",
		"input=3, cache_write=3.75, cached=0.3, output=15": "input=3, cached=0.3, cache_write=3.75, output=15",
	} {
		if got, err := ParsePrice(text); got.String() != want || err != nil {
			t.Errorf("%q is %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"3": "as in", "input=3": "both", "input=3, input=4, output=5": "at most once", "in=3, out=15": "nothing else",
		"input=0,3, output=15": "as in", "input=-3, output=15": "as in", "input=1.2.3, output=1": "as in",
	} {
		if _, err := ParsePrice(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestEachKindOfTokenHasItsPrice(t *testing.T) {
	price := Price{Input: 3e6, Cached: 3e5, CacheWrite: 375e4, Output: 15e6}
	u := Usage{Input: 13_000, Cached: 10_000, CacheWrite: 2000, CacheWriteHour: 400, Output: 500}
	if got, want := price.Of(u), USD(1000*3+10_000*0.3+1600*3.75+400*6+500*15); got != want {
		t.Errorf("cost %d, want %d", got, want)
	}
	absurd := Usage{Input: math.MaxInt64, Output: math.MaxInt64, Cached: -1}.Clamped()
	if got := price.Of(absurd); got != maxUSD {
		t.Errorf("an absurd usage costs %d, want %d", got, maxUSD)
	}
}

func TestThePriceTable(t *testing.T) {
	const sonnet = "input=3, cached=0.3, cache_write=3.75, output=15"
	for _, c := range []struct{ address, model, want string }{
		{"", "claude-sonnet-4-5-20250929", sonnet},
		{"http://127.0.0.1:4000/v1", "Claude-Sonnet-4-5", sonnet},
		{"", "claude-sonnet-4-6[1m]", sonnet},
		{"", "claude-opus-5-5", "input=4, cached=0.2, cache_write=5, output=20"}, // Claude Code's default.
		// catwalk has the price of a cache's read in one column for some models, and in the other for the rest.
		{"https://api.openai.com/v1", "gpt-5.5", "input=5, cached=0.5, output=30"},
		{"https://api.openai.com/v1", "gpt-4o-2024-08-06", "input=2.5, cached=1.25, output=10"},
		{"", "models/gemini-3.5-flash-lite", "input=0.3, cached=0.03, output=2.5"},
		{"", "gpt-5.5-pro", "input=30, cached=30, output=180"},
		{"http://127.0.0.1:11434/v1", "llama3.2", ""},
		{"", "gpt-5-imaginary", ""},
		{"", "", ""},
	} {
		if got, ok := ListPrice(c.address, c.model); ok != (c.want != "") || ok && got.String() != c.want {
			t.Errorf("%s at %q: %s, %v; want %q", c.model, c.address, got, ok, c.want)
		}
	}
	const hosted = "openai/gpt-oss-120b" // Its weights are open, so only a host has a price for it.
	_, atHost := ListPrice("https://openrouter.ai/api/v1", hosted)
	if _, local := ListPrice("http://127.0.0.1:8080/v1", hosted); !atHost || local {
		t.Errorf("%s has a price at its host: %v, and on this machine: %v", hosted, atHost, local)
	}
}

func TestProvidersReports(t *testing.T) {
	anthropic := func(usage gjson.Result) Usage {
		return FromAnthropic(usage, FromAnthropic(gjson.Parse(`{"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 30, "output_tokens": 1}`), Usage{}))
	}
	for _, c := range []struct {
		name  string
		read  func(gjson.Result) Usage
		usage string
		want  Usage
	}{
		{"chat", FromOpenAI, `{"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}}`, Usage{Input: 100, Output: 5, Cached: 80}},
		{"responses", FromOpenAI, `{"input_tokens": 100, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 80}}`, Usage{Input: 100, Output: 5, Cached: 80}},
		{"thinking only in the total", FromOpenAI, `{"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 400}`, Usage{Input: 100, Output: 300}},
		{"a cost", FromOpenAI, `{"cost": 0.25, "is_byok": false, "cost_details": {"upstream_inference_cost": 0.25}}`, Usage{Cost: 250_000, Reported: true}},
		{"a fee", FromOpenAI, `{"cost": 0.05, "is_byok": true, "cost_details": {"upstream_inference_cost": 1}}`, Usage{Cost: 1_050_000, Reported: true}},
		{"a fee that is not called one", FromOpenAI, `{"cost": 0, "cost_details": {"upstream_inference_cost": 1}}`, Usage{Cost: 1e6, Reported: true}},
		{"nonsense", FromOpenAI, `{"prompt_tokens": 5, "completion_tokens": -3, "prompt_tokens_details": {"cached_tokens": 9}, "cost": -1}`, Usage{Input: 5, Cached: 5}},
		{"null", FromOpenAI, `null`, Usage{}},
		{"the end of a message", anthropic, `{"input_tokens": null, "output_tokens": 7}`, Usage{Input: 120, Output: 7, Cached: 80, CacheWrite: 30}},
		{"gemini", FromGemini, `{"promptTokenCount": 100, "cachedContentTokenCount": 80, "candidatesTokenCount": 5, "thoughtsTokenCount": 20}`, Usage{Input: 100, Output: 25, Cached: 80}},
	} {
		if got := c.read(gjson.Parse(c.usage)); got != c.want {
			t.Errorf("%s: %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestASumIsReportedOnlyIfEveryPartIs(t *testing.T) {
	reported, counted := Usage{Input: 1, Cost: 5, Reported: true}, Usage{Input: 1}
	for _, c := range []struct {
		a, b Usage
		want bool
	}{{Usage{}, reported, true}, {reported, Usage{}, true}, {reported, reported, true}, {reported, counted, false}, {counted, reported, false}} {
		if got := c.a.Plus(c.b).Reported; got != c.want {
			t.Errorf("%+v and %+v: reported is %v", c.a, c.b, got)
		}
	}
}

func TestAnUnknownCostNeverShowsAsZero(t *testing.T) {
	for want, total := range map[string]Total{
		"unknown":                      {Rows: 1, Unknown: 1},
		"at least $1.00":               {Rows: 2, Unknown: 1, Cost: Dollar},
		"about $1.00":                  {Rows: 1, Estimated: 1, Cost: Dollar},
		"1,005 tokens by subscription": {Rows: 1, Subscription: 1, Fresh: 1000, Output: 5},
		"$0.00":                        {Rows: 1, Fresh: 1000},
	} {
		if got := total.String(); got != want {
			t.Errorf("%+v shows as %q, want %q", total, got, want)
		}
	}
}

package meter

import (
	"compress/gzip"
	"io"
	"net/http"
	"testing"

	"postern/internal/cost"
	"postern/internal/harness/assert"
	"postern/internal/harness/loopback"
	"postern/internal/work"
)

func TestAnswerPassesUnchangedAndIsRecorded(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, say(s.answer), everyKey...)
			got := f.send(f.request(s.endpoint))
			assert.Equal(t, "status", got.status, http.StatusOK)
			assert.Equal(t, "body", got.body, s.answer)

			row := <-f.ledger.recorded
			assert.Equal(t, "usage", row.Usage, s.want)
			assert.Equal(t, "turn", row.Actor.Turn, bob.Turn)
			assert.Equal(t, "route", row.Route.ID, "bob")
			assert.Contains(t, row.Address, f.provider.URL+"/base")
			assert.Equal(t, "final and paid by a key", row.Final && !row.Subscription, true)
			assert.Equal(t, "rows", len(f.rows()), 1)
		})
	}
}

func TestCompressedAnswerIsRead(t *testing.T) {
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
		z := gzip.NewWriter(w)
		defer z.Close()
		_, _ = io.WriteString(z, wholeMessage)
	}, everyKey...)
	r := f.request(messages)
	r.Header.Set("Accept-Encoding", "br, zstd")
	assert.Equal(t, "body", f.send(r).body, wholeMessage)
	assert.Equal(t, "usage", (<-f.ledger.recorded).Usage, claudeUsage)
}

// await reads as much of an answer as a text has.
func await(t *testing.T, body io.Reader, text string) {
	t.Helper()
	_, err := io.CopyN(io.Discard, body, int64(len(text)))
	assert.NoError(t, err)
}

func TestUsageCountsBeforeTheChildHasReadIt(t *testing.T) {
	f := newFixture(t, sayAndHang(wholeMessage), everyKey...)
	body := f.open(f.request(messages))
	await(t, body, wholeMessage)
	assert.Equal(t, "usage", f.ledger.latest.Load().Usage, claudeUsage)

	assert.NoError(t, body.Close()) // As Codex does, without waiting for the stream's end.
	assert.Equal(t, "usage", (<-f.ledger.recorded).Usage, claudeUsage)
}

func TestCallThatIsCutOffGetsAnEstimate(t *testing.T) {
	cuts := map[string]func(*fixture, io.Closer){
		"by the child":    func(_ *fixture, body io.Closer) { _ = body.Close() },
		"by the provider": func(f *fixture, _ io.Closer) { f.provider.CloseClientConnections() },
		"by a HALT":       func(f *fixture, _ io.Closer) { f.refuse(work.ErrHalted) },
		"by a shutdown": func(f *fixture, _ io.Closer) {
			f.Close()
			assert.Equal(f.t, "rows recorded", len(f.ledger.recorded), 1)
		},
	}
	for name, cut := range cuts {
		for _, s := range []struct {
			endpoint endpoint
			start    string
			want     cost.Usage
		}{
			{messages, events(messageStart, messageText), cost.Usage{Model: "claude", Input: 1000, Cached: 900, CacheWrite: 90, Output: 10, Estimated: true}},
			{responses, events(`{"delta":"12345678"}`), cost.Usage{Model: "asked", Input: 100, Output: 2, Estimated: true}},
			{completions, events(chatText), cost.Usage{Model: "gpt", Input: 100, Output: 2, Estimated: true}},
			{generate, events(geminiText), cost.Usage{Model: "asked", Input: 1000, Output: 2, Estimated: true}},
		} {
			t.Run(name+s.endpoint.path, func(t *testing.T) {
				f := newFixture(t, sayAndHang(s.start), everyKey...)
				body := f.open(f.request(s.endpoint))
				await(t, body, s.start)
				cut(f, body)
				assert.Equal(t, "usage", (<-f.ledger.recorded).Usage, s.want)
			})
		}
	}
}

func TestLongCallIsStoredBeforeItEnds(t *testing.T) {
	for name, s := range map[string]struct {
		status int
		want   cost.Usage
	}{
		"success": {http.StatusOK, gptUsage},
		"error":   {http.StatusInternalServerError, cost.Usage{Model: "asked"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var f *fixture
			f = newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
				if stored := <-f.ledger.flushed; stored.Final || stored.Usage != (cost.Usage{Model: "asked", Input: 100, Estimated: true}) {
					t.Errorf("stored %+v in mid-call", stored)
				}
				w.WriteHeader(s.status)
				_, _ = io.WriteString(w, chatUsage)
			}, everyKey...)
			f.send(f.request(completions))
			last := <-f.ledger.recorded
			assert.Equal(t, "usage", last.Usage, s.want)
			assert.Equal(t, "withdrawn", last.Withdrawn, s.status != http.StatusOK)
			assert.Equal(t, "rows", len(f.rows()), 1)
		})
	}
}

func TestWhatCostsNothingMakesNoRow(t *testing.T) {
	for name, s := range map[string]struct {
		answer http.HandlerFunc
		change func(*fixture, *http.Request)
		status int
	}{
		"an error":             {http.NotFound, func(*fixture, *http.Request) {}, http.StatusNotFound},
		"an error in a stream": {say(events(`{"type":"error"}`)), func(*fixture, *http.Request) {}, http.StatusOK},
		"a GET":                {say(wholeMessage), func(_ *fixture, r *http.Request) { r.Method = http.MethodGet }, http.StatusOK},
		"counting tokens":      {say(`{"input_tokens":5}`), func(_ *fixture, r *http.Request) { r.URL.Path += "/count_tokens" }, http.StatusOK},
		"no provider":          {nil, func(f *fixture, _ *http.Request) { f.configure("ANTHROPIC_BASE_URL=http://" + loopback.Reserve(f.t)) }, http.StatusBadGateway},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, s.answer, everyKey...)
			r := f.request(messages)
			s.change(f, r)
			assert.Equal(t, "status", f.send(r).status, s.status)
			for _, row := range f.rows() { // On a slow machine the call lasts long enough for an estimate.
				assert.Equal(t, "the row is withdrawn", row.Withdrawn, true)
			}
		})
	}
}

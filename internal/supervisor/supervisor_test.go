package supervisor_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"postern/internal/panics"
	"postern/internal/supervisor"
	"postern/profiles"
)

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func get(h http.Handler) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w
}

func reporter(log io.Writer) (_ *panics.Reporter, metrics func() string) {
	registry := prometheus.NewRegistry()
	return panics.NewReporter(slog.New(slog.NewTextHandler(log, nil)), registry),
		func() string { return get(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})).Body.String() }
}

func TestARunThatPanicsIsStartedAgainAfterAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		r, metrics := reporter(&log)
		s, starts, began := supervisor.New(r), make(chan time.Duration, 3), time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		s.Add(supervisor.Part{Name: "jobs", Run: func(context.Context) error {
			if starts <- time.Since(began); len(starts) < cap(starts) {
				panic("boom")
			}
			return nil
		}})
		if err := s.Run(ctx, func() { t.Error("the panic began a shutdown") }); err != nil {
			t.Fatal(err)
		}
		for _, want := range []time.Duration{0, time.Second, 3 * time.Second} {
			if got := <-starts; got != want {
				t.Errorf("started after %s, want %s", got, want)
			}
		}
		wantText(t, strings.Join(s.Warnings(), "\n"), "jobs had to be restarted", "boom")
		wantText(t, log.String(), "supervisor_test.go")
		wantText(t, metrics(), `postern_panics_total{part="jobs"} 2`)
	})
}

func TestAFailedPartBeginsTheShutdown(t *testing.T) {
	for want, part := range map[string]supervisor.Part{
		"address in use": {Run: func(context.Context) error { return errors.New("address in use") }},
		"boom":           {NoRestart: true, Run: func(context.Context) error { panic("boom") }},
	} {
		r, _ := reporter(io.Discard)
		s := supervisor.New(r)
		s.Add(part)
		s.Add(supervisor.Part{Run: func(ctx context.Context) error { <-ctx.Done(); return nil }})
		if err := s.Run(context.WithCancel(t.Context())); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPanicInOnePartLeavesTheOthersWorking(t *testing.T) {
	r, metrics := reporter(io.Discard)
	s, called := supervisor.New(r), ""
	s.Add(supervisor.Part{
		Name:         "broken",
		Prune:        func(context.Context, time.Time) error { panic("in Prune") },
		AfterCommand: func(context.Context) error { panic("in AfterCommand") },
		Warnings:     func() []string { panic("in Warnings") },
		Health:       func(*profiles.Profile) error { panic("in Health") },
		Reload:       func() { panic("in Reload") },
	})
	s.Add(supervisor.Part{
		Prune:    func(context.Context, time.Time) error { called += "prune "; return nil },
		Warnings: func() []string { return []string{"a real warning"} },
		Reload:   func() { called += "reload" },
	})
	err := errors.Join(s.Prune(t.Context(), time.Now()), s.AfterCommand(t.Context()), s.Health(nil))
	s.Reload()
	wantText(t, err.Error(), "in Prune", "in AfterCommand", "in Health")
	wantText(t, strings.Join(s.Warnings(), "\n"), "in Warnings", "a real warning")
	wantText(t, called, "prune reload")
	wantText(t, metrics(), `postern_panics_total{part="broken"} 5`)
}

package panics

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

func TestAPanicBecomesAnErrorAndIsReportedOnce(t *testing.T) {
	var log strings.Builder
	registry := prometheus.NewRegistry()
	outer := NewReporter(slog.New(slog.NewTextHandler(&log, nil)), registry)
	inner := NewReporter(outer.log, registry)

	err := outer.Catch("core", func() error { return inner.Catch("turn", func() error { panic("out of range") }) })
	if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v, want the panic as an error", err)
	}
	if err := outer.Catch("core", func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v, want the function's own error", err)
	}
	if strings.Count(log.String(), "recovered") != 1 || !strings.Contains(log.String(), "panics_test.go") {
		t.Errorf("want one report, with the stack:\n%s", &log)
	}
	families, _ := registry.Gather()
	for _, m := range families[0].GetMetric() {
		part := m.GetLabel()[0].GetValue()
		if got, want := m.GetCounter().GetValue(), map[string]float64{"turn": 1}[part]; got != want {
			t.Errorf("%s counts %v panics, want %v", part, got, want)
		}
	}
}

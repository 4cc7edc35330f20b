package test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"postern/internal/harness/assert"
)

func TestConsolePrintsALinkThatStaysOutOfTheLog(t *testing.T) {
	r := newRig(t).Start()
	var link struct{ URL string }
	if err := json.Unmarshal([]byte(r.Postern("console", "--json")), &link); err != nil {
		t.Fatal(err)
	}
	page, code, _ := strings.Cut(link.URL, "#")
	assert.Equal(t, "the link's page", page, r.URL()+"/console/login")
	assert.Equal(t, "the code's length", len(code), 26)
	assert.NotContains(t, r.Log(), code)
	status, _ := r.Get("/console")
	assert.Equal(t, "the page without a session", status, http.StatusUnauthorized)

	for _, base := range []string{"https://postern.example", "https://postern.example/console/"} {
		assert.Contains(t, r.Postern("console", "--qr", "--url", base), "https://postern.example/console/login#", "within 10 minutes", "█▀")
	}
	out, _ := r.Command("console", "--sandbox").CombinedOutput()
	assert.Contains(t, string(out), "start `postern sandbox` first")
}

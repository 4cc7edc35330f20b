package transcribe

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"postern/internal/chat"
	"postern/internal/setting"
)

// call has a server transcribe a note. env follows the server's address in the root file.
func call(t *testing.T, env string, serve http.HandlerFunc) (string, error) {
	t.Helper()
	server := httptest.NewServer(serve)
	defer server.Close()
	s, err := setting.Keys.Root(".env", "POSTERN_TRANSCRIBE_URL="+server.URL+env, nil)
	if err != nil {
		t.Fatal(err)
	}
	client := Client{Settings: func() *setting.Scope { return s }}
	text, _, err := client.Transcribe(t.Context(), chat.File{Name: "note.ogg", Data: []byte("OggS")}, time.Second)
	return text, err
}

func TestRequestGoesToTheEndpointHoweverItIsWritten(t *testing.T) {
	for path, want := range map[string]string{
		"/v1/": "/v1/audio/transcriptions", "": "/audio/transcriptions", "/inference": "/inference",
		"/v1/audio/transcriptions?api-version=1": "/v1/audio/transcriptions?api-version=1",
	} {
		got, err := call(t, path+"\nPOSTERN_TRANSCRIBE_API_KEY=key", func(w http.ResponseWriter, r *http.Request) {
			_, file, _ := r.FormFile("file")
			fmt.Fprintf(w, `{"text":"%s %s %s %s"}`, r.URL, r.Header.Get("Authorization"), r.FormValue("model"), file.Filename)
		})
		if want += " Bearer key whisper-1 note.ogg"; err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestFailureNamesItsCauseAndRemedy(t *testing.T) {
	for _, tt := range []struct {
		status     int
		body, want string
	}{
		{401, `{"error":{"message":"Incorrect key"}}`, "check POSTERN_TRANSCRIBE_API_KEY. It says: Incorrect key"},
		{404, `{"detail":"Not Found"}`, "check POSTERN_TRANSCRIBE_URL"},
		{307, ``, "answered 307"},
		{200, `{"error":"failed to read audio data"}`, "--convert"},
		{200, `<html>`, "no transcript"},
		{200, `{"text":"` + strings.Repeat("a", maxText+1) + `"}`, "repeated itself"},
		{200, strings.Repeat(" ", maxAnswer+1), "too large"},
	} {
		_, err := call(t, "", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(tt.status)
			fmt.Fprint(w, tt.body)
		})
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestSlowServerTimesOut(t *testing.T) {
	_, err := call(t, "\nPOSTERN_TRANSCRIBE_TIMEOUT=20ms", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	if err == nil || !strings.Contains(err.Error(), "raise POSTERN_TRANSCRIBE_TIMEOUT") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyWordsAreKept(t *testing.T) {
	for transcript, want := range map[string]string{
		" Halt.\n [BLANK_AUDIO]\n": "Halt.", `"Halt."`: "Halt.", ">> Bob,\n go.": "Bob, go.", "- Halt.": "Halt.",
		"(wind blowing) [Music] ...": "", "Use (only) staging.": "Use (only) staging.",
	} {
		if got := words(transcript); got != want {
			t.Errorf("%q: got %q, want %q", transcript, got, want)
		}
	}
}

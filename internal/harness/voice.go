package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/internal/sandbox"
)

// A Transcriber is a transcription server for which the audio is its own transcript.
type Transcriber struct {
	mu    sync.Mutex
	heard []string
	held  map[string]chan struct{}
}

// Transcribe sets a transcription server. Audio that starts with { is the whole of its answer.
func (r *Rig) Transcribe(lines ...string) *Transcriber {
	s := &Transcriber{held: make(map[string]chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	r.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	r.Set("", append(lines, "POSTERN_TRANSCRIBE_URL="+server.URL+"/v1")...)
	return s
}

// Speak posts the operator's voice note of three seconds in #general.
func (r *Rig) Speak(words string, options ...sandbox.PostOption) sandbox.Message {
	return r.Discord.Post(r.You, r.General, "", append([]sandbox.PostOption{Voice(words)}, options...)...)
}

// Voice makes a message a voice note of three seconds.
func Voice(words string) sandbox.PostOption { return sandbox.AsVoiceNote([]byte(words), 3*time.Second) }

// Hold makes the server wait with its answer for some words, until release is called.
func (s *Transcriber) Hold(words string) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	released := make(chan struct{})
	s.held[words] = released
	return func() { close(released) }
}

// Heard returns the audio of every request so far.
func (s *Transcriber) Heard() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *Transcriber) serve(w http.ResponseWriter, r *http.Request) {
	file, _, err := r.FormFile("file")
	if err != nil || r.URL.Path != "/v1/audio/transcriptions" {
		http.NotFound(w, r)
		return
	}
	audio, _ := io.ReadAll(file)
	_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a client that hangs up.
	words := string(audio)
	s.mu.Lock()
	s.heard = append(s.heard, words)
	released := s.held[words]
	s.mu.Unlock()
	if released != nil {
		select {
		case <-released:
		case <-r.Context().Done():
			return
		}
	}
	if strings.HasPrefix(words, "{") {
		_, _ = w.Write(audio)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]string{"text": words})
}

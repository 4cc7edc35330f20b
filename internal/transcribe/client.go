// Package transcribe turns speech into text, by OpenAI's /audio/transcriptions.
// Whisper servers speak that too.
package transcribe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/cost"
	"postern/internal/setting"
)

// maxAnswer bounds the server's answer, in bytes.
const maxAnswer = 1 << 20

// A Client calls the server that the root's settings name. Any goroutine may use it.
type Client struct {
	Settings func() *setting.Scope
}

// Enabled reports whether a server is set.
func (c Client) Enabled() bool { return keyURL.Get(c.Settings()) != "" }

// Quote returns what is known of a transcription before it begins: its model and its price.
func (c Client) Quote() cost.AudioUsage {
	s := c.Settings()
	return cost.AudioUsage{Usage: cost.Usage{Model: keyModel.Get(s)}, Price: keyPrice.Get(s)}
}

// Transcribe returns the words in audio of a given length, as one line, which is empty if
// there are none. What was used is returned with an error too. The error ends in the remedy.
func (c Client) Transcribe(ctx context.Context, audio chat.File, length time.Duration) (string, cost.AudioUsage, error) {
	s, used := c.Settings(), c.Quote()
	timeout := keyTimeout.Get(s)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("the transcription server took more than %s; raise %s, or use a smaller model", timeout, keyTimeout.Name))
	defer cancel()
	a, err := post(ctx, s, audio)
	if err != nil {
		return "", used, cmp.Or(context.Cause(ctx), err)
	}
	text, err := a.text()
	if err != nil {
		return "", used, err
	}
	used.Usage, used.Length = a.usage(used.Model), cmp.Or(a.length(), length)
	return words(text), used, nil
}

// endpoint completes a base such as https://api.openai.com/v1. /inference is whisper.cpp's own path.
func endpoint(address string) (*url.URL, error) {
	const path = "/audio/transcriptions"
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return nil, errors.New(keyURL.Name + " is not set")
	}
	if u.Path = strings.TrimRight(u.Path, "/"); strings.HasSuffix(u.Path, path) || strings.HasSuffix(u.Path, "/inference") {
		return u, nil
	}
	return u.JoinPath(path), nil
}

// post sends the audio once. It follows no redirect, so the key and the audio go only where the setting says.
func post(ctx context.Context, s *setting.Scope, audio chat.File) (answer, error) {
	u, err := endpoint(keyURL.Get(s))
	if err != nil {
		return answer{}, err
	}
	body, contentType := form(keyModel.Get(s), audio)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, u.String(), body)
	if err != nil {
		return answer{}, err
	}
	req.Close = true // Notes are rare, so an idle connection would only go stale.
	req.Header.Set("Content-Type", contentType)
	if key := keyAPIKey.Get(s); key != "" {
		req.Header.Set("Authorization", "Bearer "+key.Reveal())
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	in, err := client.Do(req)
	if err != nil { // It is unwrapped, since the address may hold a key.
		return answer{}, fmt.Errorf("the transcription server did not answer (%w); check that it runs at %s", errors.Unwrap(err), keyURL.Name)
	}
	defer in.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, in.Body, maxAnswer))
	if err != nil {
		return answer{}, fmt.Errorf("cannot read the transcription server's answer: %w", err)
	}
	return answer{status: in.StatusCode, header: in.Header, body: data}, nil
}

// form encodes a request. It asks for json, the one format that every model has. Writing to memory cannot fail.
func form(model string, audio chat.File) (_ io.Reader, contentType string) {
	body := new(bytes.Buffer)
	w := multipart.NewWriter(body)
	_ = w.WriteField("model", model)
	_ = w.WriteField("response_format", "json")
	file, _ := w.CreateFormFile("file", audio.Name) // OpenAI tells the format by the name.
	_, _ = file.Write(audio.Data)
	_ = w.Close()
	return body, w.FormDataContentType()
}

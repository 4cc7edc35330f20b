package github

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	api "github.com/google/go-github/v93/github"

	"postern/internal/secret"
)

const (
	// maxDelivery has room for the longest issue, however it is escaped.
	maxDelivery = 1 << 20
	// deliveryTimeout is how long GitHub itself waits for an answer.
	deliveryTimeout = 10 * time.Second
)

// ErrTooLarge means that a delivery was not read.
var ErrTooLarge = errors.New("the body is over 1 MiB; have the webhook send only the events that docs/pipeline.md lists")

// A Delivery is the request of a webhook. Anyone may have sent it.
type Delivery struct {
	header http.Header
	body   []byte
}

// ReadDelivery reads a request, within a limit of size and one of time.
func ReadDelivery(w http.ResponseWriter, r *http.Request) (Delivery, error) {
	if r.ContentLength > maxDelivery {
		return Delivery{}, ErrTooLarge
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(deliveryTimeout)) // Fails only without a connection.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDelivery))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = ErrTooLarge
	}
	return Delivery{r.Header, body}, err
}

// SignedWith reports whether the sender knew a secret. An empty one signs nothing.
func (d Delivery) SignedWith(s secret.Value) bool {
	return s != "" && api.ValidateSignature(d.header.Get(api.SHA256SignatureHeader), d.body, []byte(s.Reveal())) == nil
}

// An Event is what a delivery tells.
type Event struct {
	// Digest is the same for a redelivery. The delivery's id is too, but no signature covers that.
	Digest string
	Repo   Repo // Empty for an event of a whole organisation.
	Issue  Issue
	// LabelEvent is zero unless an open issue got a label. Its time is that of the
	// issue's last change, which may be a little later.
	LabelEvent LabelEvent
	Pull       int // The pull request whose reviews or comments have changed, or zero.
}

// Event parses the body, in either of the two forms that GitHub offers.
func (d Delivery) Event() (Event, error) {
	body := d.body
	if encoded, isForm := strings.CutPrefix(string(body), "payload="); isForm {
		text, _ := url.QueryUnescape(encoded) // If this fails, so does the next step.
		body = []byte(text)
	}
	var payload struct {
		Action     string `json:"action"`
		Issue      Issue  `json:"issue"`
		Pull       Pull   `json:"pull_request"`
		Label      label  `json:"label"`
		Sender     user   `json:"sender"`
		Repository struct {
			Name Repo `json:"full_name"`
		} `json:"repository"`
	}
	if err := json.Unmarshal(body, &payload); err != nil {
		return Event{}, fmt.Errorf("the body is no event of GitHub's: %w", err)
	}
	e := Event{Digest: fmt.Sprintf("%x", sha256.Sum256(body)), Repo: payload.Repository.Name, Issue: payload.Issue}
	kind := d.header.Get(api.EventTypeHeader)
	switch {
	case kind == "pull_request_review", kind == "pull_request_review_comment":
		e.Pull = payload.Pull.Number
	case kind == "issue_comment" && e.Issue.Pull != nil:
		e.Pull = e.Issue.Number
	}
	if kind != "issues" || payload.Action != "labeled" || e.Issue.State == "closed" || e.Issue.Pull != nil {
		return e, nil
	}
	if e.Repo == "" || e.Issue.Number <= 0 || payload.Sender.Login == "" {
		return Event{}, errors.New("the event lacks its repository, its issue or its sender")
	}
	e.LabelEvent = LabelEvent{Label: payload.Label.Name, By: payload.Sender.Login, At: cmp.Or(e.Issue.Updated, time.Now())}
	return e, nil
}

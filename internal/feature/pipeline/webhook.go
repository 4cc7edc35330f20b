package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern/internal/github"
	"postern/profiles"
)

// storeTimeout is well within the ten seconds that GitHub waits.
const storeTimeout = 5 * time.Second

// ServeHTTP handles a webhook from GitHub. Its answers are for the person who
// reads "Recent Deliveries" there.
func (p *Pipeline) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := p.handleDelivery(w, r)
	p.metrics.deliveries.WithLabelValues(strconv.Itoa(status)).Inc()
	p.Log.Debug("a webhook was answered", "status", status, "answer", text)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}

func (p *Pipeline) handleDelivery(w http.ResponseWriter, r *http.Request) (status int, text string) {
	receivers := slices.DeleteFunc(pipelines(p.Settings()), func(profile *profiles.Profile) bool { return p.account(profile).WebhookSecret == "" })
	if len(receivers) == 0 {
		return http.StatusNotFound, "This route is off: no pipeline profile has a GITHUB_WEBHOOK_SECRET."
	}
	delivery, err := github.ReadDelivery(w, r)
	if errors.Is(err, github.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge, err.Error()
	} else if err != nil {
		return http.StatusBadRequest, "The body did not arrive whole."
	}
	receivers = slices.DeleteFunc(receivers, func(profile *profiles.Profile) bool { return !delivery.SignedWith(p.account(profile).WebhookSecret) })
	if len(receivers) == 0 {
		return http.StatusUnauthorized, "The signature is missing or wrong. The webhook's secret must be the same as GITHUB_WEBHOOK_SECRET."
	}
	event, err := delivery.Event()
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	receivers = slices.DeleteFunc(receivers, func(profile *profiles.Profile) bool { return listedRepo(profile, event.Repo) == "" })
	if len(receivers) == 0 && event.Repo != "" {
		return http.StatusUnprocessableEntity, fmt.Sprintf("%s is not in PIPELINE_REPOS.", event.Repo)
	}
	if event.Pull != 0 {
		return p.hintDelivery(r.Context(), receivers, event)
	}
	status, text = http.StatusOK, "Nothing to do: this is neither an open issue getting PIPELINE_LABEL, nor a review or a comment on a pull request."
	for _, profile := range receivers {
		if !strings.EqualFold(event.LabelEvent.Label, keyLabel.Get(profile.Settings)) {
			continue
		}
		// Another profile's success must not hide a failure, which asks for the delivery again.
		if own, answer := p.storeDelivery(r.Context(), profile, event); status != http.StatusServiceUnavailable {
			status, text = own, answer
		}
	}
	return status, text
}

func (p *Pipeline) storeDelivery(ctx context.Context, profile *profiles.Profile, delivered github.Event) (status int, text string) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	// Stored even if it does not count, so that a poll does not take it for a new event.
	event := labelEvent{LabelEvent: delivered.LabelEvent, profile: profile.ID, repo: listedRepo(profile, delivered.Repo), issue: delivered.Issue, digest: delivered.Digest, state: eventHeard}
	switch added, err := p.tables.addLabelEvent(ctx, event); {
	case err != nil:
		return http.StatusServiceUnavailable, "It was not stored, so redeliver it later: " + err.Error()
	case excluded(profile, event.By):
		return http.StatusForbidden, event.By + " is not in PIPELINE_GITHUB_USERS."
	case !added:
		return http.StatusOK, "This labelling is known already."
	}
	return http.StatusAccepted, "Accepted. The run follows in Discord, if " + event.By + " may start one."
}

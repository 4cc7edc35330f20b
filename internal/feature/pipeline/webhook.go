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

// storePatience is well within the ten seconds that GitHub waits.
const storePatience = 5 * time.Second

// ServeHTTP takes a webhook of GitHub's. Its answers are for the person who
// reads "Recent Deliveries" there.
func (p *Pipeline) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, text := p.deliver(w, r)
	p.metrics.deliveries.WithLabelValues(strconv.Itoa(status)).Inc()
	p.Log.Debug("a webhook was answered", "status", status, "answer", text)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}

func (p *Pipeline) deliver(w http.ResponseWriter, r *http.Request) (status int, text string) {
	takers := slices.DeleteFunc(pipelines(p.Settings()), func(profile *profiles.Profile) bool { return p.account(profile).WebhookSecret == "" })
	if len(takers) == 0 {
		return http.StatusNotFound, "This route is off: no pipeline profile has a GITHUB_WEBHOOK_SECRET."
	}
	delivery, err := github.ReadDelivery(w, r)
	if errors.Is(err, github.ErrTooLarge) {
		return http.StatusRequestEntityTooLarge, err.Error()
	} else if err != nil {
		return http.StatusBadRequest, "The body did not arrive whole."
	}
	takers = slices.DeleteFunc(takers, func(profile *profiles.Profile) bool { return !delivery.SignedWith(p.account(profile).WebhookSecret) })
	if len(takers) == 0 {
		return http.StatusUnauthorized, "The signature is missing or wrong. The webhook's secret must be the same as GITHUB_WEBHOOK_SECRET."
	}
	event, err := delivery.Event()
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	takers = slices.DeleteFunc(takers, func(profile *profiles.Profile) bool { return listed(profile, event.Repo) == "" })
	if len(takers) == 0 && event.Repo != "" {
		return http.StatusUnprocessableEntity, fmt.Sprintf("%s is not in PIPELINE_REPOS.", event.Repo)
	}
	status, text = http.StatusOK, "Nothing to do: this is not an open issue getting PIPELINE_LABEL."
	for _, profile := range takers {
		if strings.EqualFold(event.Labelling.Label, keyLabel.Get(profile.Settings)) {
			status, text = p.take(r.Context(), profile, event)
		}
	}
	return status, text
}

func (p *Pipeline) take(ctx context.Context, profile *profiles.Profile, e github.Event) (status int, text string) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	// Stored even if it does not count, so that a poll does not judge it anew.
	g := labelling{Labelling: e.Labelling, profile: profile.ID, repo: listed(profile, e.Repo), issue: e.Issue.Number, digest: e.Digest}
	switch added, err := p.ledger.hear(ctx, g, briefOf(e.Issue)); {
	case err != nil:
		return http.StatusServiceUnavailable, "It was not stored, so redeliver it later: " + err.Error()
	case excluded(profile, g.By):
		return http.StatusForbidden, g.By + " is not in PIPELINE_GITHUB_USERS."
	case !added:
		return http.StatusOK, "This labelling is known already."
	}
	return http.StatusAccepted, "Accepted. The run follows in Discord, if " + g.By + " may start one."
}

package profiles

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"postern/breaker"
	"postern/internal/secret"
	"postern/internal/setting"
)

func buildGateway(root *setting.Scope) Gateway {
	return Gateway{
		Token:      keyToken.Get(root),
		DiscordURL: keyDiscordURL.Get(root),
		Listen:     keyListen.Get(root),
		Operators:  keyOperators.Get(root).ids,
		Guilds:     keyGuilds.Get(root).ids,
		CatchUp:    keyCatchUp.Get(root),
		Retention:  keyRetention.Get(root),
		Drain:      keyDrain.Get(root),
		EditWait:   keyEditWait.Get(root),
		MaxRunning: int(keyMaxRunning.Get(root)),

		MaxCostPerDay: keyMaxTotalCost.Get(root),
	}
}

// buildProfile reads one folder, and checks all that does not depend on the others.
func (h *homeReader) buildProfile(root *setting.Scope, f profileFolder) (*Profile, error) {
	s, err := h.profileScope(root, f)
	if err != nil {
		return nil, err
	}
	h.warn(s.Warnings...)
	h.secrets.addScope(s) // Even if the profile turns out not to work.
	p := &Profile{
		ID:          f.id(),
		Dir:         h.track(f.path()),
		Name:        cmp.Or(keyName.Get(s), f.defaultName()),
		Aliases:     keyAliases.Get(s),
		AvatarURL:   keyAvatarURL.Get(s),
		Description: keyDescription.Get(s),
		Adapter:     keyAdapter.Get(s),
		URL:         keyURL.Get(s),
		Model:       keyModel.Get(s),
		APIKey:      keyAPIKey.Get(s),
		Command:     keyCommand.Get(s),
		Timeout:     keyTimeout.Get(s),

		Headers:         keyHeaders.Get(s),
		SessionHeader:   keySessionHeader.Get(s),
		ContextTokens:   keyContextTokens.Get(s),
		Hidden:          keyHidden.Get(s),
		MaxTokensPerDay: keyMaxTokens.Get(s),
		Stream:          keyStream.Get(s),
		ApprovalTimeout: keyApprovalTimeout.Get(s),
		StallAfter:      keyStallAfter.Get(s),
		IdleTimeout:     keyIdleTimeout.Get(s),

		Price:         keyPrice.Get(s),
		MaxCostPerDay: keyMaxCost.Get(s),
		MaxChainCost:  keyMaxChainCost.Get(s),

		ToolsHint:    keyToolsHint.Get(s),
		HearBack:     keyHearBack.Get(s),
		HearFailures: keyHearFailures.Get(s),
		Gather:       keyGather.Get(s),
		FollowUp:     keyFollowUp.Get(s),
		FollowUpMode: keyFollowUpMode.Get(s),
		AutoThread:   keyAutoThread.Get(s),
		HistoryLimit: keyHistoryLimit.Get(s),
		Limits: breaker.Limits{
			MaxTurns:        keyMaxTurns.Get(s),
			MaxTurnsPerHour: keyMaxTurnsPerHour.Get(s),
			StaleTurns:      keyStaleTurns.Get(s),
		},
		Settings: s,
		policy:   buildPolicy(s),
		referee:  s.Lookup(keyReferee.Name),
		fallback: s.Lookup(keyFallback.Name),
		secrets:  secretsIn(s),
	}
	if token := keyToken.Get(s); token != keyToken.Get(root) {
		p.Token = token
	}
	for _, v := range h.childEnviron(s) {
		p.Environ = append(p.Environ, v.Key+"="+v.Text)
	}
	if err := checkProviderKeys(p); err != nil {
		return nil, err
	}
	if err := applyMeter(p); err != nil {
		return nil, err
	}
	if p.labels, err = buildLabels(p, s, f); err != nil {
		return nil, err
	}
	if p.Soul, err = h.text(filepath.Join(f.path(), soulFile)); err != nil {
		return nil, err
	}
	if err := h.checkAdapter(p, f); err != nil {
		return nil, err
	}
	if err := checkPriced(p, filepath.Join(f.path(), envFile)); err != nil {
		return nil, err
	}
	return p, nil
}

func buildPolicy(s *setting.Scope) policy {
	return policy{
		allowBots:      withSource(keyAllowBots, s),
		bots:           withSource(keyAllowedBots, s),
		users:          withSource(keyAllowedUsers, s),
		roles:          withSource(keyAllowedRoles, s),
		allowed:        withSource(keyAllowedChannels, s),
		ignored:        withSource(keyIgnoredChannels, s),
		freeResponse:   withSource(keyFreeResponse, s),
		followUp:       withSource(keyFollowUp, s),
		requireMention: withSource(keyRequireMention, s),
	}
}

func withSource[T any](key setting.Key[T], s *setting.Scope) sourced[T] {
	return sourced[T]{value: key.Get(s), key: key.Name, file: s.Lookup(key.Name).File}
}

func buildLabels(p *Profile, s *setting.Scope, f profileFolder) ([]label, error) {
	if err := checkLabel(p.ID); err != nil {
		return nil, fmt.Errorf("%s: rename the folder; %w", f.path(), err)
	}
	// Only the default can fail here: a value that is set has been parsed.
	if err := checkUsername(p.Name); err != nil {
		return nil, fmt.Errorf("%s: set %s, or rename the folder; %w", f.path(), keyName.Name, err)
	}
	labels := []label{{p.ID, f.path()}, {strings.ToLower(p.Name), s.Lookup(keyName.Name).Place()}}
	for _, alias := range p.Aliases {
		labels = append(labels, label{strings.ToLower(alias), s.Lookup(keyAliases.Name).Place()})
	}
	return labels, nil
}

func secretsIn(s *setting.Scope) []secret.Value {
	secrets := headerSecrets(keyHeaders.Get(s))
	for _, v := range s.All() {
		if v.Secret && v.Text != "" {
			secrets = append(secrets, secret.Value(v.Text))
		}
	}
	return sortedSet(secrets)
}

package acp

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"postern/adapters"
)

// preferences are the values that operators have chosen in a conversation, by option. They
// are stored apart from its session, so that they also hold in one that replaces it.
type preferences struct {
	store  Sessions
	key    string
	values map[string]string
	// firstMode is the mode in which the conversation's first session began, or "" if that is not known.
	firstMode string
}

func loadPreferences(ctx context.Context, store Sessions, conversation string) (preferences, error) {
	p := preferences{store: store, key: conversation + " options", values: map[string]string{}}
	saved, err := store.Session(ctx, p.key)
	if err == nil && saved != "" {
		err = json.Unmarshal([]byte(saved), &p.values)
	}
	if err == nil {
		p.firstMode, err = store.Session(ctx, p.firstModeKey())
	}
	if err != nil {
		return p, fmt.Errorf("look up the conversation's model and mode: %w", err)
	}
	return p, nil
}

func (p preferences) save(ctx context.Context) error {
	saved, _ := json.Marshal(p.values) // It cannot fail.
	if err := p.store.SetSession(ctx, p.key, string(saved)); err != nil {
		return fmt.Errorf("save the conversation's model and mode: %w", err)
	}
	return nil
}

func (p preferences) firstModeKey() string { return p.key + " first mode" }

// chosenMode returns the mode that an operator has chosen, or "". To go back to the first mode is to end the choice.
func (p preferences) chosenMode() string {
	if mode := p.values[adapters.CommandMode]; mode != p.firstMode {
		return mode
	}
	return ""
}

// saveFirstMode stores the mode of a new session, if that is the conversation's first. A session that
// follows a choice does not count, since the agent may have made the choice its default.
func (s *session) saveFirstMode(ctx context.Context) error {
	p, mode := &s.preferences, s.process.menu.option(adapters.CommandMode).current
	if s.ephemeral || mode == "" || p.firstMode != "" || p.chosenMode() != "" {
		return nil
	}
	p.firstMode = mode
	if err := p.store.SetSession(ctx, p.firstModeKey(), mode); err != nil {
		return fmt.Errorf("save the conversation's mode: %w", err)
	}
	return nil
}

// applyPreferences sets the chosen options in a process that lacks them. The model comes
// first, since it decides which modes there are. No prompt may follow a failure.
func (s *session) applyPreferences(ctx context.Context) error {
	for _, name := range []string{adapters.CommandModel, adapters.CommandMode} {
		if id, ok := s.preferences.values[name]; ok && id != s.process.menu.option(name).current {
			if err := s.setOption(ctx, name, id); err != nil {
				return fmt.Errorf("its %[1]s here was set to %[2]s, which it no longer takes; an operator can choose another with /%[1]s: %[3]w", name, id, err)
			}
		}
	}
	return nil
}

// dropOutdatedPreferences forgets the options that the agent has changed since they were
// chosen, as it does on leaving plan mode. A new process would otherwise go back to them.
// It does so even if ctx has ended.
func (s *session) dropOutdatedPreferences(ctx context.Context) error {
	before := len(s.preferences.values)
	maps.DeleteFunc(s.preferences.values, func(name, id string) bool { return id != s.process.menu.option(name).current })
	if len(s.preferences.values) == before {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
	defer cancel()
	return s.preferences.save(ctx)
}

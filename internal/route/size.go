package route

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/bits"
	"time"

	"postern/adapters"
	"postern/internal/route/fit"
	"postern/profiles"
)

const (
	// sizeLife is how long a learned size holds. To learn it again costs one refused
	// request, and finds out whether the server has been given a larger context.
	sizeLife = 24 * time.Hour
	// maxRefusals bounds the requests of one turn. So many halvings lead from any prompt to a few thousand tokens.
	maxRefusals = 10

	sizeRemedy = "shorten the message or SOUL.md, name fewer in AGENT_TOOLS, or give the model a larger context"
)

// askToFit is like ask, with the prompt shortened to the route's size. After a
// refusal for its size it asks again with less, and remembers the size that worked.
func (t *Table) askToFit(ctx context.Context, c candidate, turn adapters.Turn, out *watchedOutput) (adapters.Reply, error) {
	prompt, err := t.firstPrompt(ctx, c, turn)
	if err != nil {
		return adapters.Reply{}, refusedError{err}
	}
	reply, err := t.ask(ctx, c, c.agent, prompt.Turn, out)
	var room int64
	for refusals := 1; ; refusals++ {
		refusal, refused := errors.AsType[*adapters.TooLargeError](err)
		if !refused {
			break
		}
		sent, used := fit.Tokens(prompt.Turn), reply.Usage
		room = roomAfter(refusal, sent)
		prompt = fit.To(room, turn)
		switch {
		case out.acted.Load(): // The agent may have acted, so it is not asked again.
			return reply, refusedError{fmt.Errorf("%w, in mid-answer; set or lower AGENT_CONTEXT_TOKENS", err)}
		case fit.Tokens(prompt.Turn) >= sent, refusals == maxRefusals:
			return reply, refusedError{fmt.Errorf("%w, and no more of it can be left out; %s", err, sizeRemedy)}
		}
		reply, err = t.ask(ctx, c, c.agent, prompt.Turn, out)
		reply.Usage = used.Plus(reply.Usage)
	}
	if err != nil || isEmpty(reply) {
		return reply, err
	}
	reply.Notes = append(reply.Notes, t.omissionNotes(ctx, c, prompt)...)
	if read := reply.Usage.Input; wasCut(c.profile, prompt.Turn, reply.Usage) {
		room = min(fit.Room(read), fit.Tokens(prompt.Turn)/2)
		reply.Notes = append(reply.Notes, fmt.Sprintf("its server seems to have cut the prompt at %d tokens, so this answer may ignore its instructions. "+
			"Prompts are shorter for a day; set AGENT_CONTEXT_TOKENS to that or less", read))
	}
	if room > 0 {
		t.learnSize(ctx, c, room)
	}
	return reply, nil
}

// firstPrompt fits a turn to AGENT_CONTEXT_TOKENS and to the size that the route has learned.
// Only the setting can refuse a turn. What was learned may be out of date, so the server is asked.
func (t *Table) firstPrompt(ctx context.Context, c candidate, turn adapters.Turn) (fit.Prompt, error) {
	allowed := fit.Room(c.profile.ContextTokens)
	learned, err := t.store.PromptSize(ctx, c.id, sizeSettings(c.profile), time.Now().Add(-sizeLife))
	if err != nil && ctx.Err() == nil {
		t.log.Warn("cannot read the prompt size that a route has learned", "route", c.id, "err", err)
	}
	room := cmp.Or(learned, allowed)
	if room == 0 {
		return fit.Prompt{Turn: turn}, nil
	}
	prompt := fit.To(room, turn)
	if least := fit.Tokens(prompt.Turn); allowed > 0 && least > allowed {
		return prompt, fmt.Errorf("its instructions and the request alone take about %d tokens, and AGENT_CONTEXT_TOKENS=%d has room for %d beside the answer; %s and raise that",
			least, c.profile.ContextTokens, allowed, sizeRemedy)
	}
	return prompt, nil
}

// roomAfter returns the size to try after a refusal. Like sent, the size of the refused
// prompt, it is in estimated tokens, so the server's own count corrects a low estimate.
func roomAfter(refusal *adapters.TooLargeError, sent int64) int64 {
	room := fit.Room(refusal.Limit) * sent / max(refusal.Tokens, sent)
	if room <= 0 || room >= sent { // The server's numbers are missing, or do not explain the refusal.
		return sent / 2
	}
	return room
}

// wasCut reports whether the server seems to have read only as much of a prompt as its context
// holds, as Ollama does: the tokens that it reports are exactly the size of a context.
func wasCut(p *profiles.Profile, sent adapters.Turn, u adapters.Usage) bool {
	const smallestContext = 2048
	if u.Estimated || u.Input < smallestContext {
		return false
	}
	return u.Input == p.ContextTokens || bits.OnesCount64(uint64(u.Input)) == 1 && fit.Tokens(sent) > u.Input*3/2
}

func (t *Table) learnSize(ctx context.Context, c candidate, room int64) {
	t.log.Info("a route's prompts are shortened to fit its model", "route", c.id, "tokens", room)
	if err := t.store.SetPromptSize(ctx, c.id, sizeSettings(c.profile), room); err != nil {
		t.log.Warn("cannot store the prompt size that a route has learned", "route", c.id, "err", err)
	}
}

// sizeSettings identifies the settings that a learned size holds for. It is a digest, since a URL may hold a secret.
func sizeSettings(p *profiles.Profile) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", p.Adapter, p.URL, p.Model, p.ContextTokens)))
}

// omissionNotes tells what a prompt lacked: once in a conversation, and whenever it was part of the request.
func (t *Table) omissionNotes(ctx context.Context, c candidate, prompt fit.Prompt) []string {
	omitted := prompt.Omitted()
	if omitted == "" {
		return nil
	}
	first, err := t.store.AddOmission(ctx, c.id, prompt.Turn.Conversation)
	if err == nil && !first && !prompt.InRequest {
		return nil
	}
	return []string{"to fit the model's context, the prompt left out " + omitted + ". Older messages here will be left out without another notice"}
}

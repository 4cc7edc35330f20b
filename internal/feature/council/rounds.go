package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"postern/internal/markdown"
	"postern/internal/work"
	"postern/profiles"
)

// maxAsked keeps a gateway that restarts again and again from paying for one answer each time.
const maxAsked = 3

var (
	errNoCase      = errors.New("it was not asked, since the analyst made no case")
	errSilent      = errors.New("its agent had nothing to say")
	errRemoved     = errors.New("its profile is off or has been removed; see `postern status`")
	errInterrupted = fmt.Errorf("it was interrupted %d times, and is not asked again", maxAsked)
)

// A roundRunner takes a deliberation on from wherever it stands. A member's failure
// is a result; a method's error ends the rounds.
type roundRunner struct {
	*Deliberation
	host     work.Host
	settings func() *profiles.Set
	save     func(context.Context, *Deliberation) error
	checkout string

	mu sync.Mutex // Guards the members and limit while the members work in parallel.
	// limit ends the rounds once the answers in flight are in. After Continue they go on from there.
	limit error
}

// run runs the rounds that are left.
func (r *roundRunner) run(ctx context.Context) error {
	// What is settled is shown again, since a crash may have come between storing and showing.
	for _, member := range r.membersWhere((*Member).settled) {
		if err := r.show(ctx, member); err != nil {
			return err
		}
	}
	if err := r.checkHealth(ctx); err != nil {
		return err
	}
	for i, role := range rounds {
		if err := r.runRound(ctx, i+1, role); err != nil || r.limit != nil {
			return cmp.Or(err, r.limit)
		}
	}
	return nil
}

// checkHealth probes each profile once, in parallel, however many roles it has.
func (r *roundRunner) checkHealth(ctx context.Context) error {
	if r.Checked {
		return nil
	}
	byProfile := map[string][]*Member{}
	var firsts []*Member
	for _, member := range r.membersWhere(func(member *Member) bool { return !member.settled() }) {
		if byProfile[member.Profile] == nil {
			firsts = append(firsts, member)
		}
		byProfile[member.Profile] = append(byProfile[member.Profile], member)
	}
	err := inParallel(ctx, r.host, "Health check", firsts, func(ctx context.Context, member *Member) error {
		cause := errRemoved
		if p := r.settings().Get(member.Profile); p != nil {
			cause = r.host.Probe(ctx, p)
		}
		if cause == nil || r.pausesFor(cause, member) {
			return nil
		}
		return r.fail(ctx, fmt.Errorf("the health check failed: %w", cause), byProfile[member.Profile]...)
	})
	if err != nil || r.limit != nil {
		return cmp.Or(err, r.limit)
	}
	return r.update(ctx, func() { r.Checked = true })
}

// runRound has the members of one role answer, in parallel.
func (r *roundRunner) runRound(ctx context.Context, round int, role Role) error {
	due := r.membersWhere(func(member *Member) bool { return member.Role == role && !member.settled() })
	if role == Critic && r.Members[0].Answer == "" {
		return r.fail(ctx, errNoCase, due...)
	}
	return inParallel(ctx, r.host, fmt.Sprintf("Round %d of %d", round, len(rounds)), due, r.ask)
}

func (r *roundRunner) ask(ctx context.Context, member *Member) error {
	profile := r.settings().Get(member.Profile)
	switch {
	case profile == nil:
		return r.fail(ctx, errRemoved, member)
	case member.Asked >= maxAsked:
		return r.fail(ctx, errInterrupted, member)
	}
	if err := r.update(ctx, func() { member.Asked++ }); err != nil {
		return err
	}
	reply, err := r.host.Consult(ctx, profile, r.prompt(member, profile, r.checkout))
	text := strings.TrimSpace(reply.Text)
	switch {
	case r.pausesFor(err, member):
		return r.update(ctx, func() { member.Asked-- })
	case err != nil:
		return r.fail(ctx, err, member)
	case text == "":
		return r.fail(ctx, errSilent, member)
	case len(reply.Notes) > 0:
		text += "\n\n(Postern: " + r.settings().Redactor().Line(strings.Join(reply.Notes, "; ")) + ")"
	}
	if err := r.update(ctx, func() { member.Answer, member.Files = text, reply.Files }); err != nil {
		return err
	}
	return r.show(ctx, member)
}

// fail records why members did not answer, unless the cause is that ctx has ended.
func (r *roundRunner) fail(ctx context.Context, cause error, members ...*Member) error {
	for _, member := range members {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := r.update(ctx, func() { member.Failure = r.settings().Redactor().Line(cause.Error()) }); err != nil {
			return err
		}
		if err := r.show(ctx, member); err != nil {
			return err
		}
	}
	return nil
}

// show posts a member's answer or failure. The post has a key, so it never appears twice.
func (r *roundRunner) show(ctx context.Context, member *Member) error {
	post := work.PostRequest{Key: fmt.Sprint("seat ", r.number(member))} // The key is stored, so its spelling stays.
	if member.Failure != "" {
		post.Text = "⚠️ " + markdown.Escape(member.failureText())
	} else {
		post.Text, post.Files = member.Answer, member.Files
		post.Profile, post.Name = member.Profile, member.Name
	}
	return r.host.Post(ctx, post)
}

// update makes a change and stores it.
func (r *roundRunner) update(ctx context.Context, change func()) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	return r.save(ctx, r.Deliberation)
}

// Package delivery takes text to targets: for `postern send`, for jobs, and for the operator's
// alerts. It also has the tools by which agents read and write in Discord. Every post goes through the core's outbox.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"postern/adapters"
	"postern/internal/chat"
	"postern/internal/mail"
	"postern/internal/markdown"
	"postern/internal/setting"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// subjectLength is where a subject is cut.
	subjectLength = 200
	// retryWait and deliveryWait are the waits of a delivery that no person is waiting for.
	retryWait    = 5 * time.Second
	deliveryWait = 2 * time.Minute
	// failurePoll is how often a delivery is checked for a failed attempt, which ends no turn.
	failurePoll = 250 * time.Millisecond
	// Nobody gets the mail of a sandbox that has no EMAIL_HOME_ADDRESS.
	Nobody = "you@sandbox.invalid"
)

var keyHomeChannel = setting.Declare(setting.Keys, setting.Kind[string]{Parse: setting.Text().Parse, Hashes: true}, setting.Spec{
	Name: "DISCORD_HOME_CHANNEL", Policy: true,
	Help: "The channel that the delivery target `discord` means",
})

// A Core is the gateway, as deliveries need it.
type Core interface {
	Post(ctx context.Context, r work.PostRequest) (chat.ID, error)
	Notify(ctx context.Context, p chat.Post, slot string) error
	Await(ctx context.Context, turn string) (work.Outcome, error)
	Outcome(ctx context.Context, turn string) (work.Outcome, error)
	ActIn(ctx context.Context, by chat.Actor, in chat.Channel, fn func(context.Context) error) error
	Asked(ctx context.Context, by chat.Actor) (chat.Message, error)
	ReadMessages(ctx context.Context, by chat.Actor, in chat.Channel, before chat.ID, limit int) (string, error)
}

// A Service finds where a target is, and follows a delivery there. Any
// goroutine may use it.
type Service struct {
	Core     Core
	Settings func() *profiles.Set
	Channel  func(nameOrID string) (chat.Channel, error)
	Discord  Discord
	// Attach reads the files that an agent names, and has a note for each that it may not send.
	Attach func(p *profiles.Profile, by chat.Actor, files []adapters.File, paths []string) (all []adapters.File, notes []string)
	// Sandbox means that mail is only shown, and so needs no account.
	Sandbox bool
}

// Scope returns the settings of a profile, or the root's for "". It is nil if
// the profile is not loaded.
func (s *Service) Scope(profile string) *setting.Scope {
	set := s.Settings()
	if p := set.Get(profile); p != nil {
		return p.Settings
	} else if profile != "" {
		return nil
	}
	return set.Settings
}

// address returns a post with only its destination set.
func (s *Service) address(profile string, to work.Target) (p chat.Post, err error) {
	scope := s.Scope(profile)
	switch {
	case scope == nil:
		return p, fmt.Errorf("the profile %s is off or gone", profile)
	case to.IsMail():
		p.Mail = &chat.Mail{Account: profile, Date: time.Now()}
		p.Mail.To, err = mail.Recipient(scope, to.Place())
		if !s.Sandbox {
			return p, cmp.Or(mail.Check(scope), err)
		} else if err != nil && to == work.HomeAddress {
			p.Mail.To, err = Nobody, nil
		}
		return p, err
	case to == work.HomeChannel && keyHomeChannel.Get(scope) == "":
		return p, scope.Missing(keyHomeChannel.Name)
	}
	if p.Channel, err = s.Channel(cmp.Or(to.Place(), keyHomeChannel.Get(scope))); err != nil {
		return p, err
	}
	if set := s.Settings(); set.Get(profile) != nil && !set.AllowsChannel(set.Get(profile), p.Channel) {
		return p, fmt.Errorf("%s does not work in %s; see DISCORD_ALLOWED_CHANNELS and DISCORD_IGNORED_CHANNELS", profile, p.Channel.Label())
	}
	return p, nil
}

// Check says why a profile could not deliver to a target now. A channel
// that Discord has yet to list is no error.
func (s *Service) Check(profile string, to work.Target) error {
	if _, err := s.address(profile, to); !errors.Is(err, ErrUnlisted) {
		return err
	}
	return nil
}

// ErrUnlisted is what Service.Channel returns for a name until Discord has listed the channels.
var ErrUnlisted = errors.New("channels are known by name only while Postern is connected; give the channel's id")

// Locate returns the channel of a target, or the zero Channel if the profile can use none.
func (s *Service) Locate(profile string, to work.Target) chat.Channel {
	if p, err := s.address(profile, to); err == nil {
		return p.Channel
	}
	return chat.Channel{}
}

// Deliver posts r to each target, and returns a receipt for each. r.Mail must be
// set: the mail to each address takes its Subject, Attended and Urgent, and a
// post in a forum its Subject. Deliver fails only if Postern is shutting down, and may then be called again.
func (s *Service) Deliver(ctx context.Context, r work.PostRequest, targets []work.Target) ([]work.Receipt, error) {
	return s.deliver(ctx, r, targets, waits{afterFailure: retryWait, total: deliveryWait})
}

// waits says how long a delivery is followed before it is reported as queued.
type waits struct {
	afterFailure time.Duration // If an attempt has failed.
	total        time.Duration // If the post is yet to be tried, or is being sent.
}

func (s *Service) deliver(ctx context.Context, request work.PostRequest, targets []work.Target, w waits) ([]work.Receipt, error) {
	receipts := make([]work.Receipt, len(targets))
	for i, to := range targets {
		r := request
		r.Key += " " + string(to)
		receipts[i] = work.Receipt{To: to, State: work.Queued, Turn: work.TurnID(r.Key)}
		switch err := s.post(ctx, r, to); {
		case err == nil:
		case errors.Is(err, work.ErrShutdown), ctx.Err() != nil: // The target has not refused it.
			return nil, err
		default:
			receipts[i].State, receipts[i].Detail = work.Failed, s.Settings().Redactor().Line(err.Error())
		}
	}
	began := time.Now()
	for i, r := range receipts {
		if r.State == work.Failed {
			continue // A refusal stands, even if the breaker keeps the post for Continue.
		}
		if request.Mail.Urgent && !r.To.IsMail() {
			continue // Nothing goes to Discord until Postern runs.
		}
		outcome, err := s.follow(ctx, r.Turn, began, w)
		if err != nil {
			return nil, err
		}
		receipts[i] = r.After(outcome)
	}
	return receipts, nil
}

// post hands r to the outbox, addressed to one target.
func (s *Service) post(ctx context.Context, r work.PostRequest, to work.Target) error {
	p, err := s.address(r.Profile, to)
	if err != nil {
		return err
	}
	if p.Mail != nil || p.Channel.Forum || p.Channel.Bare() { // A bare id may be a forum's.
		r.Title = markdown.Clip(s.Settings().Redactor().Noting(&r.Masked).Redact(r.Mail.Subject), subjectLength)
	}
	if p.Mail != nil {
		p.Mail.Subject, p.Mail.Attended, p.Mail.Urgent = r.Title, r.Mail.Attended, r.Mail.Urgent
	}
	r.Channel, r.Mail = p.Channel, p.Mail
	_, err = s.Core.Post(ctx, r)
	return err
}

// follow waits until a post's turn has ended, or it is time to report it as queued.
func (s *Service) follow(ctx context.Context, turn string, began time.Time, w waits) (work.Outcome, error) {
	for {
		poll, cancel := context.WithTimeout(ctx, failurePoll)
		o, err := s.Core.Await(poll, turn)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return o, err
		}
		o, err = s.Core.Outcome(ctx, turn)
		if waited := time.Since(began); err != nil || waited > w.total || o.Detail != "" && waited > w.afterFailure {
			return o, err
		}
	}
}

// Announce has Postern itself say lines of plain text at a target, by a
// profile's settings or the root's. No HALT stops it, and it wakes nobody.
// In Discord it replaces the last notice with the same key, unless that is "".
func (s *Service) Announce(ctx context.Context, profile string, to work.Target, key, subject string, lines []string) error {
	p, err := s.address(profile, to)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, line := range lines {
		if line = s.Settings().Redactor().Line(line); p.Mail == nil {
			line = "⚠️ " + markdown.Escape(line)
		}
		text.WriteString(line + "\n")
	}
	if p.Text = strings.TrimSpace(text.String()); p.Mail != nil {
		p.Mail.Subject, p.Mail.Urgent = markdown.Clip(s.Settings().Redactor().Line(subject), subjectLength), true
	}
	if key == "" || p.Mail != nil {
		return s.Core.Notify(ctx, p, "")
	}
	for i, part := range markdown.Split(p.Text, chat.MaxText) { // A slot holds one message.
		p.Text = part
		if err := s.Core.Notify(ctx, p, fmt.Sprintf("%s/%s/%d", key, p.Channel.ID, i)); err != nil {
			return err
		}
	}
	return nil
}

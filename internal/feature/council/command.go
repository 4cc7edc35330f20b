package council

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"postern/internal/chat"
	"postern/internal/markdown"
	"postern/internal/record"
	"postern/internal/rpc"
	"postern/internal/work"
)

// The methods behind `postern deliberate`. A command is known by the key of its turn.
const (
	startMethod rpc.Method[startRequest, started] = "council.start"
	pollMethod  rpc.Method[pollRequest, update]   = "council.poll"
	stopMethod  rpc.Method[string, bool]          = "council.stop"
	// Build hands a synthesis off, and returns a sentence that says so.
	Build rpc.Method[BuildRequest, string] = "council.build"
)

// pollEvery is how long a poll waits for the turn to end before it returns the progress so far.
const pollEvery = 200 * time.Millisecond

// commandLine is the author of a command's requests. It counts as an operator.
var commandLine = chat.Author{Kind: chat.Job, Name: "the command line"}

// A startRequest is safe to repeat, also to another gateway.
type startRequest struct {
	Key               string
	Council, Question string // For a new deliberation.
	ID                string // Or the deliberation to go on with.
}

type started struct {
	ID, Title string
	Key       string // Not the request's, if the command takes over a killed command's turn.
}

type pollRequest struct {
	ID, Key string
	Seen    int // How many lines the command has.
}

// An update has the new lines of progress and, once the turn has ended, a Report or a Failure.
type update struct {
	Lines   []string
	Report  *Report
	Auto    bool // Report.Auto, which the report's JSON leaves out.
	Failure string
}

// A BuildRequest names a deliberation, and the repository to build its synthesis in.
type BuildRequest struct{ ID, Repo string }

// Serve answers `postern deliberate`. running is false in a gateway that was started for one command.
// An agent asks as itself, in its chain, and reaches only the deliberations that its profile began.
func (s *Service) Serve(server rpc.Server, running bool) {
	startMethod.ServeActors(server, s.start)
	pollMethod.ServeActors(server, s.poll)
	stopMethod.ServeActors(server, func(ctx context.Context, by chat.Actor, key string) (bool, error) {
		turn := work.TurnID(keyFor(by, key))
		defer s.progress.remove(turn)
		return s.Core.Stop(ctx, turn, "its command was interrupted")
	})
	Build.ServeActors(server, func(ctx context.Context, by chat.Actor, q BuildRequest) (string, error) {
		summary, err := s.buildNamed(ctx, by, q)
		if !running {
			summary += " Postern is not running; the run starts when it does."
		}
		return summary, err
	})
}

// keyFor returns a command's key with an agent's profile in it, so that an agent can name no turn but its own.
func keyFor(by chat.Actor, key string) string {
	if !by.IsAgent() {
		return key
	}
	prefix := "council/agent/" + by.Profile + "/"
	return prefix + strings.TrimPrefix(key, prefix)
}

// findFor is find for a command.
func (s *Service) findFor(ctx context.Context, by chat.Actor, id string) (*Deliberation, error) {
	d, err := s.find(ctx, id)
	if err == nil && by.IsAgent() && d.Agent != by.Profile {
		return nil, fmt.Errorf("an agent has only the deliberations that it began, and %s asked for that one; ask a person to do it", d.Asker)
	}
	return d, err
}

// start stores or finds a deliberation, and submits the turn that takes it to its end.
func (s *Service) start(ctx context.Context, by chat.Actor, q startRequest) (started, error) {
	s.starting.Lock()
	defer s.starting.Unlock()
	q.Key = keyFor(by, q.Key)
	d, err := s.claim(ctx, by, q)
	if err != nil {
		return started{}, err
	}
	council, err := Pick(s.Settings(), d.Council, chat.Channel{})
	if err != nil {
		return started{}, err
	}
	trigger := work.Trigger{
		Key: d.CommandKey, Profile: council.ID, Actor: by, Channel: by.Channel, Quiet: by.Channel.ID == 0, Attended: true,
		Text: verbDeliberate + " " + d.Title, Payload: request{Verb: verbResume, ID: d.ID}.payload(),
	}
	if !by.IsAgent() {
		trigger.By = commandLine
	}
	if err = s.Core.Submit(ctx, trigger); errors.Is(err, work.ErrHalted) {
		err = s.haltError(d.Council, by.Channel)
	}
	if err != nil {
		return started{}, withRetryHint(err, d.ID)
	}
	s.progress.poll(work.TurnID(d.CommandKey), 0)
	return started{ID: d.ID, Title: d.Title, Key: d.CommandKey}, nil
}

// claim returns q's deliberation, stored with the key of the only turn that may work on it.
// A second turn would pay for the same answers again.
func (s *Service) claim(ctx context.Context, by chat.Actor, q startRequest) (*Deliberation, error) {
	if q.ID == "" {
		return s.beginCommand(ctx, by, q)
	}
	d, err := s.findFor(ctx, by, q.ID)
	if err != nil || d.CommandKey == q.Key {
		return d, err
	}
	turn := d.turn()
	switch outcome, err := s.Core.Outcome(ctx, turn); {
	case err != nil:
		return nil, err
	case !outcome.State.Open():
		d.CommandKey, d.Awaited = q.Key, false
		return d, s.save(ctx, d)
	case d.CommandKey == "":
		return nil, errors.New("that deliberation is still going on in Discord; wait for its result")
	case keyFor(by, d.CommandKey) != d.CommandKey, s.progress.staysFollowed(turn):
		return nil, errors.New("that deliberation is still going on in another command; wait for it, or interrupt it")
	}
	return d, nil // Its command was killed, so this one takes the turn over.
}

func (s *Service) beginCommand(ctx context.Context, by chat.Actor, q startRequest) (*Deliberation, error) {
	id := work.TurnID(q.Key)
	if d, err := s.load(ctx, id); !errors.Is(err, record.ErrNotFound) {
		return d, err
	}
	council, err := Pick(s.Settings(), q.Council, by.Channel)
	if err != nil {
		return nil, err
	}
	d := &Deliberation{ID: id, Asker: cmp.Or(by.Profile, commandLine.Name), Agent: by.Profile, Question: q.Question, CommandKey: q.Key}
	if p := s.Settings().Get(by.Profile); p != nil {
		d.Asker = p.Name
	}
	return d, s.begin(ctx, council, d)
}

// resume is the work of a command's turn. The command polls for progress and for the report.
// The result is posted only if an agent ran the command in a channel, so that people there know of it.
func (s *Service) resume(ctx context.Context, r work.Request, h work.Host, id string) (work.Result, error) {
	d, err := s.find(ctx, id)
	if err != nil {
		return work.Result{}, err
	}
	if err := s.reserve(ctx, h, d); err != nil {
		return work.Result{}, err
	}
	if err := s.deliberate(ctx, r.Profile, d, commandHost{h, &s.progress, r.ID}); err != nil {
		return work.Result{}, err
	}
	return work.Result{Text: d.lead() + "\n" + d.Verdict() + "\n" + markdown.Escape(d.Publication.String())}, nil
}

func (s *Service) poll(ctx context.Context, by chat.Actor, q pollRequest) (u update, _ error) {
	q.Key = keyFor(by, q.Key)
	turn := work.TurnID(q.Key)
	if err := s.Core.NoteBlocked(ctx, by, turn); err != nil {
		return u, err
	}
	wait, cancel := context.WithTimeout(ctx, pollEvery)
	defer cancel()
	outcome, err := s.Core.Await(wait, turn)
	u.Lines = s.progress.poll(turn, q.Seen)
	switch {
	case err != nil && wait.Err() != nil:
		return u, nil
	case err != nil:
		return u, err
	}
	defer s.progress.remove(turn)
	if err := s.conclude(ctx, by, q, outcome, &u); err != nil {
		u.Failure = err.Error()
	}
	return u, nil
}

// conclude adds the report to u, or returns why the turn has left none.
func (s *Service) conclude(ctx context.Context, by chat.Actor, q pollRequest, outcome work.Outcome, u *update) error {
	d, err := s.findFor(ctx, by, q.ID)
	if err != nil {
		return err
	}
	council, err := Pick(s.Settings(), d.Council, chat.Channel{})
	switch {
	case err != nil:
		return err
	case outcome.State == record.Halted:
		return s.haltError(d.Council, by.Channel)
	case outcome.State == record.Held && by.Channel.ID != 0:
		return errors.New("the breaker or a limit on spending holds this chain, and the deliberation waits until an operator continues it; do not ask again")
	case outcome.State == record.Held: // There is no channel in which a person could continue it.
		why := council.Name + " has used its hourly budget (LOOP_MAX_TURNS_PER_HOUR)"
		if by.IsAgent() {
			why += ", or the chain its own (LOOP_MAX_TURNS)"
		}
		_, err := s.Core.Stop(ctx, work.TurnID(q.Key), why)
		return errors.Join(errors.New(why), err)
	case outcome.State != record.Replied:
		return errors.New(cmp.Or(outcome.Detail, "the deliberation was "+string(outcome.State)))
	}
	sure, err := s.saveOffers(ctx, council, d)
	if err != nil {
		return err
	}
	auto := keyHandOff.Get(council.Settings) == handOffAuto
	if auto && d.Reviewed() && len(d.Offers) == 0 {
		u.Lines = append(u.Lines, noPipeline)
	}
	u.Report, u.Auto = d.report(s.Settings()), auto && sure
	return nil
}

// haltError names the halt for which the core has refused or ended a council's turn.
func (s *Service) haltError(council string, in chat.Channel) error {
	for _, h := range s.Core.Halts() {
		if h.Covers(council, in) {
			return fmt.Errorf("%s is %w by %s, until `postern resume`", h.Label, work.ErrHalted, h.By)
		}
	}
	return fmt.Errorf("the deliberation was %w", work.ErrHalted)
}

func withRetryHint(err error, id string) error {
	return fmt.Errorf("%w; `postern deliberate --retry %s` goes on from here", err, id)
}

func (s *Service) buildNamed(ctx context.Context, by chat.Actor, q BuildRequest) (string, error) {
	d, err := s.findFor(ctx, by, q.ID)
	if err != nil {
		return "", err
	}
	targets := s.Targets(s.Settings())
	i := slices.IndexFunc(targets, func(t Target) bool { return strings.EqualFold(t.Repo, q.Repo) })
	if i < 0 {
		return "", errNoTarget(q.Repo)
	}
	summary, _, err := s.build(ctx, d, targets[i], commandLine, by)
	return summary, err
}

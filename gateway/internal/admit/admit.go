// Package admit answers one question: may this profile act here, now, in this
// chain? Every halt, policy and budget check of the gateway is a call of Admit,
// which does no I/O and reads no clock.
package admit

import (
	"math"
	"slices"

	"postern/breaker"
	"postern/internal/chat"
	"postern/internal/record"
	"postern/internal/work"
	"postern/profiles"
)

const (
	// MaxWaiting bounds a profile's waiting turns. Those of people and of each
	// outside bot are counted apart, so that a flood crowds out nobody else.
	MaxWaiting = 5000
	// MaxUnsent bounds a profile's turns whose posts are still in the outbox.
	MaxUnsent = 1000
)

// OverBudget is the refusal of the loop breaker, or of a limit on spending. Verdict.Rule names the limit.
const OverBudget chat.Reason = "over_budget"

// A Kind is what a profile is about to do.
type Kind int

// The kinds of request.
const (
	Wake    Kind = iota // Get a turn for a message or a trigger.
	Start               // Begin a turn that is waiting.
	Post                // Post or mail something unasked, which spends budget.
	Copy                // Deliver a reply that has been counted already.
	Answer              // As a connected bot, post or edit the answer to a turn.
	BotPost             // As a connected bot, post something unasked, which spends budget.
	Consult             // Answer a worker's question, as a council's member does.
	Referee             // Judge whether a chain is making progress.
	Script              // Run something outside any turn, such as a job's script.
	Late                // Get a turn for work that an agent has begun between turns.
	Prepare             // Run the script that comes before a job's turn. The budgets must have room, and are not spent.
	Act                 // Read, react or open a thread in a channel, during the Call of a tool.
	Reserve             // Spend budget ahead, for one Consult.
	Spend               // Use a route's model in work that is admitted already. Only the limits on spending apply.
	Call                // Call a tool, or a model through the meter, from a process that may have outlived its turn.
)

// A Request is one thing that a profile is about to do.
type Request struct {
	Kind    Kind
	Profile *profiles.Profile
	Channel chat.Channel // Zero for work that has no place in Discord.
	Chain   record.Chain
	// Cause is the turn that the request follows from, if any. For Wake and Start
	// it is the turn in question.
	Cause record.Turn
	// LastHour, for a Counted request or a Prepare, is how many counted turns the profile began in the past hour.
	LastHour int

	// A Wake has four more fields.
	Decision chat.Decision // What the profile's own rules say of the message.
	Awaited  bool          // The message answers, or reports on, a request that the profile has made.
	Late     bool          // Catch-up brought the message too late to answer.
	Lifted   []record.Halt // The halts that were lifted after the message was written. They still stop it.

	// A Spend and a Call of a model have these.
	Route  string       // The profile's own route, or a fallback.
	Limits []work.Limit // Those that bind the profile there.
}

// Counted reports whether the request spends a turn of the budgets.
func (r *Request) Counted() bool {
	return r.Kind == Post || r.Kind == BotPost || r.Kind == Reserve || r.Kind == Start && !r.Cause.ByPerson()
}

// State is all that a verdict depends on, beside the request.
type State struct {
	Settings  *profiles.Set
	Directory *chat.Directory
	Halts     []record.Halt
	// Backlog is what MaxWaiting bounds for a Wake, and MaxUnsent for a post.
	Backlog int
}

// A Verdict is the answer to a Request.
type Verdict struct {
	Refusal chat.Reason  // Empty if the request is admitted.
	Rule    breaker.Rule // Set with OverBudget.
	Limit   work.Limit   // Set if Rule is a limit on spending.
	// Breaker is the chain's breaker after the request. The caller stores it.
	Breaker breaker.Chain
}

// Admitted reports whether the request may go ahead.
func (v Verdict) Admitted() bool { return v.Refusal == "" }

// Admit applies the halts, then the policies, then the budgets. Only a request
// that is admitted spends anything.
func Admit(r Request, s State) Verdict {
	v := Verdict{Refusal: r.refusal(&s), Breaker: r.Chain.Breaker}
	if i := slices.IndexFunc(r.Limits, work.Limit.Reached); v.Admitted() && i >= 0 {
		v.Refusal, v.Rule, v.Limit = OverBudget, r.Limits[i].Rule, r.Limits[i]
	}
	if !v.Admitted() || !r.Counted() && r.Kind != Prepare {
		return v
	}
	// What a person or a job asks of a worker may take more calls than any chain has. Only the hourly budgets bound it.
	direct := r.Kind == Reserve && (r.Cause.ByPerson() || r.Cause.By.Kind == chat.Job)
	if direct {
		v.Breaker = breaker.Chain{}
	}
	// A Post is judged afresh: the chain may be held for another profile's hourly budget.
	if r.Chain.State == record.ChainHeld && r.Kind != Post && !direct {
		v.Refusal, v.Rule = OverBudget, r.Chain.Rule
	} else if rule, ok := v.Breaker.Admit(r.Profile.Limits, r.LastHour); !ok {
		v.Refusal, v.Rule = OverBudget, rule
	}
	if r.Kind == Prepare || direct {
		v.Breaker = r.Chain.Breaker
	}
	return v
}

// refusal returns the first reason against the request, leaving out the budgets.
func (r *Request) refusal(s *State) chat.Reason {
	posts := r.Kind == Post || r.Kind == Copy || r.Kind == Answer || r.Kind == BotPost
	wake := r.Decision.Reason
	switch {
	case r.Kind == Start, r.Kind == Spend: // The turn was admitted when it was woken, and any halt since then has ended it.
		return ""
	case wake == chat.OwnMessage, wake == chat.NoticeOrSystem, wake == chat.ChannelNotAllowed:
		return wake // The message is none of the profile's business, halted or not.
	case slices.ContainsFunc(s.Halts, r.stoppedBy), slices.ContainsFunc(r.Lifted, r.stoppedBy):
		return chat.Halted
	case r.Kind == Wake && !wake.Wakes():
		return wake
	case r.chainEnded():
		return chat.ChainEnded
	case r.Late:
		return chat.TooOld
	case r.checksStarter() && !s.Settings.Allows(r.Profile, r.Chain.Starter, s.Directory):
		return chat.StarterNotAllowed
	case r.checksGuests() && len(r.RefusedGuests(s.Settings, s.Directory)) > 0:
		return chat.GuestNotAllowed
	case (posts || r.Kind == Late || r.Kind == Act) && !s.Settings.AllowsChannel(r.Profile, r.Channel):
		return chat.ChannelNotAllowed
	case posts && s.Backlog >= MaxUnsent, r.Kind == Wake && s.Backlog >= MaxWaiting:
		return chat.QueueFull
	}
	return ""
}

// checksStarter reports whether the profile must allow the chain's starter. For
// a Wake by anyone but a job, its own rules have seen to that.
func (r *Request) checksStarter() bool {
	return r.Kind == Consult || r.Kind == Reserve || r.Kind == Late || r.Kind == Script || r.Kind == Prepare || r.Kind == Wake && r.Cause.By.Kind == chat.Job
}

// checksGuests reports whether the profile must allow the chain's guests, as it must for any new
// work. It need not for a person's own message, nor to get the result that it has asked for.
func (r *Request) checksGuests() bool {
	return r.Kind == Consult || r.Kind == Reserve || r.Kind == Script || r.Kind == Prepare || r.Kind == Wake && !r.Cause.ByPerson() && !r.Awaited
}

// RefusedGuests returns those of the chain's guests whom the profile does not allow.
func (r *Request) RefusedGuests(set *profiles.Set, dir *chat.Directory) chat.Principals {
	return slices.DeleteFunc(slices.Clone(r.Chain.Guests), func(guest chat.Author) bool { return set.Allows(r.Profile, guest, dir) })
}

// stoppedBy reports whether a halt forbids the request. A channel's halt lets
// through what a person has asked for there since the halt.
func (r *Request) stoppedBy(h record.Halt) bool {
	if !h.Covers(r.Profile.ID, r.Channel) && (r.Route == "" || !h.Covers(r.Route, r.Channel)) {
		return false
	}
	at := r.askedAt()
	return h.Kind != record.OneChannel || at == 0 || at < h.At
}

// Now is a message id that is later than every halt. It dates what happens at this
// moment but has no fresh id from Discord, such as an edit or a trigger.
const Now chat.ID = math.MaxInt64

// askedAt returns when a person asked for the request in its channel, or zero.
func (r *Request) askedAt() chat.ID {
	asked := r.Cause.ByPerson()
	here := r.Cause.Channel.ID == r.Channel.ID
	switch {
	case (r.Kind == Post || r.Kind == Call || r.Kind == Act) && here && r.Cause.State.Open(): // The halt would have ended an earlier turn.
		return Now
	case r.Kind == Wake && asked && r.Decision.Addressed, (r.Kind == Answer || r.Kind == Late || r.Kind == Call) && asked && here:
		// A mention, or what an agent says in answer to one, counts from the time of that message.
		return r.Cause.Message
	}
	return 0
}

func (r *Request) chainEnded() bool {
	if r.Kind == Post || r.Kind == Copy || r.Kind == Call {
		// A run in its own thread goes on after its chain has ended, and one turn can be stopped alone.
		return r.Chain.Ended() && !r.Cause.State.Open() || r.Cause.State == record.Halted || r.Cause.State == record.Stopped
	}
	return (r.Kind == Wake || r.Kind == Answer || r.Kind == BotPost || r.Kind == Late) && r.Chain.Ended()
}

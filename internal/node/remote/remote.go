// Package remote runs a piece of work on a node, over JetStream.
//
// The gateway's [Hub] starts a [Task], and the node's [Worker] runs it as a [Job]. The
// two talk through a pair of ordered logs, one in each direction. JetStream keeps the
// node's log until the gateway has stored the outcome, so a gateway that restarts calls
// [Hub.Start] again, reads the same events from the first, and repeats nothing.
//
// Each side also tells the other how far it has read. A writer keeps what has not been
// confirmed, and publishes it again, so a NATS server that loses messages only delays work.
//
// A job runs under a lease. The node asks for it before the job begins, so an offer that
// has waited out a HALT starts nothing, and renews it every few seconds. A node that hears
// nothing for the length of the lease stops the job. Time in which the node is asleep does
// not count. Leases and stops bypass the logs, so no file holds a stop up.
//
// A node writes a mark to its disk before a job begins, and begins none that has a mark.
package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"
)

// A Ref names one attempt at a piece of work.
type Ref struct {
	Kind string `json:"kind"` // Picks the node's Handler.
	ID   string `json:"id"`
	// Attempt fences: starting an attempt stops those with a lower number, and
	// nothing that one attempt reports can reach another's Task.
	Attempt int64 `json:"attempt"`
	// Owner is the turn that the work is for, as HubConfig.Wanted is asked about it.
	// Work without an owner does not outlive the gateway's process.
	Owner string `json:"owner,omitempty"`
}

// token returns a name for the ref that is safe in a subject and as a file's name.
func (r Ref) token() string {
	text, _ := json.Marshal(r) // Strings and numbers always encode.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func (r Ref) supersedes(other Ref) bool {
	return r.Kind == other.Kind && r.ID == other.ID && r.Attempt > other.Attempt
}

// The ways in which work ends without a result. A job's context has them as its cause, and Task.Next returns them.
var (
	ErrStopped      = errors.New("the gateway stopped it")
	ErrSuperseded   = errors.New("a later attempt has taken its place")
	ErrLeaseExpired = errors.New("the node lost contact with the gateway for longer than POSTERN_NODES_LEASE, and stopped the work")
	ErrNodeStopping = errors.New("the node was shut down in mid-work")
	ErrLost         = errors.New("the node was restarted in mid-work, and does not begin the same work twice")
)

// knownErrors keep their identity on the way from the node.
var knownErrors = []error{ErrStopped, ErrSuperseded, ErrLeaseExpired, ErrNodeStopping, ErrLost}

func errorFrom(text string) error {
	for _, err := range knownErrors {
		if err.Error() == text {
			return err
		}
	}
	return errors.New(text)
}

const (
	toStream   = "POSTERN_TO_NODES"
	fromStream = "POSTERN_FROM_NODES"
	// keepFor bounds how long a log, a mark or an unconfirmed stop is kept.
	keepFor = 7 * 24 * time.Hour
	// retryAfter is the pause before JetStream is asked again.
	retryAfter = 250 * time.Millisecond
	// requestTimeout is how long JetStream gets to answer.
	requestTimeout = 5 * time.Second
)

func toLog(node, token string) string   { return "postern.to." + node + ".work." + token }
func fromLog(node, token string) string { return "postern.from." + node + ".work." + token }
func toLease(node string) string        { return "postern.to." + node + ".lease" }
func fromLease(node string) string      { return "postern.from." + node + ".lease" }

// Rights returns the subjects that a node needs besides its own. They let it read its own consumer, and create none.
func Rights(node string) (publish, subscribe []string) {
	consumer := toStream + "." + node
	return []string{"$JS.API.CONSUMER.INFO." + consumer, "$JS.API.CONSUMER.MSG.NEXT." + consumer, "$JS.ACK." + consumer + ".>"}, nil
}

// A beat is a node's request for the leases of its jobs, and its sign of life.
type beat struct {
	Instance string        `json:"instance"` // Differs after each start of the node.
	Awake    time.Duration `json:"awake"`    // The node's own clock, which stands still while it sleeps.
	Jobs     []receipt     `json:"jobs,omitempty"`
	// OneJob marks the request for a new job's first lease, which lists no other job.
	OneJob     bool `json:"one_job,omitempty"`
	NoConsumer bool `json:"no_consumer,omitempty"` // The gateway is to create the node's consumer.
	Leaving    bool `json:"leaving,omitempty"`
}

// A grant answers a beat. One that only stops or forgets jobs is also sent unasked.
type grant struct {
	Instance string        `json:"instance,omitempty"` // The beat's.
	Awake    time.Duration `json:"awake,omitempty"`    // The beat's. The leases count from then.
	Lease    time.Duration `json:"lease,omitempty"`
	Renew    []receipt     `json:"renew,omitempty"`
	Unleased []receipt     `json:"unleased,omitempty"` // For open work that gets no lease, but whose end the gateway awaits.
	Stop     []Ref         `json:"stop,omitempty"`
	Forget   []Ref         `json:"forget,omitempty"` // No gateway will read these jobs' logs again.
}

// DefaultLease is how long a node works without contact, unless the gateway says otherwise.
const DefaultLease = time.Minute

// beatEvery returns the time between a node's beats.
func beatEvery(lease time.Duration) time.Duration { return min(lease/10, 2*time.Second) }

// awayAfter returns the silence after which a node counts as away.
func awayAfter(lease time.Duration) time.Duration { return 5 * beatEvery(lease) }

package record

import (
	"time"

	"postern/internal/chat"
)

// A Request is what one turn has asked of another agent, or of people. Turn.Askers
// says where an answer goes. A Request remembers that the answer is still due.
type Request struct {
	Asker string `json:"-"` // The turn that asks. It has one request for each To.
	To    string `json:"-"` // The profile that is asked. Empty for a question to people.
	Chain string `json:"-"`

	From    string       `json:"from"`             // The asker's profile.
	Channel chat.Channel `json:"channel"`          // Where the asker works.
	Askers  []string     `json:"askers,omitempty"` // The turns that in turn wait for the asker.
	Asked   time.Time    `json:"asked"`
	// Post is the turn whose post makes the request, and Message is that post, once Discord has it.
	Post    string  `json:"post"`
	Message chat.ID `json:"message,omitempty"`

	State RequestState `json:"state"`
	// Failure says why there is no answer, as the rest of a sentence about whoever was asked.
	// While the request is open, it is what will be reported if nothing more happens.
	Failure string    `json:"failure,omitempty"`
	Ended   time.Time `json:"ended,omitzero"` // When it was answered or failed.
	// Until is how long a person or a connected bot has to answer. No turn is open meanwhile.
	Until time.Time `json:"until,omitzero"`

	InThread bool `json:"in_thread,omitempty"` // The agent is to answer in a thread on Message.

	// A question has three more fields.
	People  []chat.Author `json:"people,omitempty"` // Who may answer, beside the operators. A name may be unknown.
	Text    string        `json:"text,omitempty"`
	Options []string      `json:"options,omitempty"`
}

// IsQuestion reports whether people are asked, and no agent.
func (r Request) IsQuestion() bool { return r.To == "" }

// A RequestState is where a request stands.
type RequestState string

// The states of a request. Their spelling is stored.
const (
	RequestOpen     RequestState = "open"
	RequestAnswered RequestState = "answered" // And the asker has yet to hear.
	RequestFailed   RequestState = "failed"   // And the asker has yet to hear.
	RequestClosed   RequestState = "closed"   // It is no longer kept.
)

package work

import (
	"errors"
	"net/mail"
	"slices"
	"strings"

	"postern/internal/record"
)

// A Target is a place to deliver to, as people write it: email, email:ADDRESS,
// discord or discord:CHANNEL.
type Target string

// The targets that stand for EMAIL_HOME_ADDRESS and DISCORD_HOME_CHANNEL.
const (
	HomeAddress Target = "email"
	HomeChannel Target = "discord"
)

var errTarget = errors.New("use email, email:ADDRESS, discord or discord:CHANNEL")

// ParseTargets reads targets, and leaves out repeats. The error says what to write instead.
func ParseTargets(items []string) (targets []Target, _ error) {
	if len(items) == 0 {
		return nil, errTarget
	}
	for _, item := range items {
		kind, place, named := strings.Cut(item, ":")
		t, place := Target(strings.ToLower(strings.TrimSpace(kind))), strings.TrimSpace(place)
		switch {
		case t != HomeAddress && t != HomeChannel, named && strings.Trim(place, "<#>") == "":
			return nil, errTarget
		case named && t == HomeAddress:
			address, err := mail.ParseAddress(place)
			if err != nil {
				return nil, errors.New("put one address after email:, such as email:name@example.com")
			}
			t += Target(":" + address.Address)
		case named:
			t += Target(":" + place)
		}
		if !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets, nil
}

// IsMail reports whether t is an address, and not a channel.
func (t Target) IsMail() bool { return strings.HasPrefix(string(t), string(HomeAddress)) }

// Place returns the address or the channel that t names, or "" for HomeAddress and HomeChannel.
func (t Target) Place() string {
	_, place, _ := strings.Cut(string(t), ":")
	return place
}

// A Receipt says what became of a PostRequest at one target.
type Receipt struct {
	To     Target        `json:"to"`
	State  DeliveryState `json:"state"`
	Detail string        `json:"detail,omitempty"` // Why it is not sent.
	Turn   string        `json:"turn,omitempty"`   // The turn of the post, whose Outcome says how the delivery went on.
}

// A DeliveryState is how far a delivery has come.
type DeliveryState string

// The states of a delivery.
const (
	Sent   DeliveryState = "sent"
	Queued DeliveryState = "queued" // The outbox keeps trying.
	Failed DeliveryState = "failed"
)

// After returns r as it stands once its turn has this outcome.
func (r Receipt) After(o Outcome) Receipt {
	switch {
	case o.State == "": // The post was refused, or its turn has been pruned.
	case o.State == record.Replied:
		r.State, r.Detail = Sent, ""
	case o.State.Open():
		r.State, r.Detail = Queued, o.Detail
	default:
		r.State, r.Detail = Failed, o.Detail
	}
	return r
}

func (r Receipt) String() string {
	return strings.TrimSuffix(string(r.To)+": "+string(r.State)+": "+r.Detail, ": ")
}

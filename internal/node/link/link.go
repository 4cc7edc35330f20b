// Package link connects a gateway and its nodes over NATS. It decides who may
// connect and to which subjects, and knows which nodes are there. It knows no work.
//
// The gateway has a [Hub], with an embedded server or an external cluster. A node
// calls [Join] once, with an invitation, and [Dial] at each start.
package link

import (
	"fmt"
	"regexp"
	"time"
)

// Protocol is the version of all that a gateway and its nodes say to each other.
// Raise it with any change that the other side would misread. Releases of Postern
// with the same Protocol work together.
const Protocol = 1

const (
	// helloInterval is how often a node reports. That also keeps a reverse proxy from closing the connection.
	helloInterval = 5 * time.Second
	// awayAfter is the silence after which a node counts as away.
	awayAfter = 3 * helloInterval
)

// The link's own subjects lie outside postern.from and postern.to, so no stream of work captures them.
const (
	helloPrefix     = "postern.hello."
	rollCallSubject = "postern.rollcall" // Asks every node to report now.
)

func inboxPrefix(node string) string { return "postern.inbox." + node }

// Rights returns the subjects that a node needs for its work, beyond publishing
// under postern.from.NAME and subscribing under postern.to.NAME. Nil grants no more.
type Rights func(node string) (publish, subscribe []string)

// all returns every subject that a node may use.
func (r Rights) all(node string) (publish, subscribe []string) {
	if r != nil {
		publish, subscribe = r(node)
	}
	return append([]string{helloPrefix + node, "postern.from." + node + ".>"}, publish...),
		append([]string{inboxPrefix(node) + ".>", rollCallSubject, "postern.to." + node + ".>"}, subscribe...)
}

var nameShape = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// CheckName refuses a node's name that could not be one token of a subject.
func CheckName(name string) error {
	if len(name) > 32 || !nameShape.MatchString(name) {
		return fmt.Errorf("%.40q cannot be a node's name; use up to 32 lower-case letters, digits, - and _, as in laptop", name)
	}
	return nil
}

// A hello is a node's report of itself. Its fields and those of a welcome never
// change their meaning, so that any two versions can tell that they differ.
type hello struct {
	Key      string `json:"key"`             // The node's public key.
	Token    string `json:"token,omitempty"` // The invitation's, while the node joins.
	Version  string `json:"version"`
	Protocol int    `json:"protocol"`
	Load     Load   `json:"load"`
	// Absent is set by a node that takes no work now: it is only joining, or it stops.
	Absent bool `json:"absent,omitempty"`
}

// A welcome is the gateway's answer to a hello.
type welcome struct {
	Refusal string `json:"refusal,omitempty"`
}

// Load is how busy a node is.
type Load struct {
	Running int     `json:"running"`           // Turns and runs.
	Average float64 `json:"average,omitempty"` // The system's load over a minute. Only Linux reports it.
	CPUs    int     `json:"cpus,omitempty"`
}

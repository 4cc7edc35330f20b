package link

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"postern/internal/rpc"
)

// The commands, which take a node's name.
const (
	AskNodes    rpc.Method[struct{}, Listing] = "nodes.list"
	OrderInvite rpc.Method[string, Invited]   = "nodes.invite"
	OrderRevoke rpc.Method[string, Revoked]   = "nodes.revoke"
)

// Serve has the Hub answer the commands, for operators only.
func (h *Hub) Serve(s rpc.Server) {
	AskNodes.Serve(s, func(context.Context, struct{}) (Listing, error) {
		return Listing{On: h.cfg.On(), Nodes: h.Nodes()}, h.registry.damaged
	})
	OrderInvite.Serve(s, func(_ context.Context, name string) (Invited, error) { return h.Invite(name) })
	OrderRevoke.Serve(s, func(_ context.Context, name string) (Revoked, error) { return h.Revoke(name) })
}

// A Listing is the result of `postern nodes`.
type Listing struct {
	On    bool   `json:"on"`
	Nodes []Node `json:"nodes"`
}

func (l Listing) String() string {
	switch {
	case !l.On:
		return Table(l.Nodes) + "Nodes are off; " + howToTurnOn + ".\n"
	case len(l.Nodes) == 0:
		return "No node has joined. `postern nodes invite NAME` invites one.\n"
	}
	return Table(l.Nodes)
}

// Table shows nodes for a terminal. It is empty if there are none.
func Table(nodes []Node) string {
	if len(nodes) == 0 {
		return ""
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tVERSION\tRUNNING\tLOAD\tLAST CONTACT\tSTATE")
	for _, n := range nodes {
		running, load := "-", "-"
		if n.Online {
			running, load = fmt.Sprint(n.Load.Running), fmt.Sprintf("%.2f/%d", n.Load.Average, n.Load.CPUs)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s ago\t%s\n", n.Name, n.Version, running, load, time.Since(n.LastContact).Round(time.Second), n.State())
	}
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

// State says whether a node is online, away or refused, and why it is refused.
func (n Node) State() string {
	switch {
	case n.Refusal != "":
		return "refused: " + n.Refusal
	case n.Online:
		return "online"
	}
	return "away"
}

// Invited is the result of `postern nodes invite`.
type Invited struct {
	Name       string    `json:"name"`
	URL        string    `json:"url"`
	Invitation string    `json:"invitation"`
	Expires    time.Time `json:"expires"`
}

func (i Invited) String() string { return "postern join " + i.Invitation + "\n" }

// Joined is the result of `postern join`.
type Joined struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

func (j Joined) String() string {
	return fmt.Sprintf("This machine has joined %s as the node %s. Start it with `postern node`.\n", j.URL, j.Name)
}

// Revoked is the result of `postern nodes revoke`.
type Revoked struct {
	Name     string `json:"name"`
	Key      string `json:"key,omitempty"` // Empty if the node was only invited.
	External bool   `json:"external"`      // The cluster admits the key until its operator removes it.
}

func (r Revoked) String() string {
	switch {
	case r.Key == "":
		return fmt.Sprintf("Withdrew the invitation for %s.\n", r.Name)
	case r.External:
		return fmt.Sprintf("Revoked %s: it gets no more work. Your NATS cluster still admits it, "+
			"so remove the user %s from each server, and reload them.\n", r.Name, r.Key)
	}
	return fmt.Sprintf("Revoked %s: it is cut off, and its key no longer connects.\n", r.Name)
}

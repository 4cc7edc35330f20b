package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"postern/internal/node/link"
)

// AddNodeChecks adds the settings for nodes, and each node, to `postern doctor`.
func AddNodeChecks(_ context.Context, l *Checklist) error {
	add := func(subject, text string, err error) {
		l.Checks = append(l.Checks, Check{Topic: "Nodes", Subject: subject, Run: func(context.Context) (string, error) { return text, err }})
	}
	settings := link.SettingsOf(l.Settings.Settings)
	switch err := settings.Check(); {
	case err != nil:
		add("", "", err)
	case !settings.On() && len(l.Status.Nodes) > 0:
		add("", "", Warning("nodes have joined, but none can connect; set POSTERN_NODES_LISTEN, or revoke them"))
	case settings.On() && len(l.Status.Nodes) == 0:
		add("", "no node has joined; `postern nodes invite NAME` invites one", nil)
	case !l.Status.Running && len(l.Status.Nodes) > 0:
		add("", "", Warning("the nodes were not checked; they connect only while `postern run` is running"))
	default:
		for _, node := range l.Status.Nodes {
			add(node.Name, "online, with Postern "+node.Version, nodeTrouble(node))
		}
	}
	return nil
}

func nodeTrouble(node link.Node) error {
	switch {
	case node.Refusal != "":
		return errors.New(node.Refusal)
	case !node.Online: // No failure, since a laptop sleeps.
		return Warning(fmt.Sprintf("away since %s; wake that machine, and see that `postern node` runs there", node.LastContact.Local().Format(time.DateTime)))
	}
	return nil
}

// nodeWaits lists the nodes that are away or refused.
func (s *Service) nodeWaits(context.Context) (waits []Wait, _ error) {
	if s.Sandbox || s.Started.IsZero() { // No node connects to either.
		return nil, nil
	}
	for _, node := range s.Nodes() {
		if trouble := nodeTrouble(node); trouble != nil {
			remedy := Remedy{Advice: "If that machine is gone for good, run `postern nodes revoke " + node.Name + "`."}
			waits = append(waits, Wait{Kind: NodeWait, Text: fmt.Sprintf("Node %s: %v", node.Name, trouble), Remedy: remedy})
		}
	}
	return waits, nil
}

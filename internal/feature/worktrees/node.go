package worktrees

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"postern/internal/chat"
	"postern/internal/node/nodeagent"
	"postern/internal/node/remote"
)

// KindDiff is the kind of work that /diff is to a node. It takes a diffRequest, and returns a diffResult.
const KindDiff = "diff"

// nodeTimeout bounds the wait for a node that stays in contact.
const nodeTimeout = 2 * time.Minute

var (
	errAway    = errors.New("it is away; wake that machine, or start `postern node` there")
	errTimeout = errors.New("it did not answer in time")
)

// diffOnNodes asks all the nodes whose agents may work in a thread.
func (s *Service) diffOnNodes(ctx context.Context, a chat.Action) []diffResult {
	if s.Nodes == nil || a.Channel.Parent == 0 {
		return nil
	}
	set := s.Settings()
	var nodes []string
	for _, p := range set.Routes() {
		if node := nodeagent.NodeOf(p); node != "" && set.AllowsChannel(p, a.Channel) && !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	results := make([]diffResult, len(nodes))
	var asking sync.WaitGroup
	for i, node := range nodes {
		request := s.requestFor(a, node)
		asking.Go(func() {
			r, err := s.askNode(ctx, node, request)
			if r.node = node; err != nil {
				r.Error = fmt.Sprintf("the node %s cannot show its worktrees: %v", node, err)
			} else if r.Error != "" {
				r.Error = fmt.Sprintf("on the node %s, %s", node, r.Error)
			}
			results[i] = r
		})
	}
	asking.Wait()
	return results
}

func (s *Service) askNode(ctx context.Context, node string, request diffRequest) (r diffResult, _ error) {
	if err := s.Nodes.Refusal(node); err != nil {
		return r, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	present, changed := s.Nodes.InContact(ctx, node)
	if !present {
		return r, errAway
	}
	go func() {
		select {
		case <-changed:
			cancel(errAway)
		case <-time.After(nodeTimeout):
			cancel(errTimeout)
		case <-ctx.Done():
		}
	}()
	err := s.Nodes.Do(ctx, node, KindDiff, request, &r)
	return r, err
}

// DiffHandler returns a node's handler for KindDiff. It masks the node's secrets, which the gateway does not know.
func (s *Service) DiffHandler() remote.Handler {
	return remote.Handler{Repeatable: true, Run: func(ctx context.Context, job *remote.Job) (any, error) {
		var request diffRequest
		if err := job.Request(&request); err != nil {
			return nil, err
		}
		r, mask := s.diffHere(ctx, request), s.Settings().Redactor()
		r.Error = mask.Redact(r.Error)
		for i, c := range r.Changes {
			r.Changes[i].Patch, r.Changes[i].Error = mask.File(c.Patch), mask.Redact(c.Error)
		}
		return r, nil
	}}
}

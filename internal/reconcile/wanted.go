package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/match"

	"github.com/hookonce/hookonce/internal/store/nodes"
)

// errNothingWanted fails a pass, so that the mark stays where it is while the node that
// has the source's flows is away, and the webhooks that it misses are still found.
var errNothingWanted = errors.New(
	"no running node has a flow of this source, and only the types that a flow wants are taken")

// readWantedTypes gathers the types that the source's flows want, here and on every
// other running node, if the provider's list calls for that.
func (p *pass) readWantedTypes(ctx context.Context) error {
	if !p.profile.OnlyWantedTypes {
		return nil
	}
	published, err := nodes.LoadPublished(ctx, p.store)
	if err != nil {
		return err
	}
	nodes := published.Running()
	if !p.scheduled {
		nodes = published.Nodes // A command also goes by a server that has stopped.
	}
	flows := slices.Clone(p.inbox.Flows())
	for _, node := range nodes {
		flows = append(flows, node.Flows...)
	}
	for _, flow := range flowsOf(flows, p.source) {
		p.wanted = append(p.wanted, flow.Events...)
	}
	if len(p.wanted) == 0 {
		return errNothingWanted
	}
	slices.Sort(p.wanted)
	p.wanted = slices.Compact(p.wanted)
	return nil
}

// wants reports whether a job of that type is to be taken.
func (p *pass) wants(eventType string) bool {
	matches := func(pattern string) bool { return match.Match(eventType, pattern) }
	return !p.profile.OnlyWantedTypes || slices.ContainsFunc(p.wanted, matches)
}

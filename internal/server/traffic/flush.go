package traffic

import (
	"context"
	"maps"
	"slices"

	"github.com/hookonce/hookonce/internal/maintenance"
	"github.com/hookonce/hookonce/internal/store/stats"
)

// Start writes to the store from now on. Stop writes once more, and waits for that.
func (m *Monitor) Start() (stop func()) {
	return maintenance.Start(context.Background(), maintenance.Traffic(m.flush))
}

func (m *Monitor) flush(ctx context.Context) {
	m.mu.Lock()
	p := m.pending
	m.pending = newPending()
	m.mu.Unlock()
	for kind, count := range m.ops.TakeUngrouped() {
		p.tallies[kind] += count
	}
	if len(p.tallies)+len(p.steps)+len(p.rejections)+len(p.matched)+len(p.secrets) == 0 {
		return
	}
	if err := m.ops.RecordTraffic(ctx, p.traffic()); err != nil {
		m.putBack(p) // The worker reports a store that fails.
	}
}

func (p pending) traffic() stats.Report {
	t := stats.Report{Tallies: p.tallies, Steps: p.steps, Secrets: p.secrets}
	t.Matched = slices.Collect(maps.Keys(p.matched))
	for _, kinds := range p.rejections {
		t.Rejections = slices.AppendSeq(t.Rejections, maps.Values(kinds))
	}
	return t
}

// putBack keeps what could not be written until the store is back. The rejections
// of that time are how an operator learns afterwards that deliveries were refused.
func (m *Monitor) putBack(p pending) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for kind, count := range p.tallies {
		m.pending.tallies[kind] += count
	}
	for source := range p.secrets {
		m.pending.secrets[source] = m.fingerprints[source]
	}
	maps.Copy(m.pending.matched, p.matched)
	for q, tally := range p.steps {
		m.pending.steps[q] = m.pending.steps[q].Plus(tally)
	}
	for _, kinds := range p.rejections {
		for kind, rejection := range kinds {
			m.pending.addRejection(kind, rejection)
		}
	}
}

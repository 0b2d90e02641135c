package storetest

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
)

var totalsTests = []test{
	totalsStayExactWhenOldBlocksChange,
	totalsMissNoDuplicateThatComesDuringACount,
}

// fillBlocks accepts the events job_0, job_1 and so on an hour ago, each in a block of its own.
func (n *node) fillBlocks(count int) {
	n.t.Helper()
	then := n.at(n.now().Add(-time.Hour))
	for i := range count {
		then.accept(webhook(fmt.Sprint("job_", i)))
		n.check(then.Write(n.t.Context(), func(tx *store.Txn) error {
			_, err := tx.Exec(`INSERT INTO events (id, source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
				VALUES (?, 'filler', ?, '', 'import', '{}', 0, ?, 0)`, 10_000*(i+1), fmt.Sprint(i), tx.Now().UnixMicro())
			if err != nil {
				return err
			}
			return tx.Adopt()
		}))
	}
}

func (n *node) countRows(from string) (count int64) {
	n.t.Helper()
	n.check(n.db().Read(n.t.Context(), func(tx store.Tx) error {
		_, err := store.Get(tx, `SELECT count(*) FROM `+from, nil, &count)
		return err
	}))
	return count
}

func totalsStayExactWhenOldBlocksChange(t *testing.T, n *node) {
	flow := deliver("save")
	flow.Match = nil
	n.announce(nodes.Node{ID: "node", Flows: routing.Flows{flow}})
	n.fillBlocks(3)

	// Each change is checked while its block is stale, and again once that has been counted.
	totalsAre := func(after string, want ...int64) {
		t.Helper()
		for _, when := range []string{"", ", and a count"} {
			s := n.status()
			var runs int64
			for _, inState := range s.Runs {
				runs += inState
			}
			are(t, "events, duplicates, conflicts and runs after "+after+when,
				[]int64{s.Events, s.Duplicates, s.Conflicts, runs}, want...)
			n.check(events.SummarizeBlocks(t.Context(), n.Store))
		}
		equal(t, "stale blocks", n.countRows("stale_blocks"), 0)
	}
	totalsAre("the first deliveries", 6, 0, 0, 0)
	equal(t, "counted blocks", n.countRows("block_totals"), 3)

	n.accept(webhook("new", save), webhook("new"))
	equal(t, "marks for the newest block", n.countRows("stale_blocks"), 0)
	totalsAre("a new event and its duplicate", 7, 1, 0, 1)
	n.accept(webhook("job_0"), webhook("job_0"), webhook("job_2"))
	totalsAre("duplicates", 7, 4, 0, 1)
	n.accept(conflicting("job_1", "job.failed"))
	totalsAre("a conflict", 7, 4, 1, 1)
	n.changeRuns(api.Replay, api.Filter{Keys: []string{"job_2"}, Flow: "deliver"})
	totalsAre("a replay", 7, 4, 1, 2)
	_, err := n.ops().Erase(t.Context(), api.EraseRequest{Filter: api.Filter{Keys: []string{"job_1"}}, Yes: true})
	n.check(err)
	totalsAre("an erasure", 7, 5, 0, 2)

	n.write(`UPDATE block_totals SET events = events + 100 WHERE block = 0`)
	equal(t, "events, which come from the stored totals", n.status().Events, 107)
}

func totalsMissNoDuplicateThatComesDuringACount(t *testing.T, n *node) {
	const blocks, senders, each = 3, 3, 20
	n.fillBlocks(blocks)
	var working sync.WaitGroup
	for sender := range senders {
		on := n.another()
		random := rand.New(rand.NewPCG(1, uint64(sender)))
		working.Go(func() {
			for range each {
				on.accept(webhook(fmt.Sprint("job_", random.IntN(blocks))))
				on.check(events.SummarizeBlocks(t.Context(), on.Store))
			}
		})
	}
	working.Wait()
	equal(t, "duplicates", n.status().Duplicates, senders*each)
}

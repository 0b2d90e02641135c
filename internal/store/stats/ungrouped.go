package stats

import (
	"strings"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/store"
)

// An Ungrouped is a run of a serial flow that is in no group, and so keeps no order.
type Ungrouped struct {
	Flow   string
	Reason event.NoGroup
}

// ungroupedPrefix starts the kind of their tallies, which goes on with FLOW/REASON.
const ungroupedPrefix = "ungrouped/"

// ungroupedCounts waits in memory for the node's next [Report]. A row that was updated in
// the commit of each event would make nodes wait for each other.
type ungroupedCounts struct {
	mu      sync.Mutex
	tallies map[TallyKind]int64
}

// CountUngrouped counts runs until [TakeUngrouped] is called.
func CountUngrouped(s *store.Store, runs []Ungrouped) {
	if len(runs) == 0 {
		return
	}
	counts := store.Local[ungroupedCounts](s)
	counts.mu.Lock()
	defer counts.mu.Unlock()
	if counts.tallies == nil {
		counts.tallies = map[TallyKind]int64{}
	}
	for _, run := range runs {
		counts.tallies[TallyKind(ungroupedPrefix+run.Flow+"/"+string(run.Reason))]++
	}
}

// TakeUngrouped returns what has been counted since the last call, for a [Report].
func TakeUngrouped(s *store.Store) map[TallyKind]int64 {
	counts := store.Local[ungroupedCounts](s)
	counts.mu.Lock()
	defer counts.mu.Unlock()
	tallies := counts.tallies
	counts.tallies = nil
	return tallies
}

// An UngroupedCount is how many runs of one flow were in no group for one reason.
type UngroupedCount struct {
	Ungrouped
	Runs int64
}

// UngroupedSince returns the counts of the minutes that began at start or later.
func UngroupedSince(v store.View, start time.Time) ([]UngroupedCount, error) {
	tallies, err := store.Select(v, `SELECT kind, sum(count) FROM tallies WHERE minute BETWEEN ? AND ? AND kind LIKE ?
		GROUP BY kind ORDER BY kind`, []any{start.UnixMicro(), v.Now().UnixMicro(), ungroupedPrefix + "%"},
		func(t *Tally) []any { return []any{&t.Kind, &t.Count} })
	counts := make([]UngroupedCount, len(tallies))
	for i, tally := range tallies {
		flow, reason, _ := strings.Cut(strings.TrimPrefix(string(tally.Kind), ungroupedPrefix), "/")
		counts[i] = UngroupedCount{Ungrouped: Ungrouped{Flow: flow, Reason: event.NoGroup(reason)}, Runs: tally.Count}
	}
	return counts, err
}

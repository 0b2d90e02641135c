package store_test

import (
	"errors"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/events"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

// TestReconcilersVerbs runs each test on a new store of each kind.
func TestReconcilersVerbs(t *testing.T) {
	tests := map[string]func(*testing.T, *store.Store){
		"one of many nodes gets the poll":          oneNodeGetsThePoll,
		"a lapsed or released poll is taken over":  pollIsTakenOver,
		"known keys are those of the source":       knownKeysAreOfTheSource,
		"a refresh after a conflict loses nothing": refreshLosesNothing,
		"a refresh fills in an imported key":       refreshFillsInAnImportedKey,
		"a refresh brings back a pruned body":      refreshBringsBackAPrunedBody,
		"a refresh changes nothing under a run":    refreshChangesNothingUnderARun,
	}
	run := func(t *testing.T, open func(*testing.T) (*store.Handle, error)) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				h, err := open(t)
				check(t, err)
				defer h.Close()
				test(t, store.Unwrap(h))
			})
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		run(t, func(t *testing.T) (*store.Handle, error) {
			return sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
		})
	})
	t.Run("postgres", func(t *testing.T) {
		pg := testbed.Postgres(t)
		run(t, func(t *testing.T) (*store.Handle, error) { return postgres.Open(t.Context(), pg.Database(t)) })
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oneNodeGetsThePoll(t *testing.T, s *store.Store) {
	var holders atomic.Int32
	var nodes sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		nodes.Go(func() {
			held, err := polls.Hold(t.Context(), s, polls.Lease{Source: "sume", Holder: name}, time.Hour, time.Now())
			if err != nil {
				t.Error(err)
			} else if held {
				holders.Add(1)
			}
		})
	}
	nodes.Wait()
	if holders.Load() != 1 {
		t.Errorf("%d nodes hold the poll", holders.Load())
	}
	if held, err := polls.Hold(t.Context(), s, polls.Lease{Source: "other", Holder: "z"}, time.Hour, time.Now()); !held {
		t.Errorf("the poll of another source is not free: %v", err)
	}
}

func pollIsTakenOver(t *testing.T, s *store.Store) {
	ctx := t.Context()
	a, b := polls.Lease{Source: "sume", Holder: "a"}, polls.Lease{Source: "sume", Holder: "b"}
	start := time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC)
	hold := func(l polls.Lease, term time.Duration, at time.Time, want bool) {
		t.Helper()
		if held, err := polls.Hold(ctx, s, l, term, at); held != want || err != nil {
			t.Fatalf("node %s: held is %v, %v; want %v", l.Holder, held, err, want)
		}
	}
	hold(a, time.Hour, start, true)
	hold(a, -time.Second, time.Now(), true) // Renewed, and lapsed.
	hold(b, time.Hour, time.Now(), true)
	if got, err := polls.Load(ctx, s, "sume"); err != nil || !got.Mark.Start.Equal(start) {
		t.Errorf("the start is %v, %v; want the first", got.Mark.Start, err)
	}

	want := polls.Poll{
		Mark:   polls.Mark{Start: start, At: start.Add(time.Hour), Pending: map[string]polls.PendingJob{"job\x00_1": {UnfinishedAt: start, Misses: 1}}},
		Report: polls.Report{Source: "sume", At: start, Seen: 3, Failures: 1, Error: "no"},
	}
	check(t, polls.Record(ctx, s, b, want))
	if err := polls.Record(ctx, s, a, polls.Poll{}); !errors.Is(err, polls.ErrLost) {
		t.Errorf("a record by the node that lost the poll gave %v", err)
	}
	check(t, polls.Release(ctx, s, a))
	hold(a, time.Hour, time.Now(), false)
	check(t, polls.Release(ctx, s, b))
	hold(a, time.Hour, time.Now(), true)

	if got, err := polls.Load(ctx, s, "sume"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the poll is %+v, %v; want %+v", got, err, want)
	}
	reports, err := store.Read(ctx, s, polls.Reports)
	check(t, err)
	if !reflect.DeepEqual(reports, []polls.Report{want.Report}) {
		t.Errorf("the reports are %+v", reports)
	}
}

func knownKeysAreOfTheSource(t *testing.T, s *store.Store) {
	accept(t, s, store.Event{Source: "sume", Key: "a", Origin: store.Import})
	accept(t, s, store.Event{Source: "other", Key: "b", Origin: store.Import})
	known, err := events.Known(t.Context(), s, "sume", "a", "b", "c")
	if err != nil || !reflect.DeepEqual(known, map[string]bool{"a": true}) {
		t.Errorf("got %v, %v", known, err)
	}
}

package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
)

var acceptTests = []test{
	batchOfConflictsTakesAFewStatements,
	callersOwnTimeoutIsNoFaultOfTheStore,
	newKeyIsStoredWithItsRuns,
	duplicateIsCountedAndStartsNothing,
	firstOfAKeyWinsWithinOneCommit,
	racingNodesAcceptEachKeyOnce,
	conflictIsKeptAndStartsNothing,
	importedKeyHasNoBodyAndNoConflicts,
	firstWebhookAddsLabelsToAReconciledEvent,
	onlyWebhooksCountAsDeliveries,
	bodiesAreKeptByteForByte,
	keysAreExactAndScopedBySource,
	badItemFailsAloneAndLeavesNothing,
	everythingSurvivesARestart,
}

func newKeyIsStoredWithItsRuns(t *testing.T, n *node) {
	e := webhook("job", save, audit)
	e.Labels, e.Headers = map[string]string{"order": "17", "who": `"Zoë" <&>`}, map[string]string{"X-Id": "9"}
	e.ContentType = "application/json"
	before := n.now()
	are(t, "outcome", n.accept(e), store.Accepted)

	other := n.another()
	d := other.show("job")
	between(t, "received at", d.ReceivedAt, before, n.now())
	equal(t, "event", []any{d.Source, d.Type, d.Origin, d.Deliveries, d.Labels, d.ContentType, d.Headers},
		[]any{"sume", e.Type, api.OriginWebhook, 1, e.Labels, e.ContentType, e.Headers})
	are(t, "runs", other.runs("job"), "audit/log waiting", "deliver/save waiting")
	e.ReceivedAt = d.ReceivedAt
	equal(t, "event that a step gets", other.claimOnly(save).Event, e.Event)
}

func duplicateIsCountedAndStartsNothing(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	n.finish(done(n.claimOnly(save)))
	again := webhook("job", save, audit)
	again.Body, again.Labels = []byte("other"), map[string]string{"late": "1"}
	are(t, "outcomes", n.after(term).accept(again, again), store.Duplicate, store.Duplicate)

	d := n.show("job")
	equal(t, "deliveries", d.Deliveries, 3)
	equal(t, "labels", d.Labels, map[string]string{})
	between(t, "last delivery", d.LastDeliveryAt, d.ReceivedAt.Add(term), n.now().Add(term))
	equal(t, "body", n.body("job", nil), "body of job")
	are(t, "runs", n.runs("job"), "deliver/save done")
}

func firstOfAKeyWinsWithinOneCommit(t *testing.T, n *node) {
	got := n.accept(webhook("b", save), webhook("a", save), webhook("b", audit), conflicting("b", "job.failed", audit), webhook("a"))
	are(t, "outcomes", got, store.Accepted, store.Accepted, store.Duplicate, store.Conflict, store.Duplicate)
	equal(t, "deliveries", n.show("b").Deliveries, 3)
	equal(t, "body", n.body("b", nil), "body of b")
	are(t, "runs", n.runs("b"), "deliver/save waiting")
}

func racingNodesAcceptEachKeyOnce(t *testing.T, n *node) {
	const keys, senders = 20, 8
	nodes := []*node{n, n.another()}
	var accepted [keys]atomic.Int32
	var wg sync.WaitGroup
	for sender := range senders {
		wg.Go(func() {
			for i := range keys {
				// The nodes name each pair in opposite orders, which invites a deadlock.
				pair := [2]int{i, keys - 1 - i}
				if sender%2 == 1 {
					slices.Reverse(pair[:])
				}
				outcomes, err := intake.Accept(t.Context(), nodes[sender%2].Store, webhook(fmt.Sprint(pair[0]), save), webhook(fmt.Sprint(pair[1]), save))
				if err != nil {
					t.Error(err)
				}
				for j, outcome := range outcomes {
					if outcome == store.Accepted {
						accepted[pair[j]].Add(1)
					}
				}
			}
		})
	}
	wg.Wait()
	for i := range keys {
		equal(t, "times accepted", accepted[i].Load(), 1)
		equal(t, "deliveries", n.show(fmt.Sprint(i)).Deliveries, 2*senders)
	}
	equal(t, "waiting runs", n.status().Runs[api.Waiting], keys)
}

func conflictIsKeptAndStartsNothing(t *testing.T, n *node) {
	n.accept(webhook("job", save))
	first := conflicting("job", "job.failed", audit)
	repeat := first
	repeat.Body = []byte("other")
	are(t, "first", n.accept(first), store.Conflict)
	are(t, "later", n.after(time.Minute).accept(repeat, conflicting("job", "job.canceled"), webhook("job")),
		store.Conflict, store.Conflict, store.Duplicate)

	d := n.show("job")
	var conflicts []string
	for _, c := range d.Conflicts {
		conflicts = append(conflicts, fmt.Sprint(c.Type, " ", c.Deliveries))
	}
	are(t, "conflicts", conflicts, "job.failed 2", "job.canceled 1")
	equal(t, "type and deliveries", []any{d.Type, d.Deliveries}, []any{"job.completed", 5})
	equal(t, "body", n.body("job", nil), "body of job")
	equal(t, "conflict's body", n.body("job", new("job.failed")), "job.failed of job")
	are(t, "runs", n.runs("job"), "deliver/save waiting")
}

func importedKeyHasNoBodyAndNoConflicts(t *testing.T, n *node) {
	are(t, "import", n.accept(imported("job"), imported("job")), store.Accepted, store.Duplicate)
	are(t, "webhooks", n.accept(webhook("job", save), conflicting("job", "job.failed", save)), store.Duplicate, store.Duplicate)

	d := n.show("job")
	equal(t, "event", []any{d.Origin, d.Type, d.HasBody, d.Deliveries, len(d.Conflicts), len(d.Runs)}, []any{api.OriginImport, "", false, 2, 0, 0})
	if _, err := n.ops().Body(t.Context(), api.BodyRequest{Source: "sume", Key: "job"}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("body: got %v, want ErrNotFound", err)
	}
}

func firstWebhookAddsLabelsToAReconciledEvent(t *testing.T, n *node) {
	n.accept(reconciled("job", save))
	first, second := webhook("job", save), webhook("job", save)
	first.Labels, second.Labels = map[string]string{"order": "17"}, map[string]string{"order": "18"}
	are(t, "outcomes", n.accept(first, second), store.Duplicate, store.Duplicate)

	d := n.show("job")
	equal(t, "event", []any{d.Origin, d.Deliveries, d.Labels}, []any{api.OriginReconcile, 2, first.Labels})
	are(t, "found by the first's label", n.list(api.Filter{Labels: first.Labels}), "job")
	are(t, "found by the second's label", n.list(api.Filter{Labels: second.Labels}))
	equal(t, "labels that a step gets", n.claimOnly(save).Event.Labels, first.Labels)
}

func onlyWebhooksCountAsDeliveries(t *testing.T, n *node) {
	n.accept(webhook("hooked"), reconciled("polled"))
	otherType := reconciled("hooked", save)
	otherType.Type = "job.failed"
	are(t, "outcomes", n.accept(otherType, imported("hooked"), reconciled("polled", save)), store.Duplicate, store.Duplicate, store.Duplicate)

	hooked, polled := n.show("hooked"), n.show("polled")
	equal(t, "hooked", []int{hooked.Deliveries, len(hooked.Conflicts), len(hooked.Runs)}, []int{1, 0, 0})
	equal(t, "polled", []any{polled.Deliveries, polled.LastDeliveryAt.IsZero(), len(polled.Runs)}, []any{0, true, 0})
}

func bodiesAreKeptByteForByte(t *testing.T, n *node) {
	for key, body := range map[string][]byte{
		"nil":    nil,
		"empty":  {},
		"binary": []byte("\x00\xff\xfe\\x00'\r\n\x00"),
		"large":  bytes.Repeat([]byte("\x00é\xff"), 64<<10),
	} {
		e, conflict := webhook(key, save), conflicting(key, "job.failed")
		e.Body, conflict.Body = body, body
		n.accept(e, conflict)
		d := n.show(key)
		equal(t, key+": has a body of size", []any{d.HasBody, d.SizeBytes}, []any{true, int64(len(body))})
		for _, got := range []string{n.body(key, nil), n.body(key, &conflict.Type), string(n.claimOnly(save).Event.Body)} {
			if got != string(body) {
				t.Errorf("%s: got %.40q, want %.40q", key, got, body)
			}
		}
	}
}

func keysAreExactAndScopedBySource(t *testing.T, n *node) {
	for _, key := range []string{"job", "JOB", "jöb", "jo%", "1", "1.0", `';--"?\`} {
		are(t, key, n.accept(webhook(key)), store.Accepted)
		equal(t, "body", n.body(key, nil), "body of "+key)
	}
	stripe := conflicting("job", "charge")
	stripe.Source = "stripe"
	are(t, "in another source", n.accept(stripe, stripe), store.Accepted, store.Duplicate)
	equal(t, "deliveries in the first source", n.show("job").Deliveries, 1)
	if _, err := n.ops().Event(t.Context(), api.EventRequest{Key: "job"}); !errors.Is(err, api.ErrInvalid) {
		t.Errorf("a key of two sources, with none named: got %v, want ErrInvalid", err)
	}
}

var errRefused = fmt.Errorf("%w: the database refuses this row", store.ErrBadData)

// A fussyTx refuses rows that hold the word "bad".
type fussyTx struct {
	store.Tx
	refused *bool
}

func (tx fussyTx) Send(b *store.Bulk, rows [][]any, each func(int, store.Row) error) {
	for _, row := range rows {
		if slices.Contains(row, any("bad")) {
			*tx.refused = true
		}
	}
	tx.Tx.Send(b, rows, each)
}

// A fussyDB rolls back every transaction in which a row was refused.
type fussyDB struct{ wrappedDB }

func (db fussyDB) Write(ctx context.Context, fn func(store.Tx) error) error {
	return db.wrappedDB.Write(ctx, func(tx store.Tx) error {
		var refused bool
		if err := fn(fussyTx{tx, &refused}); err != nil || !refused {
			return err
		}
		return errRefused
	})
}

func badItemFailsAloneAndLeavesNothing(t *testing.T, n *node) {
	const senders, bad = 32, 13
	var sending, wg sync.WaitGroup
	sending.Add(senders)
	fussy := n.with(store.New(fussyDB{wrappedDB{n.db(), func(tx store.Tx) store.Tx {
		sending.Wait() // The others queue up behind the first commit, and share the second.
		return tx
	}}}))
	for i := range senders {
		wg.Go(func() {
			e, wantErr, want := webhook(fmt.Sprint(i), save), error(nil), []store.Outcome{store.Accepted}
			if i == bad { // Its run is refused, after its key and body have gone in.
				e.Starts, wantErr, want = []store.Queue{{Flow: "bad", Step: "step"}}, errRefused, nil
			}
			sending.Done()
			if got, err := intake.Accept(t.Context(), fussy.Store, e); !errors.Is(err, wantErr) || !slices.Equal(got, want) {
				t.Errorf("sender %d: got %v, %v, want %v, %v", i, got, err, want, wantErr)
			}
		})
	}
	wg.Wait()
	s := n.status()
	equal(t, "events, duplicates and runs", []int64{s.Events, s.Duplicates, s.Runs[api.Waiting]}, []int64{senders - 1, 0, senders - 1})
	are(t, "the refused key, sent again", n.accept(webhook(fmt.Sprint(bad))), store.Accepted)
}

func everythingSurvivesARestart(t *testing.T, n *node) {
	n.accept(webhook("job", save, audit), conflicting("job", "job.failed"))
	n.finish(advanced(n.claimOnly(save), `{"files":1}`, tell.Step))
	running := n.claimOnly(audit)
	n.pause(tell)
	detail, status := n.show("job"), n.status()
	n.check(n.Close())

	n = n.another()
	equal(t, "event", n.show("job"), detail)
	equal(t, "status", n.status(), status)
	are(t, "outcome", n.accept(webhook("job", save)), store.Duplicate)
	are(t, "claimed while paused", keysOf(n.claim(tell, 1)))
	equal(t, "lease held", n.finish(done(running)), true)
}

// countingTx counts the calls that would each be a round trip to a database server.
type countingTx struct {
	store.Tx
	roundTrips *int
}

func (tx countingTx) Exec(query string, args ...any) (int64, error) {
	*tx.roundTrips++
	return tx.Tx.Exec(query, args...)
}

func (tx countingTx) Query(query string, args []any, each func(store.Row) error) error {
	*tx.roundTrips++
	return tx.Tx.Query(query, args, each)
}

func (tx countingTx) Flush() error {
	*tx.roundTrips++
	return tx.Tx.Flush()
}

func batchOfConflictsTakesAFewStatements(t *testing.T, n *node) {
	var batch []intake.NewEvent
	for i := range 100 {
		for _, eventType := range []string{"sent", "opened", "clicked", "clicked"} {
			batch = append(batch, conflicting(fmt.Sprint("mail ", i), eventType, save))
		}
	}
	var roundTrips int
	outcomes := n.through(func(tx store.Tx) store.Tx { return countingTx{tx, &roundTrips} }).accept(batch...)
	if roundTrips > 10 {
		t.Errorf("the batch took %d round trips", roundTrips)
	}
	are(t, "outcomes", outcomes[:4], store.Accepted, store.Conflict, store.Conflict, store.Conflict)
	last := n.show("mail 99")
	deliveries := map[string]int{"all": last.Deliveries}
	for _, conflict := range last.Conflicts {
		deliveries[conflict.Type] = conflict.Deliveries
	}
	equal(t, "deliveries", deliveries, map[string]int{"all": 4, "opened": 1, "clicked": 2})
}

func callersOwnTimeoutIsNoFaultOfTheStore(t *testing.T, n *node) {
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err := intake.Accept(expired, n.Store, webhook("job"))
	equal(t, "error", err, context.DeadlineExceeded)
	equal(t, "fault", n.AcceptFault(), nil)

	tooSlow, cancel := context.WithTimeoutCause(t.Context(), 0, intake.ErrSlowCommit)
	defer cancel()
	_, err = intake.Accept(tooSlow, n.Store, webhook("job"))
	equal(t, "fault of a store that is too slow", n.AcceptFault(), err)
}

package storetest

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/views"
	"github.com/hookonce/hookonce/internal/store/waits"
)

// term is a lease or a delay that no test outlasts.
const term = time.Hour

var (
	save  = store.Queue{Flow: "deliver", Step: "save"}
	tell  = store.Queue{Flow: "deliver", Step: "tell"}
	audit = store.Queue{Flow: "audit", Step: "log"}
)

// A node is an open store whose helpers fail the test on any error.
type node struct {
	*store.Store
	t        *testing.T
	create   func(*testing.T) Database
	database Database
	waiters  *waits.Waiters
}

func start(t *testing.T, create func(*testing.T) Database) *node {
	return (&node{t: t, create: create, database: create(t)}).another()
}

// another opens the same database again.
func (n *node) another() *node { return n.with(n.database()) }

func (n *node) with(s *store.Store) *node {
	n.t.Cleanup(func() { n.check(s.Close()) })
	return &node{s, n.t, n.create, n.database, waits.New(s, nil)}
}

// through returns a node that shares n's connections, and sees each transaction through wrap.
func (n *node) through(wrap func(store.Tx) store.Tx) *node {
	db := &wrappedDB{n.db(), func(tx store.Tx) store.Tx { return tx }}
	s := store.New(db)
	n.check(s.LoadAliases(n.t.Context()))
	db.wrap = wrap
	return n.with(s)
}

// after returns a node for which d more has passed.
func (n *node) after(d time.Duration) *node {
	return n.through(func(tx store.Tx) store.Tx { return txAt{tx, tx.Now().Add(d)} })
}

// at returns a node whose clock stands still.
func (n *node) at(now time.Time) *node {
	return n.through(func(tx store.Tx) store.Tx { return txAt{tx, now} })
}

type wrappedDB struct {
	store.DB
	wrap func(store.Tx) store.Tx
}

func (w wrappedDB) Write(ctx context.Context, fn func(store.Tx) error) error {
	return w.DB.Write(ctx, func(tx store.Tx) error { return fn(w.wrap(tx)) })
}

func (w wrappedDB) Read(ctx context.Context, fn func(store.Tx) error) error {
	return w.DB.Read(ctx, func(tx store.Tx) error { return fn(w.wrap(tx)) })
}

func (wrappedDB) Close() error { return nil }

type txAt struct {
	store.Tx
	now time.Time
}

func (tx txAt) Now() time.Time { return tx.now }

// AddEvents gives new events the same time as Now.
func (tx txAt) AddEvents(events []store.EventRow) ([]store.Added, error) {
	added, err := tx.Tx.AddEvents(events)
	now := tx.now.UnixMicro()
	for _, a := range added {
		if a.New && err == nil {
			_, err = tx.Exec(`UPDATE events SET received_at = ?, last_delivery_at = ? WHERE id = ?`, now, now, a.ID)
		}
	}
	return added, err
}

// Send gives a statement that reads the database's clock the same time as Now.
func (tx txAt) Send(b *store.Bulk, rows [][]any, each func(int, store.Row) error) {
	if strings.Contains(b.Query, ":clock") {
		shifted := *b
		shifted.Query = strings.ReplaceAll(b.Query, ":clock", strconv.FormatInt(tx.now.UnixMicro(), 10))
		b = &shifted
	}
	tx.Tx.Send(b, rows, each)
}

func (n *node) check(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func (n *node) db() store.DB { return store.DriverOf(n.Store) }

func (n *node) ops() ops.Ops { return ops.New(n.Store) }

func (n *node) now() (now time.Time) {
	n.t.Helper()
	n.check(n.db().Read(n.t.Context(), func(tx store.Tx) error {
		now = tx.Now()
		return nil
	}))
	return now
}

// webhook returns a delivery to the source "sume" whose body names its key.
func webhook(key string, starts ...store.Queue) intake.NewEvent {
	e := store.Event{Source: "sume", Key: key, Type: "job.completed", Origin: store.Webhook, Body: []byte("body of " + key)}
	return intake.NewEvent{Event: e, Starts: starts}
}

func conflicting(key, eventType string, starts ...store.Queue) intake.NewEvent {
	e := webhook(key, starts...)
	e.Type, e.Body = eventType, []byte(eventType+" of "+key)
	return e
}

func reconciled(key string, starts ...store.Queue) intake.NewEvent {
	e := webhook(key, starts...)
	e.Origin = store.Reconcile
	return e
}

func imported(key string) intake.NewEvent {
	return intake.NewEvent{Event: store.Event{Source: "sume", Key: key, Origin: store.Import}}
}

func (n *node) accept(events ...intake.NewEvent) []store.Outcome {
	n.t.Helper()
	outcomes, err := intake.Accept(n.t.Context(), n.Store, events...)
	n.check(err)
	return outcomes
}

func (n *node) claim(q store.Queue, limit int) []runs.Task {
	n.t.Helper()
	return n.claimWith(runs.LeaseRequest{Queue: q, Limit: limit, Term: term})
}

func (n *node) claimWith(c runs.LeaseRequest) []runs.Task {
	n.t.Helper()
	tasks, err := runs.Acquire(n.Store, c)
	n.check(err)
	for i := range tasks {
		if !tasks[i].Loaded {
			n.check(runs.Load(n.t.Context(), n.Store, &tasks[i]))
		}
	}
	return tasks
}

// claimOnly claims the one run that must be due in q.
func (n *node) claimOnly(q store.Queue) runs.Task {
	n.t.Helper()
	tasks := n.claim(q, 10)
	if len(tasks) != 1 {
		n.t.Fatalf("claimed %q from %v, want one run", keysOf(tasks), q)
	}
	return tasks[0]
}

func (n *node) finish(r runs.Result) (held bool) {
	n.t.Helper()
	held, err := runs.Finish(n.t.Context(), n.Store, r)
	n.check(err)
	return held
}

// ended returns the result of an attempt.
func ended(t runs.Task, outcome runs.AttemptOutcome, failure string) runs.Result {
	r := t.Result(outcome)
	r.Duration = 1500 * time.Microsecond
	r.Error = failure
	if failure != "" {
		r.Failures++
	}
	return r
}

// done returns the result of a run's last step.
func done(t runs.Task) runs.Result { return ended(t, runs.AttemptDone, "") }
func dead(t runs.Task) runs.Result { return ended(t, runs.AttemptDead, "gone") }

func failed(t runs.Task, delay time.Duration) runs.Result {
	r := ended(t, runs.AttemptFailed, "refused")
	r.Delay = delay
	return r
}

// advanced returns the result of a step that is done, and sends its run to next.
func advanced(t runs.Task, output, next string) runs.Result {
	r := done(t)
	r.Outputs = store.Outputs{t.Step: []byte(output)}
	r.Plan = routing.Flow{Name: t.Flow, Steps: []string{t.Step, next}}
	return r
}

func (n *node) pause(q store.Queue) {
	n.t.Helper()
	n.check(n.db().Write(n.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`INSERT INTO pauses (flow, step, since, reason) VALUES (?, ?, ?, 'repairs')`, q.Flow, q.Step, tx.Now().UnixMicro())
		return err
	}))
}

func (n *node) resumeAll() {
	n.t.Helper()
	n.check(n.db().Write(n.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`DELETE FROM pauses`)
		return err
	}))
}

func (n *node) show(key string) *api.EventDetail {
	n.t.Helper()
	d, err := n.ops().Event(n.t.Context(), api.EventRequest{Source: "sume", Key: key})
	n.check(err)
	return d
}

// summary returns an event as the store has it, with its id and the tokens of its runs.
func (n *node) summary(key string) views.EventSummary {
	n.t.Helper()
	events, err := store.Read(n.t.Context(), n.Store, func(v store.View) ([]views.EventSummary, error) {
		refs, err := v.Find(key)
		if err != nil {
			return nil, err
		}
		return views.Events(v, []int64{refs[0].ID})
	})
	n.check(err)
	return events[0]
}

// runs returns each run of an event as "flow/step state".
func (n *node) runs(key string) (runs []string) {
	n.t.Helper()
	for _, r := range n.show(key).Runs {
		runs = append(runs, r.Flow+"/"+r.Step+" "+string(r.State))
	}
	return runs
}

// errorsOf returns the error of each of an event's attempts, oldest first.
func (n *node) errorsOf(key string) (errs []string) {
	n.t.Helper()
	for _, a := range n.show(key).Attempts {
		errs = append(errs, a.Error)
	}
	return errs
}

func (n *node) body(key string, conflict *string) string {
	n.t.Helper()
	body, err := n.ops().Body(n.t.Context(), api.BodyRequest{Source: "sume", Key: key, Conflict: conflict})
	n.check(err)
	return string(body)
}

func (n *node) list(f api.Filter) (keys []string) {
	n.t.Helper()
	for e, err := range api.AllEvents(n.t.Context(), n.ops(), f) {
		n.check(err)
		keys = append(keys, e.Key)
	}
	return keys
}

func (n *node) status() api.Status {
	n.t.Helper()
	s, err := n.ops().Status(n.t.Context())
	n.check(err)
	return s
}

// keysOf returns the keys of tasks, sorted.
func keysOf(tasks []runs.Task) (keys []string) {
	for _, t := range tasks {
		keys = append(keys, t.Event.Key)
	}
	slices.Sort(keys)
	return keys
}

type reporter interface {
	Helper()
	Errorf(string, ...any)
}

func equal[T any](t reporter, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// are is equal for lists, where nil and empty are alike.
func are[T comparable](t reporter, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func between(t reporter, what string, got, from, to time.Time) {
	t.Helper()
	if got.Before(from) || got.After(to) {
		t.Errorf("%s: got %v, want from %v to %v", what, got, from, to)
	}
}

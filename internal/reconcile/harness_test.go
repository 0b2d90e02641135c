package reconcile_test

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/store/sqlite"
)

const (
	day = 24 * time.Hour
	// hook marks a job as one with a webhook. Nothing is sent to it: every ending is lost.
	hook = "http://127.0.0.1/lost"
)

var flows = routing.Flows{{Name: "deliver", Source: "sume", Events: []string{"job.completed"}, Steps: []string{"save"}}}

// A world is a store and a Sume of its own.
type world struct {
	*sumetest.Server
	t     *testing.T
	store *store.Store
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t}
	h, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	w.check(err)
	t.Cleanup(func() { w.check(h.Close()) })
	w.Server, err = sumetest.NewServer(sumetest.Config{RateLimit: 1e9})
	w.check(err)
	t.Cleanup(func() { w.check(w.Close()) })
	w.store = store.Unwrap(h)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

// node returns a reconciler that is in a hurry, and gives no grace unless c does.
func (w *world) node(c reconcile.Config) *reconcile.Reconciler {
	c.BaseURL = cmp.Or(c.BaseURL, w.URL)
	c.APIKey = cmp.Or(c.APIKey, w.APIKey)
	c.Grace = cmp.Or(c.Grace, 1)
	client, err := reconcile.NewClient(sume.Provider{}, c)
	w.check(err)
	client.Pacer().Pace = rate.NewLimiter(rate.Inf, 0)
	client.Pacer().FirstRetry = time.Microsecond
	client.Profile().RereadEvery = time.Millisecond
	return reconcile.New(w.store, "sume", client, slog.New(slog.NewTextHandler(w.t.Output(), nil)))
}

// started returns a node that has the lease, and whose first start was a while ago.
func (w *world) started(since time.Duration, c reconcile.Config) *reconcile.Reconciler {
	r := w.node(c)
	_, err := polls.Hold(w.t.Context(), w.store, r.Lease(), time.Hour, ago(since))
	w.check(err)
	return r
}

// pass makes one pass, which must be complete.
func (w *world) pass(r *reconcile.Reconciler) polls.Report {
	w.t.Helper()
	report, err := r.Poll(w.t.Context(), flows)
	if err != nil || report.Failures > 0 {
		w.t.Fatalf("the pass gave %+v, %v", report, err)
	}
	return report
}

// run runs r until stop is called or the test ends. The first reports come on the channel.
func (w *world) run(r *reconcile.Reconciler) (reports <-chan polls.Report, stop func()) {
	ctx, cancel := context.WithCancel(w.t.Context())
	heard, done := make(chan polls.Report, 1000), make(chan struct{})
	go func() {
		defer close(done)
		r.Run(ctx, r.InboxWith(flows), func(report polls.Report) {
			select {
			case heard <- report:
			default:
			}
		})
	}()
	stop = func() { cancel(); <-done }
	w.t.Cleanup(stop)
	return heard, stop
}

func (w *world) next(reports <-chan polls.Report) polls.Report {
	w.t.Helper()
	select {
	case report := <-reports:
		return report
	case <-time.After(90 * time.Second):
		w.t.Fatal("no pass was made")
		panic("unreachable")
	}
}

func (w *world) submit(j sumetest.Job) string {
	w.t.Helper()
	id, err := w.Submit(j)
	w.check(err)
	return id
}

func (w *world) end(id string, e sumetest.Ending) {
	w.t.Helper()
	e.Lost = true
	w.check(w.End(id, e))
}

// lost adds a job that was created and completed some time ago, and whose webhook never came.
func (w *world) lost(id string, created, ended time.Duration) {
	w.t.Helper()
	w.end(w.submit(sumetest.Job{ID: id, WebhookURL: hook, CreatedAt: ago(created)}), sumetest.Ending{At: ago(ended)})
}

// bury puts enough old jobs in the list that a pass reads none that is older.
func (w *world) bury(age time.Duration) {
	w.SetQuirks(sumetest.Quirks{PageSize: 2})
	for range 6 {
		w.end(w.submit(sumetest.Job{CreatedAt: ago(age)}), sumetest.Ending{At: ago(age)})
	}
}

func (w *world) wantKeys(want ...string) {
	w.t.Helper()
	var got []string
	w.check(store.DriverOf(w.store).Read(w.t.Context(), func(tx store.Tx) (err error) {
		got, err = store.Select(tx, `SELECT key FROM events ORDER BY key`, nil, func(k *string) []any { return []any{k} })
		return err
	}))
	if slices.Sort(want); !slices.Equal(got, want) {
		w.t.Errorf("the keys are %q; want %q", got, want)
	}
}

func (w *world) show(key string) (*api.EventDetail, []byte) {
	w.t.Helper()
	d, err := ops.New(w.store).Event(w.t.Context(), api.EventRequest{Source: "sume", Key: key})
	w.check(err)
	body, err := ops.New(w.store).Body(w.t.Context(), api.BodyRequest{Source: "sume", Key: key})
	w.check(err)
	return d, body
}

func (w *world) mark() polls.Mark {
	w.t.Helper()
	p, err := polls.Load(w.t.Context(), w.store, "sume")
	w.check(err)
	return p.Mark
}

// asked counts the requests that contain text.
func (w *world) asked(text string) int {
	return len(slices.DeleteFunc(w.Requests(), func(uri string) bool { return !strings.Contains(uri, text) }))
}

package alert

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/store/sqlite"
)

var flows = routing.Flows{
	{Name: "deliver", Source: "sume", Events: []string{"*"}, Steps: []string{"files"}},
	{Name: "alarm", Source: Source, Events: []string{"*"}, Steps: []string{"mail"}},
}

// A fixture is two nodes on one store. Its time starts at midnight.
type fixture struct {
	t     *testing.T
	store *store.Store
	nodes [2]*Watcher
}

func run(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t}
		opened, err := sqlite.Open(context.Background(), filepath.Join(t.TempDir(), "hookonce.db"))
		f.must(err)
		defer opened.Close()
		f.store = store.Unwrap(opened)
		mail := hookonce.ActionFunc(func(context.Context, *hookonce.Attempt) (any, error) { return nil, nil })
		inbox, err := hookonce.New(opened, hookonce.Config{Flows: []hookonce.Flow{
			{Name: "alarm", Source: Source, Events: []string{"*"}, Steps: []hookonce.Step{{Name: "mail", Action: mail}}},
		}})
		f.must(err)
		for i := range f.nodes {
			f.nodes[i] = New(ops.New(f.store), Config{}, inbox.Publish, []string{"alarm"}, slog.New(slog.DiscardHandler))
		}
		test(f)
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) accept(key, kind string) {
	_, err := intake.Accept(f.t.Context(), f.store, intake.WithFlows(flows, store.Event{Source: "sume", Key: key, Type: kind, Origin: store.Webhook}))
	f.must(err)
}

func (f *fixture) exec(query string, args ...any) {
	f.must(store.DriverOf(f.store).Write(f.t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}))
}

func (f *fixture) killWaitingRuns() {
	time.Sleep(time.Second)
	f.exec(`UPDATE runs SET state = 'dead', due_at = NULL, since = ? WHERE state = 'waiting'`, time.Now().UnixMicro())
}

// want has both nodes look, and compares the keys of all alerts so far, newest first.
func (f *fixture) want(keys ...string) {
	f.t.Helper()
	for _, node := range f.nodes {
		f.must(node.Check(f.t.Context()))
	}
	var got []string
	for e, err := range api.AllEvents(f.t.Context(), ops.New(f.store), api.Filter{Source: Source, Flow: "alarm"}) {
		f.must(err)
		got = append(got, e.Key)
	}
	if !slices.Equal(got, keys) {
		f.t.Errorf("the alerts are %q, want %q", got, keys)
	}
}

func (f *fixture) reject(n int, cause error) {
	m := traffic.New(ops.New(f.store))
	defer m.Start()()
	for range n {
		m.Delivery(hookonce.DeliveryReport{Outcome: hookonce.Rejected, Status: http.StatusUnauthorized, Cause: cause})
	}
}

func TestEachTroubleRaisesItsAlertAndLessDoesNot(t *testing.T) {
	polled := func(f *fixture, report string) {
		f.exec(`INSERT OR REPLACE INTO polls VALUES ('sume', '', 0, '{}', ?)`, report)
	}
	for kind, trouble := range map[string]struct{ almost, more func(*fixture) }{
		deadRuns:  {func(f *fixture) { f.accept("job_1", "done") }, (*fixture).killWaitingRuns},
		conflicts: {func(f *fixture) { f.accept("job_1", "done"); f.accept("job_1", "done") }, func(f *fixture) { f.accept("job_1", "failed") }},
		oldBacklog: {
			func(f *fixture) { f.accept("job_1", "done"); time.Sleep(14 * time.Minute) },
			func(*fixture) { time.Sleep(2 * time.Minute) },
		},
		badSignatures: {
			func(f *fixture) { f.reject(4, errors.New("wrong")); f.reject(100, hookonce.ErrUnsigned) },
			func(f *fixture) { f.reject(1, errors.New("wrong")) },
		},
		missed: {func(f *fixture) { f.nodes[1].Missed(0) }, func(f *fixture) { f.nodes[1].Missed(1) }},
		pollFailing: {
			func(f *fixture) { polled(f, `{"at":"2000-01-01T00:00:00Z","failures":2}`) },
			func(f *fixture) { polled(f, `{"at":"2000-01-01T00:00:00Z","failures":3}`) },
		},
		lowDisk: {
			func(f *fixture) { f.nodes[0].Folders, f.nodes[0].DiskFree = []string{f.t.TempDir()}, 1 },
			func(f *fixture) { f.nodes[0].DiskFree = math.MaxInt64 },
		},
	} {
		t.Run(kind, func(t *testing.T) {
			run(t, func(f *fixture) {
				trouble.almost(f)
				f.want()
				trouble.more(f)
				f.want(kind + "@2000-01-01T00")
			})
		})
	}
}

func TestLaterTroubleWaitsForTheNextHour(t *testing.T) {
	run(t, func(f *fixture) {
		for _, key := range []string{"job_1", "job_2"} {
			f.accept(key, "done")
			f.killWaitingRuns()
			f.want("runs.dead@2000-01-01T00")
		}
		time.Sleep(time.Hour)
		f.want("runs.dead@2000-01-01T01", "runs.dead@2000-01-01T00")
	})
}

func TestAlertThatIsStuckOrDeadRaisesNoAlert(t *testing.T) {
	run(t, func(f *fixture) {
		f.nodes[0].Missed(1)
		for _, next := range []func(){func() {}, func() {}, f.killWaitingRuns} {
			next()
			f.want("webhooks.missed@2000-01-01T00")
			time.Sleep(2 * time.Hour)
		}
	})
}

package expect_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce/internal/expect"
	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A provider takes a fixed time to say that a job is still running.
type provider struct {
	reconcile.API
	answersIn time.Duration
	answered  atomic.Int64
}

func (p *provider) JobsAPI(reconcile.Config) (reconcile.API, error) { return p, nil }
func (*provider) ReconcileSettings() []string                       { return nil }
func (*provider) Profile() reconcile.Profile                        { return reconcile.Profile{} }
func (*provider) Name() string                                      { return "The provider" }
func (*provider) Skew() time.Duration                               { return 0 }

func (p *provider) Job(ctx context.Context, id string) (reconcile.Job, error) {
	select {
	case <-time.After(p.answersIn):
		p.answered.Add(1)
		return reconcile.Job{ID: id, Key: id, Status: "running"}, nil
	case <-ctx.Done():
		return reconcile.Job{}, ctx.Err()
	}
}

const jobs = 300

// longestDelay expects jobs whose deadlines are spread over a time, and checks them as a
// worker would. It returns the longest that one took from its deadline to being overdue.
func longestDelay(t *testing.T, p *provider, spread time.Duration) (longest time.Duration) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	opened, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	check(err)
	defer opened.Close()
	s := store.Unwrap(opened)
	client, err := reconcile.NewClient(p, reconcile.Config{})
	check(err)
	for i := range jobs {
		_, _, err := intake.Expect(t.Context(), s, expectations.New{
			Job:     expectations.Job{Source: "sume", ID: fmt.Sprint("job_", i)},
			Context: []byte("null"),
			Within:  time.Second + spread*time.Duration(i)/jobs,
		})
		check(err)
	}

	checker := &expect.Checker{
		Sources: func() expectations.Sources { return nil },
		Store:   s,
		Inbox:   reconcile.Inbox{Flows: func() routing.Flows { return nil }},
		Client:  func(string) *reconcile.Client { return client },
		Log:     slog.New(slog.DiscardHandler),
	}
	ctx, stop := context.WithTimeout(t.Context(), spread+2*time.Minute)
	defer stop()
	for ctx.Err() == nil {
		checker.Check(ctx, []string{"sume"})
		time.Sleep(time.Second)
	}
	checker.Wait()

	var overdue int
	var microseconds int64
	check(store.DriverOf(s).Read(t.Context(), func(tx store.Tx) error {
		_, err := store.Get(tx, `SELECT count(overdue_at), max(overdue_at - deadline) FROM expectations`,
			nil, &overdue, &microseconds)
		return err
	}))
	if overdue != jobs {
		t.Errorf("%d of %d jobs are overdue", overdue, jobs)
	}
	return time.Duration(microseconds) * time.Microsecond
}

func TestProviderThatHangsDelaysNoJobForLongerThanOneQuestion(t *testing.T) {
	for _, spread := range []time.Duration{0, 10 * time.Second, 100 * time.Second, 10 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			if delay := longestDelay(t, &provider{answersIn: time.Hour}, spread); delay > reconcile.AskWithin+3*time.Second {
				t.Errorf("with deadlines spread over %v, a job was overdue %v after its own", spread, delay)
			}
		})
	}
}

func TestProviderThatAnswersIsAskedForEveryJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &provider{answersIn: 2 * time.Second}
		longestDelay(t, p, 0)
		if answered := p.answered.Load(); answered != jobs {
			t.Errorf("it was asked for %d of %d jobs", answered, jobs)
		}
	})
}

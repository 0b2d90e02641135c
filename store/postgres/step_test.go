package postgres_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/postgres"
)

// credit runs one event through a step that adds a row and then calls after. It
// returns the event once the step's attempts have been recorded that many times.
func credit(t *testing.T, url string, attempts int, after func(context.Context, pgx.Tx, *hookonce.Attempt, ops.Ops) error) (*pgxpool.Pool, *api.EventDetail) {
	pool := connect(t, url)
	must(pool.Exec(t.Context(), `CREATE TABLE credits (attempt int)`))
	s := must(postgres.New(t.Context(), pool))
	defer s.Close()
	o := ops.New(store.Unwrap(s))

	action := postgres.InTx(s, func(ctx context.Context, tx pgx.Tx, a *hookonce.Attempt) (any, error) {
		must(tx.Exec(ctx, `INSERT INTO credits VALUES ($1)`, a.Number))
		return "credited", after(ctx, tx, a, o)
	})
	inbox := must(hookonce.New(s, hookonce.Config{
		Logger:  slog.New(slog.DiscardHandler),
		Sources: []hookonce.Source{{Name: "sume", Provider: sume.Provider{}, Secrets: []string{"s3cret"}}},
		Flows: []hookonce.Flow{{Name: "pay", Source: "sume", Events: []string{"*"}, Steps: []hookonce.Step{
			{Name: "credit", Action: action, Retry: hookonce.Retry{First: time.Millisecond}},
		}}},
	}))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = inbox.Run(ctx) })

	must(intake.Accept(ctx, store.Unwrap(s), offer("a")))
	for {
		if d := must(o.Event(ctx, api.EventRequest{Key: "a"})); len(d.Attempts) == attempts {
			return pool, d
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func stepCommitsWithItsCompletion(t *testing.T, url string) {
	pool, d := credit(t, url, 4, func(ctx context.Context, tx pgx.Tx, a *hookonce.Attempt, _ ops.Ops) error {
		switch a.Number {
		case 1:
			return errors.New("not yet")
		case 2:
			panic("not like this")
		case 3:
			return tx.Commit(ctx)
		}
		return nil
	})
	if got := query[string](t, pool, `SELECT array_agg(attempt)::text FROM credits`); got != "{4}" {
		t.Errorf("the writes of attempts %s took effect; want {4}", got)
	}
	if run := d.Runs[0]; run.State != api.Done || string(run.Outputs["credit"]) != `"credited"` {
		t.Errorf("the run is %+v", run)
	}
}

func stepThatLostItsRunWritesNothing(t *testing.T, url string) {
	pool, d := credit(t, url, 1, func(ctx context.Context, _ pgx.Tx, _ *hookonce.Attempt, o ops.Ops) error {
		_, err := o.Skip(ctx, api.ChangeRequest{Yes: true})
		return err
	})
	if n := query[int](t, pool, `SELECT count(*) FROM credits`); n != 0 || d.Runs[0].State != api.Skipped {
		t.Errorf("%d writes took effect, and the run is %+v", n, d.Runs[0])
	}
}

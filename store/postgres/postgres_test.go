package postgres_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/storetest"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

func TestMain(m *testing.M) {
	testbed.RunAtOnce(4)
	m.Run()
}

// TestPostgres holds all the tests, so that they share one server.
func TestPostgres(t *testing.T) {
	pg := testbed.Postgres(t)
	direct := func(t *testing.T) storetest.Database { return database(t, pg.Borrow(t)) }

	t.Run("Conformance", func(t *testing.T) { storetest.Run(t, direct) })
	t.Run("ConformanceThroughPgBouncer", func(t *testing.T) {
		bouncer := pg.Bouncer(t)
		// The source has been renamed here, which saves a third run of the suite.
		storetest.Run(t, storetest.Renamed(func(t *testing.T) storetest.Database {
			return database(t, strings.Replace(pg.Borrow(t), pg.Addr, bouncer, 1))
		}))
	})
	t.Run("CopyFromSQLiteAndBack", func(t *testing.T) {
		file := func(t *testing.T) storetest.Database {
			path := filepath.Join(t.TempDir(), "hookonce.db")
			return func() *store.Store { return store.Unwrap(must(sqlite.Open(t.Context(), path))) }
		}
		storetest.Copy(t, file, direct)
		storetest.Copy(t, direct, file)
	})
	for name, test := range map[string]func(*testing.T, string){
		"NodesThatStartTogetherMigrateOnce":  nodesThatStartTogetherMigrateOnce,
		"SynchronousCommitIsTurnedOn":        synchronousCommitIsTurnedOn,
		"CallersPoolIsLeftAsItWas":           callersPoolIsLeftAsItWas,
		"CallerMayDiscardPreparedStatements": callerMayDiscardPreparedStatements,
		"CallersPlansAreKept":                callersPlansAreKept,
		"OpenExistingMakesNothing":           openExistingMakesNothing,
		"NewerOrForeignSchemaIsRefused":      newerOrForeignSchemaIsRefused,
		"WorkOnOneNodeWakesAnother":          workOnOneNodeWakesAnother,
		"ResultsFindTheirRunsByKey":          resultsFindTheirRunsByKey,
		"StepCommitsWithItsCompletion":       stepCommitsWithItsCompletion,
		"StepThatLostItsRunWritesNothing":    stepThatLostItsRunWritesNothing,
	} {
		t.Run(name, func(t *testing.T) { test(t, pg.Database(t)) })
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func database(t *testing.T, url string) storetest.Database {
	return func() *store.Store { return store.Unwrap(must(postgres.Open(t.Context(), url))) }
}

func open(t *testing.T, url string) *store.Store {
	s := database(t, url)()
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func connect(t *testing.T, url string) *pgxpool.Pool {
	pool := must(pgxpool.New(t.Context(), url))
	t.Cleanup(pool.Close)
	return pool
}

func query[T any](t *testing.T, pool *pgxpool.Pool, sql string) (v T) {
	t.Helper()
	if err := pool.QueryRow(t.Context(), sql).Scan(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func offer(key string) intake.NewEvent {
	return intake.NewEvent{
		Event:  store.Event{Source: "sume", Key: key, Type: "job.completed", Origin: store.Webhook},
		Starts: []store.Queue{{Flow: "pay", Step: "credit"}},
	}
}

func nodesThatStartTogetherMigrateOnce(t *testing.T, url string) {
	var nodes sync.WaitGroup
	for range 6 {
		nodes.Go(func() {
			if s, err := postgres.Open(t.Context(), url); err != nil {
				t.Error(err)
			} else {
				_ = s.Close()
			}
		})
	}
	nodes.Wait()
	if n := query[int](t, connect(t, url), `SELECT count(*) FROM hookonce.format`); n != 1 {
		t.Errorf("the format stands %d times", n)
	}
}

func synchronousCommitIsTurnedOn(t *testing.T, url string) {
	for session, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		var got string
		err := store.DriverOf(open(t, url+"&synchronous_commit="+session)).Write(t.Context(), func(tx store.Tx) error {
			_, err := store.Get(tx, `SHOW synchronous_commit`, nil, &got)
			return err
		})
		if got != want || err != nil {
			t.Errorf("in a session with %s, a write has %q, %v; want %s", session, got, err, want)
		}
	}
}

func callerMayDiscardPreparedStatements(t *testing.T, url string) {
	pool := connect(t, url+"&pool_max_conns=1&default_query_exec_mode=simple_protocol")
	s := must(postgres.New(t.Context(), pool))
	defer s.Close()
	must(intake.Accept(t.Context(), store.Unwrap(s), offer("a")))
	if n := query[int](t, pool, `SELECT count(*) FROM pg_prepared_statements`); n == 0 {
		t.Error("a direct connection has prepared nothing")
	}

	must(pool.Exec(t.Context(), `DISCARD ALL`))
	outcomes, err := intake.Accept(t.Context(), store.Unwrap(s), offer("a"), offer("b"))
	if err != nil || outcomes[0] != store.Duplicate || outcomes[1] != store.Accepted {
		t.Errorf("afterwards it got %v, %v", outcomes, err)
	}
}

func callersPlansAreKept(t *testing.T, url string) {
	pool := connect(t, url+"&pool_max_conns=1")
	s := must(postgres.New(t.Context(), pool))
	defer s.Close()
	// The planner calls an immutable function, so the plan holds the time of its making.
	must(pool.Exec(t.Context(), `CREATE FUNCTION planned_at() RETURNS text IMMUTABLE LANGUAGE plpgsql
		AS 'BEGIN RETURN clock_timestamp(); END'`))
	const lastPrepared = `SELECT coalesce(min(prepare_time)::text, '') FROM pg_prepared_statements
		WHERE statement LIKE '%INSERT INTO events%' AND name LIKE 'hookonce%'`
	accept := func() string {
		must(intake.Accept(t.Context(), store.Unwrap(s), offer(time.Now().String())))
		return query[string](t, pool, lastPrepared)
	}
	first := accept()
	planned := query[string](t, pool, `SELECT planned_at()`)
	testbed.Eventually(t, "the store to plan its own statements anew", func() bool { return accept() != first })
	if again := query[string](t, pool, `SELECT planned_at()`); again != planned {
		t.Errorf("the caller's statement was planned at %s, and again at %s", planned, again)
	}
}

func callersPoolIsLeftAsItWas(t *testing.T, url string) {
	pool := connect(t, url+"&pool_max_conns=1")
	s := must(postgres.New(t.Context(), pool))
	must(intake.Accept(t.Context(), store.Unwrap(s), offer("a")))
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if path := query[string](t, pool, `SHOW search_path`); strings.Contains(path, "hookonce") {
		t.Errorf("the search path is now %s", path)
	}
	if n := query[int](t, pool, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`); n != 0 {
		t.Errorf("%d tables are outside the store's schema", n)
	}
}

func openExistingMakesNothing(t *testing.T, url string) {
	if _, err := postgres.OpenExisting(t.Context(), url); !errors.Is(err, store.ErrNoStore) {
		t.Errorf("got %v", err)
	}
	if query[bool](t, connect(t, url), `SELECT to_regnamespace('hookonce') IS NOT NULL`) {
		t.Error("it made the schema")
	}
}

func newerOrForeignSchemaIsRefused(t *testing.T, url string) {
	open(t, url)
	pool := connect(t, url)
	for _, c := range []struct{ change, want string }{
		{`UPDATE hookonce.format SET version = 99`, "use a newer Hookonce"},
		{`DROP TABLE hookonce.format`, "not a Hookonce store"},
	} {
		must(pool.Exec(t.Context(), c.change))
		if _, err := postgres.Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("after %s: got %v", c.change, err)
		}
	}
}

func workOnOneNodeWakesAnother(t *testing.T, url string) {
	one, other := open(t, url), open(t, url)
	ctx, woken := context.WithTimeout(t.Context(), time.Minute)
	defer woken()
	var watching sync.WaitGroup
	watching.Go(func() { other.Watch(ctx, func(store.Queue) { woken() }) })
	for ctx.Err() == nil { // Until the other node has begun to listen.
		must(intake.Accept(t.Context(), one, offer(time.Now().String())))
	}
	watching.Wait()
	if !errors.Is(ctx.Err(), context.Canceled) {
		t.Error("the other node heard nothing")
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://me:hunter2/x@127.0.0.1/db",
		"postgres://me@127.0.0.1/db?password=a&hunter2",
		"postgres://me:hunter2%zz@127.0.0.1/db",
		"postgres://me@127.0.0.1/db?password=hunter2&sslmode=nope",
		"postgres://me:hunter2@127.0.0.1/db?pool_max_conns=many",
	} {
		if _, err := postgres.Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "URL") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

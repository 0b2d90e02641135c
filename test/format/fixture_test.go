package format

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

var makeFixture = flag.Bool("make", false, "make the fixture of the present format, or replace it if it is not yet released")

// manyKeys is enough for SQLite to have some keys in its index and some only in the tail.
const manyKeys = 17_000

var deliver = routing.Flow{Name: "deliver", Source: "sume", Events: []string{"job.completed"}, Steps: []string{"files", "tell"}}

// asAdmin keeps the name of whoever makes a fixture out of its audit.
func asAdmin(t *testing.T) context.Context {
	return caller.With(t.Context(), caller.Caller{Name: caller.Admin})
}

func oldKeys() (events []intake.NewEvent) {
	for i := range manyKeys {
		events = append(events, intake.NewEvent{Event: store.Event{Source: "sume", Key: fmt.Sprint("old_", i), Origin: store.Import}})
	}
	return events
}

func delivered(id string) store.Event {
	return store.Event{
		Source: "sume", Key: event.Key(id), Type: "job.completed", Origin: store.Webhook, Labels: map[string]string{"order": event.Key(id)},
		ContentType: "application/json", Headers: map[string]string{"X-Kept": "yes"}, Body: []byte("größe \x00\xff " + id),
	}
}

func writeFixture(t *testing.T, dir string) {
	check(os.MkdirAll(dir, 0o755))
	ctx, path, url := t.Context(), filepath.Join(t.TempDir(), "hookonce.db"), testbed.Postgres(t).Database(t)

	file, server := must(sqlite.Open(ctx, path)), must(postgres.Open(ctx, url))
	defer server.Close()
	populate(t, store.Unwrap(file))
	populateFormat2(t, store.Unwrap(file))
	populateFormat3(t, store.Unwrap(file))
	must(upkeep.Copy(ctx, store.Unwrap(file), store.Unwrap(server), func(_, _ int64) {}))
	check(os.WriteFile(dir+"/view.json", lastingView(t, store.Unwrap(file)), 0o644))
	check(file.Close())

	dump := must(exec.Command("pg_dump", "--schema=hookonce", "--no-owner", "--rows-per-insert=1000", url).Output())
	gzipTo(dir+"/postgres.sql.gz", regexp.MustCompile(`(?m)^\\.*`).ReplaceAll(dump, nil)) // Without psql's own commands.
	gzipTo(dir+"/sqlite.db.gz", must(os.ReadFile(path)))
	check(os.WriteFile(dir+"/work.txt", []byte(finishRuns(t, server)), 0o644))
}

// lastingView returns the view of a store, and checks that it will still be the same in ten years.
func lastingView(t *testing.T, s *store.Store) []byte {
	later := store.New(laterDB{store.DriverOf(s)})
	check(later.LoadAliases(t.Context()))
	now := must(json.MarshalIndent(look(t.Context(), s), "", "\t"))
	checkView(t, later, now)
	return now
}

// A laterDB is read with a clock that is ten years ahead.
type laterDB struct{ store.DB }

func (db laterDB) Read(ctx context.Context, fn func(store.Tx) error) error {
	return db.DB.Read(ctx, func(tx store.Tx) error { return fn(laterTx{tx}) })
}

type laterTx struct{ store.Tx }

func (tx laterTx) Now() time.Time { return tx.Tx.Now().Add(century / 10) }

func gzipTo(path string, content []byte) {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(w.Write(content))
	check(w.Close())
	check(os.WriteFile(path, packed.Bytes(), 0o644))
}

// populate leaves a run in every state, and something in every table.
func populate(t *testing.T, s *store.Store) {
	ctx, o := asAdmin(t), ops.New(s)
	flows := routing.Flows{deliver}
	must(nodes.Announce(ctx, s, nodes.Node{ID: "fixture", Sources: []string{"sume", "studio"}, Flows: append(flows, orders), Stopped: true}))
	files, tell := store.Queue{Flow: "deliver", Step: "files"}, store.Queue{Flow: "deliver", Step: "tell"}
	claim := func(q store.Queue, lease time.Duration) runs.Task {
		return must(runs.Acquire(s, runs.LeaseRequest{Queue: q, Limit: 1, Term: lease}))[0]
	}
	const done = runs.AttemptDone
	finish := func(task runs.Task, outcome runs.AttemptOutcome, failure string) {
		r := task.Result(outcome)
		r.Plan = flows[0]
		r.Duration = time.Second
		r.Error = failure
		if outcome == done {
			r.Outputs[task.Step] = []byte(`{"saved":1}`)
		} else {
			r.Progress = runs.Progress{Attempts: 1, Failures: 1, Spent: time.Minute}
			r.Delay = 2 * time.Second
		}
		must(runs.Finish(ctx, s, r))
	}
	// toTell accepts an event, finishes its first step and claims its second.
	toTell := func(id string) runs.Task {
		must(intake.Accept(ctx, s, intake.WithFlows(flows, delivered(id))))
		finish(claim(files, time.Hour), done, "")
		return claim(tell, time.Second)
	}

	finish(toTell("pruned"), done, "")
	must(upkeep.Prune(ctx, s, upkeep.Retention{}))
	must(intake.Accept(ctx, s, oldKeys()...))
	finish(toTell("done"), done, "")
	finish(toTell("replayed"), done, "")
	finish(toTell("dead"), runs.AttemptDead, "gone")
	toTell("skipped")
	must(o.Skip(ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"skipped"}}}))
	finish(toTell("waiting"), runs.AttemptFailed, "down")
	toTell("running")
	must(o.Replay(ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"replayed"}, Flow: "deliver"}}))

	conflict, reconciled := delivered("done"), delivered("reconciled")
	conflict.Type, conflict.Body, reconciled.Origin = "job.failed", []byte("the other body"), store.Reconcile
	for _, e := range []store.Event{delivered("done"), conflict, reconciled, delivered("a\x00b")} {
		must(intake.Accept(ctx, s, intake.NewEvent{Event: e}))
	}

	check(o.SetSetting(ctx, "fixture", "kept"))
	check(store.DriverOf(s).Write(ctx, func(tx store.Tx) error {
		_, err := tx.Exec(`INSERT INTO pauses VALUES ('archive', '', 1, 'repairs');
			INSERT INTO polls VALUES ('sume', '', 0, '{}', '{"source": "sume", "seen": 3}')`)
		return err
	}))
	m := traffic.New(o)
	m.SetSecrets("sume", []string{"s3cret"})
	m.Delivery(hookonce.DeliveryReport{Source: "sume", Outcome: hookonce.Rejected, Status: http.StatusUnauthorized, Cause: errors.New("stale"), Secret: 1})
	m.Attempt(hookonce.AttemptReport{Flow: "deliver", Step: "files", Outcome: hookonce.Done, Duration: time.Second})
	m.Start()()
}

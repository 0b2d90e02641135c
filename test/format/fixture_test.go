package format

import (
	"bytes"
	"compress/gzip"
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
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/server/traffic"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

var makeFixture = flag.Bool("make", false, "make the fixture of the present format, which must not exist yet")

// manyKeys is enough for SQLite to have some keys in its index and some only in the tail.
const manyKeys = 17_000

func oldKeys() (events []store.NewEvent) {
	for i := range manyKeys {
		events = append(events, store.NewEvent{Event: store.Event{Source: "sume", Key: fmt.Sprint("old_", i), Origin: store.Import}})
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
	check(os.MkdirAll(filepath.Dir(dir), 0o755))
	check(os.Mkdir(dir, 0o755)) // A fixture is never made again.
	ctx, path, url := t.Context(), filepath.Join(t.TempDir(), "hookonce.db"), testbed.Postgres(t).Database(t)

	file, server := must(sqlite.Open(ctx, path)), must(postgres.Open(ctx, url))
	defer server.Close()
	populate(t, store.Unwrap(file))
	populateFormat2(t, store.Unwrap(file))
	checkNoTableIsEmpty(t, store.Unwrap(file))
	must(store.Copy(ctx, store.Unwrap(file), store.Unwrap(server), func(_, _ int64) {}))
	check(os.WriteFile(dir+"/view.json", must(json.MarshalIndent(look(ctx, ops.New(store.Unwrap(file))), "", "\t")), 0o644))
	check(file.Close())

	dump := must(exec.Command("pg_dump", "--schema=hookonce", "--no-owner", "--rows-per-insert=1000", url).Output())
	gzipTo(dir+"/postgres.sql.gz", regexp.MustCompile(`(?m)^\\.*`).ReplaceAll(dump, nil)) // Without psql's own commands.
	gzipTo(dir+"/sqlite.db.gz", must(os.ReadFile(path)))
	check(os.WriteFile(dir+"/work.txt", []byte(finishRuns(t, server)), 0o644))
}

func gzipTo(path string, content []byte) {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
	must(w.Write(content))
	check(w.Close())
	check(os.WriteFile(path, packed.Bytes(), 0o644))
}

// populate leaves a run in every state, and something in every table.
func populate(t *testing.T, s *store.Store) {
	ctx, o := t.Context(), ops.New(s)
	flows := store.Flows{{Name: "deliver", Source: "sume", Events: []string{"job.completed"}, Steps: []string{"files", "tell"}}}
	must(s.Announce(ctx, store.Node{ID: "fixture", Sources: []string{"sume", "studio"}, Flows: append(flows, orders), Stopped: true}))
	files, tell := store.Queue{Flow: "deliver", Step: "files"}, store.Queue{Flow: "deliver", Step: "tell"}
	claim := func(q store.Queue, lease time.Duration) store.Task {
		return must(s.Lease(store.LeaseRequest{Queue: q, Limit: 1, Term: lease}))[0]
	}
	const done = store.AttemptDone
	finish := func(task store.Task, outcome store.AttemptOutcome, failure string) {
		r := task.Result(outcome)
		r.Plan = flows[0]
		r.Duration = time.Second
		r.Error = failure
		if outcome == done {
			r.Outputs[task.Step] = []byte(`{"saved":1}`)
		} else {
			r.Progress = store.Progress{Attempts: 1, Failures: 1, Spent: time.Minute}
			r.Delay = 2 * time.Second
		}
		must(s.Finish(ctx, r))
	}
	// toTell accepts an event, finishes its first step and claims its second.
	toTell := func(id string) store.Task {
		must(s.Accept(ctx, flows.Offer(delivered(id))))
		finish(claim(files, time.Hour), done, "")
		return claim(tell, time.Second)
	}

	finish(toTell("pruned"), done, "")
	must(s.Prune(ctx, 0))
	must(s.Accept(ctx, oldKeys()...))
	finish(toTell("done"), done, "")
	finish(toTell("replayed"), done, "")
	finish(toTell("dead"), store.AttemptDead, "gone")
	toTell("skipped")
	must(o.Skip(ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"skipped"}}}))
	finish(toTell("waiting"), store.AttemptFailed, "down")
	toTell("running")
	must(o.Replay(ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"replayed"}, Flow: "deliver"}}))

	conflict, reconciled := delivered("done"), delivered("reconciled")
	conflict.Type, conflict.Body, reconciled.Origin = "job.failed", []byte("the other body"), store.Reconcile
	for _, e := range []store.Event{delivered("done"), conflict, reconciled, delivered("a\x00b")} {
		must(s.Accept(ctx, store.NewEvent{Event: e}))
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

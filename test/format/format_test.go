// Package format keeps a populated store of each released format, for each
// database, and checks that this version opens every one of them whole.
package format

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
	"github.com/hookonce/hookonce/test/rig"
)

// lastReleased is the latest format that has been released, and so has a fixture.
const lastReleased = 3

func TestMain(m *testing.M) {
	defer testbed.StopShared()
	m.Run()
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestEveryFormatOpensWhole(t *testing.T) {
	formats := len(must(filepath.Glob(rig.RepoPath("store/sqlite/migrations/*.sql"))))
	if n := len(must(filepath.Glob(rig.RepoPath("store/postgres/migrations/*.sql")))); n != formats || n == 0 {
		t.Fatalf("SQLite has %d migrations, and PostgreSQL %d", formats, n)
	}
	if *makeFixture {
		writeFixture(t, fmt.Sprint("testdata/", formats))
	}
	for format := 1; format <= lastReleased; format++ {
		dir := fmt.Sprint("testdata/", format)
		t.Run(fmt.Sprint("sqlite/", format), func(t *testing.T) {
			t.Parallel()
			checkWhole(t, must(sqlite.OpenExisting(t.Context(), sqliteFixture(t, dir))), dir)
		})
		t.Run(fmt.Sprint("postgres/", format), func(t *testing.T) {
			t.Parallel()
			checkWhole(t, must(postgres.OpenExisting(t.Context(), postgresFixture(t, dir))), dir)
		})
	}
}

// sqliteFixture unpacks the SQLite store in a fixture's folder, and returns its path.
func sqliteFixture(t *testing.T, dir string) (path string) {
	path = filepath.Join(t.TempDir(), "hookonce.db")
	check(os.WriteFile(path, gunzip(dir+"/sqlite.db.gz"), 0o600))
	return path
}

// postgresFixture loads the PostgreSQL store in a fixture's folder, and returns its URL.
func postgresFixture(t *testing.T, dir string) (url string) {
	url = testbed.SharedPostgres(t).Database(t)
	conn := must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	must(conn.PgConn().Exec(t.Context(), string(gunzip(dir+"/postgres.sql.gz"))).ReadAll())
	return url
}

func gunzip(path string) []byte {
	file := must(os.Open(path))
	defer file.Close()
	return must(io.ReadAll(must(gzip.NewReader(file))))
}

// A view is what an operator can see of the fixture.
type view struct {
	Status   api.Status
	Events   map[string]*api.EventDetail
	Bodies   map[string][]byte
	Conflict []byte
	ByLabel  api.EventPage
	Setting  string
	Refused  []api.Rejection
	Format2  *format2View
	Format3  *format3View
}

func look(ctx context.Context, s *store.Store) view {
	o := ops.New(s)
	v := view{Events: map[string]*api.EventDetail{}, Bodies: map[string][]byte{}}
	v.Status = must(o.Status(ctx))
	for _, key := range []string{"done", "waiting", "running", "dead", "skipped", "replayed", "reconciled", "pruned", "a\x00b", "old_0", "old_16999"} {
		v.Events[key] = must(o.Event(ctx, api.EventRequest{Source: "sume", Key: key}))
		if v.Events[key].HasBody {
			v.Bodies[key] = must(o.Body(ctx, api.BodyRequest{Source: "sume", Key: key}))
		}
	}
	v.Conflict = must(o.Body(ctx, api.BodyRequest{Source: "sume", Key: "done", Conflict: new("job.failed")}))
	v.ByLabel = must(o.Events(ctx, api.ListRequest{Filter: api.Filter{Labels: map[string]string{"order": "waiting"}}}))
	v.Setting, v.Refused = must(o.Setting(ctx, "fixture")), must(o.Rejections(ctx)).Rejections
	v.Format2 = lookAtFormat2(ctx, o)
	if v.Format3 = lookAtFormat3(ctx, s); v.Format3 != nil {
		v.Status.Notes = nil             // They depend on the time.
		v.Status.ClearingPending = false // It depends on the database.
	}
	return v
}

func checkWhole(t *testing.T, opened *hookonce.Store, dir string) {
	defer opened.Close()
	s := store.Unwrap(opened)
	checkView(t, s, must(os.ReadFile(dir+"/view.json")))
	checkFormat3GoesOn(t, s)

	for i, outcome := range must(intake.Accept(t.Context(), s, append(oldKeys(), intake.NewEvent{Event: delivered("new")})...)) {
		if isNew := i == manyKeys; isNew != (outcome == store.Accepted) {
			t.Fatalf("key %d of %d is %s", i, manyKeys, outcome)
		}
	}
	if got, want := finishRuns(t, opened), string(must(os.ReadFile(dir+"/work.txt"))); got != want {
		t.Errorf("its unfinished runs did\n%swant\n%s", got, want)
	}
}

func checkView(t *testing.T, s *store.Store, recorded []byte) {
	var want, got any
	check(json.Unmarshal(recorded, &want))
	check(json.Unmarshal(must(json.Marshal(look(t.Context(), s))), &got))
	holdsAll(t, "", got, want)
}

// holdsAll compares JSON values. A later version may add fields, and lose none.
func holdsAll(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			holdsAll(t, path+"."+name, fields[name], value)
		}
		return
	case []any:
		if items, _ := got.([]any); len(items) == len(want) {
			for i := range want {
				holdsAll(t, fmt.Sprint(path, ".", i), items[i], want[i])
			}
			return
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v; want %v", path, got, want)
	}
}

// finishRuns works the three unfinished runs, and returns what their four steps were given.
func finishRuns(t *testing.T, opened *hookonce.Store) string {
	given := make(chan string, 100)
	note := hookonce.ActionFunc(func(_ context.Context, a *hookonce.Attempt) (any, error) {
		given <- fmt.Sprintf("%s %s attempt %d %s %s %q\n", a.Event.Key, a.Step, a.Number, a.IdempotencyKey, a.Outputs["files"], a.Event.Body)
		return "again", nil
	})
	inbox := must(hookonce.New(opened, hookonce.Config{
		Logger:  slog.New(slog.DiscardHandler),
		Sources: []hookonce.Source{{Name: "sume", Provider: sume.Provider{}, Secrets: []string{"s3cret"}}},
		Flows: []hookonce.Flow{{Name: "deliver", Source: "sume", Events: []string{"*"},
			Steps: []hookonce.Step{{Name: "files", Action: note}, {Name: "tell", Action: note}}}},
	}))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { check(inbox.Run(ctx)) })
	var lines []string
	for len(lines) < 4 && ctx.Err() == nil {
		select {
		case line := <-given:
			lines = append(lines, line)
		case <-ctx.Done():
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

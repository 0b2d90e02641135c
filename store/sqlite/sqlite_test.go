package sqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/storetest"
	"github.com/hookonce/hookonce/store/sqlite"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		path := newPath(t)
		return func() *store.Store { return open(t, path) }
	})
}

func TestOnlyTheOwnerCanReadTheStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "hookonce.db")
	accept(t, open(t, path), "job")
	for name, want := range map[string]os.FileMode{path: 0o600, path + "-wal": 0o600, path + "-shm": 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(name)
		check(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestEveryCommitIsSyncedToTheWAL(t *testing.T) {
	path := newPath(t)
	for _, when := range []string{"new", "opened again"} {
		s := open(t, path)
		var journal string
		var synchronous int
		check(t, store.DriverOf(s).Write(t.Context(), func(tx store.Tx) error {
			_, err := store.Get(tx, `SELECT journal_mode, synchronous FROM pragma_journal_mode, pragma_synchronous`, nil, &journal, &synchronous)
			return err
		}))
		if journal != "wal" || synchronous != 2 {
			t.Errorf("%s: journal_mode is %s and synchronous %d, want wal and 2 (FULL)", when, journal, synchronous)
		}
		check(t, s.Close())
	}
}

// Before 3.51.3, a checkpoint that raced another process's write could damage the file.
func TestSQLiteIsRecentEnough(t *testing.T) {
	var version string
	check(t, store.DriverOf(open(t, newPath(t))).Read(t.Context(), func(tx store.Tx) error {
		_, err := store.Get(tx, `SELECT sqlite_version()`, nil, &version)
		return err
	}))
	v := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil || slices.Compare(v, []int{3, 51, 3}) < 0 {
		t.Errorf("SQLite is %s, want 3.51.3 or later", version)
	}
}

func TestOpenExistingCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "empty.db"), nil, 0o600))
	for _, name := range []string{"missing.db", "missing/hookonce.db", "empty.db"} {
		path := filepath.Join(dir, name)
		if _, err := sqlite.OpenExisting(t.Context(), path); !errors.Is(err, store.ErrNoStore) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want ErrNoStore with the path", name, err)
		}
	}
	if got := names(t, dir); !slices.Equal(got, []string{"empty.db"}) || len(read(t, filepath.Join(dir, "empty.db"))) > 0 {
		t.Errorf("the folder holds %q, want only the empty file", got)
	}
}

func TestUnusableFileIsRefusedAndLeftAsItIs(t *testing.T) {
	path := newPath(t)
	s := open(t, path)
	accept(t, s, "job")
	check(t, s.Close())
	good := read(t, path)

	for name, c := range map[string]struct {
		content []byte
		sql     string
		want    string
	}{
		"text":           {content: bytes.Repeat([]byte("listen: :8080\n"), 100), want: "not an SQLite database"},
		"short text":     {content: []byte("hello"), want: "not an SQLite database"},
		"one byte":       {content: []byte("1"), want: "not an SQLite database"},
		"foreign":        {sql: "CREATE TABLE customers (name)", want: "another program's database"},
		"foreign in WAL": {sql: "PRAGMA journal_mode = WAL; CREATE TABLE events (id)", want: "another program's database"},
		"newer":          {content: good, sql: "PRAGMA user_version = 999", want: "use a newer Hookonce"},
		"cut in half":    {content: good[:len(good)/2], want: "restore a backup"},
		"cut in header":  {content: good[:50], want: "restore a backup"},
		"damaged":        {content: slices.Concat(good[:4096], bytes.Repeat([]byte{0xff}, 4096), good[8192:]), want: "restore a backup"},
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			check(t, os.WriteFile(path, c.content, 0o600))
			if c.sql != "" {
				db, err := sql.Open("sqlite", path)
				check(t, err)
				_, err = db.ExecContext(t.Context(), c.sql)
				check(t, errors.Join(err, db.Close()))
			}
			before := read(t, path)

			s, err := sqlite.Open(t.Context(), path)
			if err == nil {
				check(t, s.Close())
				t.Fatal("it was opened")
			}
			if !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %q, want the path and %q", err, c.want)
			}
			if !bytes.Equal(read(t, path), before) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestFolderIsRefused(t *testing.T) {
	if _, err := sqlite.Open(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "it is a folder") {
		t.Errorf("got %v, want to hear that it is a folder", err)
	}
}

func TestConcurrentFirstOpensShareOneStore(t *testing.T) {
	for range 5 {
		path := newPath(t)
		outcomes := make([]store.Outcome, 4)
		var wg sync.WaitGroup
		for i := range outcomes {
			wg.Go(func() {
				h, err := sqlite.Open(t.Context(), path)
				if err != nil {
					t.Error(err)
					return
				}
				defer h.Close()
				got, err := intake.Accept(t.Context(), store.Unwrap(h), webhook("job"))
				if err != nil {
					t.Error(err)
				}
				copy(outcomes[i:], got)
			})
		}
		wg.Wait()
		slices.Sort(outcomes)
		if want := []store.Outcome{store.Accepted, store.Duplicate, store.Duplicate, store.Duplicate}; !slices.Equal(outcomes, want) {
			t.Fatalf("got %q, want %q", outcomes, want)
		}
	}
}

func TestPathIsTakenLiterally(t *testing.T) {
	for _, name := range []string{"my inbox.db", "a?mode=memory", "a#b.db", "100%25.db", "ünï.db", ":memory:", "file:a.db"} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			s := open(t, name)
			accept(t, s, "job")
			check(t, s.Close())
			if got := names(t, "."); !slices.Equal(got, []string{name}) {
				t.Errorf("the folder holds %q", got)
			}

			h, err := sqlite.OpenExisting(t.Context(), name)
			check(t, err)
			defer h.Close()
			if got := accept(t, store.Unwrap(h), "job"); got != store.Duplicate {
				t.Errorf("after a restart the key is %s, want a duplicate", got)
			}
		})
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "hookonce.db") }

func open(t *testing.T, path string) *store.Store {
	t.Helper()
	h, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	return store.Unwrap(h)
}

func webhook(key string) intake.NewEvent {
	return intake.NewEvent{Event: store.Event{Source: "sume", Key: key, Origin: store.Webhook}}
}

func accept(t *testing.T, s *store.Store, key string) store.Outcome {
	t.Helper()
	outcomes, err := intake.Accept(t.Context(), s, webhook(key))
	check(t, err)
	return outcomes[0]
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package upgrade

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// A store is reached with none of Hookonce's code in between, so looking at it migrates nothing.
type store struct {
	t       *testing.T
	address string // The value of --db.
}

func newSQLite(t *testing.T) store {
	return store{t: t, address: filepath.Join(t.TempDir(), "hookonce.db")}
}

func newPostgres(t *testing.T) store {
	return store{t: t, address: testbed.SharedPostgres(t).Database(t)}
}

// onBothStores runs a test on an empty store of each kind, side by side.
func onBothStores(t *testing.T, run func(*testing.T, store)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) store{"sqlite": newSQLite, "postgres": newPostgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, open(t))
		})
	}
}

func (s store) isPostgres() bool { return strings.HasPrefix(s.address, "postgres://") }

func (s store) open() *sql.DB {
	s.t.Helper()
	driver, options := "sqlite", "?_busy_timeout=60000"
	if s.isPostgres() {
		driver, options = "pgx", "&search_path=hookonce"
	}
	db, err := sql.Open(driver, s.address+options)
	check(s.t, err)
	return db
}

func (s store) execute(statements string) {
	s.t.Helper()
	db := s.open()
	defer db.Close()
	_, err := db.Exec(statements)
	check(s.t, err)
}

func (s store) number(query string, args ...any) (n int) {
	s.t.Helper()
	db := s.open()
	defer db.Close()
	check(s.t, db.QueryRow(query, args...).Scan(&n))
	return n
}

func (s store) format() int {
	s.t.Helper()
	if s.isPostgres() {
		return s.number(`SELECT version FROM format`)
	}
	return s.number(`PRAGMA user_version`)
}

func (s store) wantFormat(want int) {
	s.t.Helper()
	if got := s.format(); got != want {
		s.t.Fatalf("the store has format %d, want %d", got, want)
	}
}

// wantMigrated checks that the store has the format of the last migration.
func (s store) wantMigrated() {
	s.t.Helper()
	migrations, err := os.ReadDir(rig.RepoPath("store/sqlite/migrations"))
	check(s.t, err)
	s.wantFormat(len(migrations))
}

// awaitWorkDone leaves out the other flows of a fixture, whose runs wait for ever.
func (s store) awaitWorkDone() {
	s.t.Helper()
	rig.Eventually(s.t, "every run to end", func() bool {
		return s.number(`SELECT count(due_at) FROM runs WHERE flow = 'deliver'`) == 0
	})
}

package fault

import (
	"database/sql"
	"encoding/json"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/fault/history"
)

// A database is the value of --db.
type database string

func newSQLite(t *testing.T) database { return sqliteIn(t.TempDir()) }

func sqliteIn(dir string) database { return database(filepath.Join(dir, "hookonce.db")) }

func newPostgres(t *testing.T) database { return database(testbed.SharedPostgres(t).Database(t)) }

func (d database) isPostgres() bool { return strings.HasPrefix(string(d), "postgres://") }

// open connects with none of Hookonce's code in between. An SQLite file that is
// open here needs no recovery after a kill, so trials open theirs late.
func (d database) open(t *testing.T) *sql.DB {
	t.Helper()
	driver, name := "sqlite", string(d)+"?_busy_timeout=60000"
	if d.isPostgres() {
		driver, name = "pgx", string(d)+"&search_path=public,hookonce"
	}
	db, err := sql.Open(driver, name)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// addr returns the host and port of a PostgreSQL database.
func (d database) addr(t *testing.T) string {
	u, err := url.Parse(string(d))
	check(t, err)
	return u.Host
}

// behind returns the address of a PostgreSQL database at the far end of a link.
func (d database) behind(t *testing.T, link testbed.Link) string {
	return strings.Replace(string(d), d.addr(t), link.To(t, d.addr(t)), 1)
}

// lock takes the write lock of an SQLite store.
func (d database) lock(t *testing.T) (unlock func()) {
	t.Helper()
	db := d.open(t)
	db.SetMaxOpenConns(1)
	execute(t, db, "BEGIN IMMEDIATE")
	return func() { execute(t, db, "ROLLBACK") }
}

func execute(t *testing.T, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.Exec(statement, args...)
	check(t, err)
}

func scalar[T any](t *testing.T, db *sql.DB, query string, args ...any) (v T) {
	t.Helper()
	check(t, db.QueryRow(query, args...).Scan(&v))
	return v
}

// each scans every row of a query into dest, and calls fn.
func each(t *testing.T, db *sql.DB, query string, dest []any, fn func()) {
	t.Helper()
	rows, err := db.Query(query)
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		check(t, rows.Scan(dest...))
		fn()
	}
	check(t, rows.Err())
}

func readEvents(t *testing.T, db *sql.DB) (events []history.Event) {
	t.Helper()
	var id int64
	var a history.Attempt
	attempts := map[int64][]history.Attempt{}
	each(t, db, `SELECT event_id, step, number, error = '' FROM attempts`, []any{&id, &a.Step, &a.Number, &a.Done}, func() {
		attempts[id] = append(attempts[id], a)
	})

	var e history.Event
	var body, outputs []byte
	each(t, db, `SELECT e.id, e.key, e.deliveries, b.body, coalesce(r.state, ''), coalesce(r.outputs, '{}')
		FROM events e LEFT JOIN bodies b ON b.event_id = e.id LEFT JOIN runs r ON r.event_id = e.id
		WHERE e.source = 'sume'`,
		[]any{&id, &e.Key, &e.Deliveries, &body, &e.State, &outputs}, func() {
			e.Body, e.Attempts, e.Outputs = string(body), attempts[id], nil
			check(t, json.Unmarshal(outputs, &e.Outputs))
			events = append(events, e)
		})
	return events
}

package format

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A database is one kind of store, read with none of Hookonce's code in between.
type database struct {
	driver, options string
	load            func(t *testing.T, dir string) (address string)
	// create makes an empty store of the present format.
	create func(*testing.T) (address string)
	// columnsQuery lists each table with each of its columns, and schemaQuery all that the migrations define.
	columnsQuery, schemaQuery string
}

var databases = map[string]database{
	"sqlite": {
		driver: "sqlite",
		load:   sqliteFixture,
		create: func(t *testing.T) string {
			path := filepath.Join(t.TempDir(), "hookonce.db")
			check(must(sqlite.Open(t.Context(), path)).Close())
			return path
		},
		columnsQuery: `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`,
		schemaQuery:  `SELECT name, coalesce(sql, '') FROM sqlite_schema`,
	},
	"postgres": {
		driver:  "pgx",
		options: "&search_path=hookonce",
		load:    postgresFixture,
		create: func(t *testing.T) string {
			url := testbed.SharedPostgres(t).Database(t)
			check(must(postgres.Open(t.Context(), url)).Close())
			return url
		},
		columnsQuery: `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'hookonce'`,
		schemaQuery: `SELECT indexname::text, indexdef FROM pg_indexes WHERE schemaname = 'hookonce' UNION ALL
			SELECT table_name::text, concat_ws(' ', column_name, data_type, collation_name, is_nullable, column_default)
			FROM information_schema.columns WHERE table_schema = 'hookonce'`,
	},
}

// pairs returns the rows of a query that has two columns.
func (d database) pairs(address, query string) (all [][2]string) {
	db := must(sql.Open(d.driver, address+d.options))
	defer db.Close()
	rows := must(db.Query(query))
	defer rows.Close()
	for rows.Next() {
		var pair [2]string
		check(rows.Scan(&pair[0], &pair[1]))
		all = append(all, pair)
	}
	check(rows.Err())
	return all
}

var newestFixture = fmt.Sprint("testdata/", lastReleased)

// A kind of row or a column that the fixture lacks could be lost by a later migration, and no test would fail.
func TestNewestFixtureUsesEveryColumnOfEveryTable(t *testing.T) {
	for name, d := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := d.load(t, newestFixture)
			db := must(sql.Open(d.driver, address+d.options))
			defer db.Close()
			columns := d.pairs(address, d.columnsQuery)
			if len(columns) == 0 {
				t.Fatal("the fixture has no tables")
			}
			for _, column := range columns {
				var rows, used int
				query := fmt.Sprintf(`SELECT count(*), count(CASE WHEN CAST(%q AS text) NOT IN ('', '0', '{}') THEN 1 END)
					FROM %q`, column[1], column[0])
				check(db.QueryRow(query).Scan(&rows, &used))
				if used == 0 {
					t.Errorf("%s has %d rows, and none with a value in %s", column[0], rows, column[1])
				}
			}
		})
	}
}

func TestNewestFixtureHasTheSchemaOfItsMigration(t *testing.T) {
	if lastReleased != store.Format {
		t.Skip("the present format has no fixture yet")
	}
	for name, d := range databases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixture := d.pairs(d.load(t, newestFixture), d.schemaQuery)
			fresh := d.pairs(d.create(t), d.schemaQuery)
			for _, part := range slices.Concat(fixture, fresh) {
				if !slices.Contains(fixture, part) || !slices.Contains(fresh, part) {
					t.Errorf("the migration has changed in %s; put the change in a new migration or, "+
						"if no release has this format, run go test ./test/format -make", part)
				}
			}
		})
	}
}

package format

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

// hookonce test reads a stored event this way, and promises to write to no store.
func TestEventOfAnOlderStoreIsReadWithoutAnUpgrade(t *testing.T) {
	readEvent := func(t *testing.T, opened *hookonce.Store) {
		defer opened.Close()
		if e := must(ops.On(opened).Input(t.Context(), api.InputRequest{Key: "done"})); len(e.Body) == 0 {
			t.Errorf("the event is %+v", e)
		}
	}
	for format := 1; format < store.Format; format++ {
		dir := fmt.Sprint("testdata/", format)
		t.Run(fmt.Sprint("sqlite/", format), func(t *testing.T) {
			path := sqliteFixture(t, dir)
			before := must(os.ReadFile(path))
			readEvent(t, must(sqlite.OpenExisting(store.KeepFormat(t.Context()), path)))
			if !bytes.Equal(must(os.ReadFile(path)), before) {
				t.Error("the file has changed")
			}
		})
		t.Run(fmt.Sprint("postgres/", format), func(t *testing.T) {
			url := postgresFixture(t, dir)
			readEvent(t, must(postgres.OpenExisting(store.KeepFormat(t.Context()), url)))
			conn := must(pgx.Connect(t.Context(), url))
			defer conn.Close(t.Context())
			var got int
			check(conn.QueryRow(t.Context(), `SELECT version FROM hookonce.format`).Scan(&got))
			if got != format {
				t.Errorf("the store now has format %d", got)
			}
		})
	}
}

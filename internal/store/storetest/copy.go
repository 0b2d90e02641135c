package storetest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/intake"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/upkeep"
)

var copyTests = []test{tablesListsEveryColumn, copyIsWholeOrNothing, copyReplacesNothingThatAUserStored}

// Copy checks that a store is carried whole from one kind of database to another.
func Copy(t *testing.T, from, to func(*testing.T) Database) {
	checkCopy(t, start(t, from), start(t, to))
}

func copyIsWholeOrNothing(t *testing.T, n *node) { checkCopy(t, n, start(t, n.create)) }

func copyReplacesNothingThatAUserStored(t *testing.T, from *node) {
	from.accept(webhook("a"))
	for held, fill := range map[string]func(*node){
		"expectations": func(to *node) { to.expect(expectationFor("new")) },
		"pauses":       func(to *node) { to.pause(audit) },
	} {
		to := start(t, from.create)
		fill(to)
		_, err := upkeep.Copy(t.Context(), from.Store, to.Store, func(_, _ int64) {})
		if err == nil || !strings.Contains(err.Error(), "already holds "+held) {
			t.Errorf("copying onto %s gave %v", held, err)
		}
	}
}

func checkCopy(t *testing.T, from, to *node) {
	odd := webhook("odd", save, audit)
	odd.Body, odd.Labels = []byte("\x00\xff"), map[string]string{"order": "17"}
	empty := webhook("empty")
	empty.Body = nil
	from.accept(odd, empty, imported("imported"), conflicting("odd", "job.failed"))
	from.finish(advanced(from.claimOnly(save), `{"n":1}`, "tell"))
	from.pause(audit)
	from.expect(expectationFor("new"))
	from.accept(withTicket(webhook("bound"), from.expectOwn("order")))
	var many []intake.NewEvent
	for i := range 2500 {
		many = append(many, webhook(fmt.Sprint(i)))
	}
	from.accept(many...)
	copyAll := func(ctx context.Context, progress func(done, total int64)) error {
		_, err := upkeep.Copy(ctx, from.Store, to.Store, progress)
		return err
	}
	quiet := func(_, _ int64) {}

	from.publishDeliver()
	if err := copyAll(t.Context(), quiet); err == nil || !strings.Contains(err.Error(), "stop it first") {
		t.Fatalf("copying a live store gave %v", err)
	}
	from.announce(nodes.Node{ID: "publisher", Stopped: true})

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if err := copyAll(ctx, func(_, _ int64) { interrupt() }); err == nil {
		t.Fatal("an interrupted copy succeeded")
	}
	equal(t, "events after an interruption", to.status().Events, 0)

	from.check(copyAll(t.Context(), quiet))
	equal(t, "status", to.status(), from.status())
	for _, key := range []string{"odd", "empty", "imported", "2499"} {
		equal(t, key, to.show(key), from.show(key))
	}
	are(t, "bodies", []string{to.body("odd", nil), to.body("empty", nil)}, "\x00\xff", "")
	if err := copyAll(t.Context(), quiet); !errors.Is(err, upkeep.ErrCopied) {
		t.Errorf("copying again gave %v", err)
	}

	are(t, "expected", to.expected(api.Filter{Search: "for new"}), "new")
	are(t, "outcomes afterwards", to.accept(webhook("0"), webhook("new")), store.Duplicate, store.Accepted)
	equal(t, "the expectation", to.stateOf("new"), expectations.Met)
	equal(t, "the waiting run's output", string(to.claimOnly(tell).Outputs["save"]), `{"n":1}`)
	if err := copyAll(t.Context(), quiet); err == nil || errors.Is(err, upkeep.ErrCopied) {
		t.Errorf("copying into a store that has moved on gave %v", err)
	}
}

// A column that is missing from store.Tables would be lost in a copy.
func tablesListsEveryColumn(t *testing.T, n *node) {
	listed := map[string]int{}
	for _, table := range store.Tables {
		listed[table.Table] = len(table.Columns)
	}
	found := map[string]int{}
	for _, catalogue := range []string{
		`SELECT name, ncol FROM pragma_table_list WHERE name NOT LIKE 'sqlite%' AND name NOT LIKE 'key%'`,
		`SELECT table_name::text, count(*) FROM information_schema.columns WHERE table_schema = 'hookonce' AND table_name <> 'format' GROUP BY 1`,
	} {
		_ = n.db().Read(t.Context(), func(tx store.Tx) error { // Each database has one of the two.
			return tx.Query(catalogue, nil, func(row store.Row) error {
				var name string
				var columns int
				err := row.Scan(&name, &columns)
				found[name] = columns
				return err
			})
		})
	}
	equal(t, "columns by table", listed, found)
}

package upgrade

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// A maker fills an empty store as an earlier Hookonce would have. It leaves the key "done" finished and others
// not, and returns the steps that are left, as "key step", with the idempotency key of each where that is known.
type maker func(*testing.T, store, *target) (left map[string]string)

var makers = map[string]maker{
	"fixture 1": fixture(1),
	"fixture 2": fixture(2),
	"release":   makeWithRelease,
}

// fixture loads the store of a format from test/format.
func fixture(format int) maker {
	dir := fmt.Sprintf("../format/testdata/%d/", format)
	return func(t *testing.T, s store, _ *target) map[string]string {
		if s.isPostgres() {
			s.execute(string(gunzip(t, dir+"postgres.sql.gz")))
		} else {
			check(t, os.WriteFile(s.address, gunzip(t, dir+"sqlite.db.gz"), 0o600))
		}
		work, err := os.ReadFile(dir + "work.txt")
		check(t, err)
		left := map[string]string{}
		for line := range strings.Lines(string(work)) {
			fields := strings.Fields(line) // The key, the step, "attempt", its number, the idempotency key.
			left[fields[0]+" "+fields[1]] = fields[4]
		}
		return left
	}
}

func gunzip(t *testing.T, path string) []byte {
	file, err := os.Open(path)
	check(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	check(t, err)
	content, err := io.ReadAll(unpacked)
	check(t, err)
	return content
}

// makeWithRelease has the old binary crash with one run in its last step, and one not begun.
func makeWithRelease(t *testing.T, s store, x *target) map[string]string {
	site := newSite(s, x, "old")
	node := site.Start(oldCommand(t, site, "serve"))
	node.Deliver("/", rig.Completed("done"))
	s.awaitWorkDone()
	node.Deliver("/", rig.Completed(hangs))
	rig.Eventually(t, "a step to hang", func() bool { return len(x.seenFrom("old")) == 4 })
	runOld(t, site, "pause", "--all")
	node.Deliver("/", rig.Completed("waiting"))
	node.Kill()
	runOld(t, site, "resume", "--all")
	// This stands for a minute's wait, in which the node's lease and heartbeat lapse.
	s.execute(`UPDATE runs SET due_at = since WHERE state = 'running'; UPDATE nodes SET seen_at = seen_at - 60000000`)
	return map[string]string{
		hangs + " tell": x.seenFrom("old")[3].idempotencyKey,
		"waiting files": "",
		"waiting tell":  "",
	}
}

func TestOldStoreOpensWholeWithItsWork(t *testing.T) {
	t.Parallel()
	for name, fill := range makers {
		t.Run(name, func(t *testing.T) {
			onBothStores(t, func(t *testing.T, s store) {
				x := newTarget(t)
				left := fill(t, s, x)
				const countEvents = `SELECT count(*) FROM events WHERE source = 'sume'`
				events := s.number(countEvents)

				node := newSite(s, x, "new").Serve()
				s.wantMigrated()
				node.Deliver("/", rig.Completed("done"))
				s.awaitWorkDone()
				node.Stop()

				if n := s.number(countEvents); n != events {
					t.Errorf("%d events have become %d, with the redelivery of a known key", events, n)
				}
				for _, e := range x.seenFrom("new") {
					step := e.key + " " + e.step
					if want := left[step]; want != "" && e.idempotencyKey != want {
						t.Errorf("%s has the idempotency key %s, and had %s", step, e.idempotencyKey, want)
					}
				}
				ran := x.stepsOf("new")
				if want := slices.Sorted(maps.Keys(left)); !slices.Equal(ran, want) {
					t.Errorf("the steps that ran are %q, want %q", ran, want)
				}
			})
		})
	}
}

// The manual says to take a backup before an upgrade, and people do that with the new binary.
func TestBackupMigratesNothing(t *testing.T) {
	t.Parallel()
	for name, fill := range makers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := newSQLite(t)
			backup := newSQLite(t)
			x := newTarget(t)
			fill(t, original, x)
			const schemaSize = `SELECT sum(length(sql)) FROM sqlite_schema`
			const countRows = `SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM runs)`
			format := original.format()
			schema := original.number(schemaSize)
			rows := original.number(countRows)

			site := newSite(original, x, "new")
			site.Run("backup", backup.address)
			for which, s := range map[string]store{"original": original, "backup": backup} {
				if got := s.format(); got != format || s.number(schemaSize) != schema {
					t.Errorf("the %s has format %d, or other tables than before", which, got)
				}
				if n := s.number(countRows); n != rows {
					t.Errorf("the %s has %d events and runs, want %d", which, n, rows)
				}
			}
			if historyHasRelease() {
				runOld(t, site, "events", "show", "done", "--db", backup.address)
			}
			// Without this, the test would pass for a binary that has nothing to migrate.
			site.Serve().Stop()
			original.wantMigrated()
		})
	}
}

func TestOldBinaryRefusesAMigratedStore(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store) {
		x := newTarget(t)
		makeWithRelease(t, s, x)
		site := newSite(s, x, "new")
		site.Serve().Stop()
		s.wantMigrated()
		for _, command := range []string{"serve", "status"} {
			old := site.Launch(oldCommand(t, site, command))
			rig.Eventually(t, "the old "+command+" to give up", old.Exited)
			if status := old.Cmd.ProcessState.ExitCode(); status != 1 {
				t.Errorf("the old %s exits with %d, want 1", command, status)
			}
			rig.Contains(t, old.Log(), "use a newer Hookonce")
		}
	})
}

package upgrade

import (
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// olderNode is what the present binary says while the release is running on the store.
const olderNode = "a node of an older Hookonce is running"

// startOld starts a node of the release, and waits until it has announced itself.
func startOld(t *testing.T, s store, site *rig.Site) *rig.Server {
	t.Helper()
	node := site.Start(oldCommand(t, site, "serve"))
	rig.Eventually(t, "the old node to announce itself", func() bool { return s.number(`SELECT count(*) FROM nodes`) == 1 })
	return node
}

func TestCommandsRefuseWhileAnOlderNodeRuns(t *testing.T) {
	onBothStores(t, func(t *testing.T, s store) {
		x := newTarget(t)
		old := startOld(t, s, newSite(s, x, "old"))
		site := newSite(s, x, "new")
		for _, command := range [][]string{{"status"}, {"pause", "--all"}, {"expect", "job_1"}} {
			site.Fails(1, command, olderNode, "stop")
		}
		if !s.isPostgres() {
			site.Run("backup", "backup.db") // It migrates nothing, and comes first in an upgrade.
		}
		s.wantFormat(releaseFormat)
		old.Deliver("/", rig.Completed("job_1"))
		s.awaitWorkDone()

		old.Stop()
		site.Run("status")
		s.wantMigrated()
	})
}

func TestMigrationOutlastsALongTransaction(t *testing.T) {
	t.Parallel()
	s := newPostgres(t)
	x := newTarget(t)
	fixture(releaseFormat)(t, s, x)
	db := s.open()
	defer db.Close()
	long, err := db.Begin()
	check(t, err)
	defer func() { _ = long.Rollback() }()
	_, err = long.Exec(`LOCK runs IN ACCESS SHARE MODE`) // As a dump or a report would.
	check(t, err)

	site := newSite(s, x, "new")
	node := site.Launch(site.Command("serve"))
	// Every reader of the table queues behind a migration that waits for its lock, so it has to let go.
	isQueued := func() bool {
		return s.number(`SELECT count(*) FROM pg_locks WHERE relation = 'runs'::regclass AND NOT granted
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`) > 0
	}
	rig.Eventually(t, "the migration to ask for its lock", isQueued)
	rig.Eventually(t, "the migration to let others pass", func() bool { return !isQueued() })
	check(t, long.Rollback())

	node.AwaitListening()
	s.wantMigrated()
}

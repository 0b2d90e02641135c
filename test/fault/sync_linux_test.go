package fault

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// What a killed process wrote survives in the kernel's cache, so no kill can show
// that a sync is missing. These tests watch the system calls instead.

func TestEveryAnswerFollowsTheSyncOfItsKey(t *testing.T) {
	t.Parallel()
	for name, inject := range map[string][]string{
		"syncs succeed":   nil,
		"some syncs fail": {"-e", "inject=" + syncs + ":error=EIO:when=5+10"}, // The first few are those of its start.
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newTrial(t, newSQLite(t))
			r.hurry()
			a := r.auditUnderLoad(inject...)
			if a.early > 0 {
				t.Errorf("%d of %d answers came before the sync of their key", a.early, a.answers)
			}
			if inject != nil && a.failed == 0 {
				t.Error("no sync failed")
			}
			r.start()
			r.verify(1)
		})
	}
}

// auditUnderLoad traces a node from its start to its clean stop.
func (r *trial) auditUnderLoad(options ...string) audit {
	r.t.Helper()
	r.kill(r.start()) // The migration is spared the injected faults.
	node := r.startTraced(append(options, "-e", "trace=read,write,pwrite64,"+syncs)...)
	r.load.begin()
	r.awaitAcknowledged(rounds(150, 2000))
	r.load.finish()
	r.load.avoid(node)
	node.Stop()

	a := auditTrace(r.site.Read("trace"))
	r.t.Logf("%d answers, %d of them early; %d syncs of the WAL succeeded and %d failed", a.answers, a.early, a.synced, a.failed)
	if got := r.load.acknowledged.Load(); int64(a.answers) != got {
		r.t.Fatalf("senders got %d answers of 204, and the trace shows %d", got, a.answers)
	}
	return a
}

func TestFailingSyncsGive503UntilTheyWork(t *testing.T) {
	t.Parallel()
	r := newTrial(t, newSQLite(t))
	node := r.startWithFailingSyncs()
	if n := r.acknowledgedOf(node, 10); n > 0 {
		t.Fatalf("%d deliveries were acknowledged while no sync worked", n)
	}
	if effects := r.target.seen(); len(effects) > 0 {
		t.Fatalf("steps ran while no sync worked: %v", effects)
	}
	r.load.begin()
	r.untrace(node)
	r.awaitProgress()
	r.verifyNoRepeat(1)
}

// startWithFailingSyncs returns a running node whose every sync of the WAL fails.
//
// A node writes to its store as it starts, so the syncs must work until it listens. Strace
// fails only those of one path, and the WAL comes to have that path when its folder is renamed.
func (r *trial) startWithFailingSyncs() *rig.Server {
	r.t.Helper()
	folder, name := filepath.Split(string(r.db))
	folder = filepath.Clean(folder)
	renamed := folder + "-failing"
	node := r.startTraced("-P", filepath.Join(renamed, name+"-wal"), "-e", "trace="+syncs, "-e", "inject="+syncs+":error=EIO")
	check(r.t, os.Rename(folder, renamed))
	check(r.t, os.Symlink(renamed, folder))
	return node
}

// acknowledgedOf delivers n keys twice each, and counts the answers of 204.
func (r *trial) acknowledgedOf(node *rig.Server, n int) (acknowledged int) {
	r.t.Helper()
	for range n {
		key := r.load.newKey()
		for range 2 {
			switch r.load.deliver(node, key) {
			case http.StatusNoContent:
				acknowledged++
			case 0:
				r.t.Fatalf("%s got no answer", key)
			}
		}
	}
	return acknowledged
}

// The two tests above are only worth having if they can fail.
func TestBinaryThatSkipsSyncsIsCaught(t *testing.T) {
	skipUnlessLong(t, "it builds another binary")
	t.Parallel()
	levels := []string{"OFF", "NORMAL"}
	for _, level := range levels[:rounds(1, 2)] {
		t.Run("synchronous="+level, func(t *testing.T) {
			t.Parallel()
			mutant := buildWith(t, "synchronous(FULL)", "synchronous("+level+")")
			onMutant := func(t *testing.T) *trial {
				r := newTrial(t, newSQLite(t))
				r.program = mutant
				return r
			}
			t.Run("by the order of calls", func(t *testing.T) {
				if a := onMutant(t).auditUnderLoad(); a.early == 0 {
					t.Error("no answer counts as early")
				}
			})
			t.Run("by failing syncs", func(t *testing.T) {
				r := onMutant(t)
				if r.acknowledgedOf(r.startWithFailingSyncs(), 10) == 0 {
					t.Error("nothing was acknowledged")
				}
			})
		})
	}
}

// buildWith builds the binary as if the SQLite store said one thing for another.
func buildWith(t *testing.T, text, replacement string) (program string) {
	t.Helper()
	path, err := filepath.Abs("../../store/sqlite/db.go")
	check(t, err)
	source, err := os.ReadFile(path)
	check(t, err)
	if !strings.Contains(string(source), text) {
		t.Fatalf("%s no longer says %s; point this test at what does", path, text)
	}
	site := rig.NewSite(t)
	site.Write("db.go", strings.ReplaceAll(string(source), text, replacement))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: site.Path("db.go")}})
	check(t, err)
	site.Write("overlay.json", string(overlay))
	check(t, rig.Build(site.Path("hookonce"), "cmd/hookonce", "-overlay", site.Path("overlay.json")))
	return site.Path("hookonce")
}

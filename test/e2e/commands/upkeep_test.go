package commands

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const logKeys = "echo $HOOKONCE_KEY >> work"

func TestImportedJobsAreNotWorkedAgain(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	kv := rig.RepoPath("internal/cli/keyfile/testdata/kv.sqlite")
	delete(site.Env, rig.SecretVariable)
	rig.Contains(t, site.Run("import", "--deno-kv", kv), "Imported 6 keys", "4 other keys")
	rig.Contains(t, site.Run("import", "--deno-kv", kv), "Imported 0 keys", "had 6 already")
	site.Write("keys.txt", "job_1\r\njob_2\r\n")
	rig.Contains(t, site.Run("import", "--keys", "keys.txt"), "Imported 1 key ")
	site.Fails(1, []string{"import", "--keys", "keys.txt", "--source", "sumee"}, "the sources are: sume")

	site.Env[rig.SecretVariable] = rig.Secret
	server := site.Serve("--events", "*", "--exec", logKeys)
	for _, id := range []string{`"job_1"`, `"job_2"`, `42`, `"a\u0000b"`, `"job_new"`} {
		server.Deliver("/", `{"event":"job.failed","job_id":`+id+`}`)
	}
	site.AwaitRuns(1, rig.Done)
	if s := site.Status(); site.Read("work") != "job_new\n" || s.Events != 8 || s.Conflicts != 0 {
		t.Errorf("the work is %q, and the status %+v", site.Read("work"), s)
	}
}

func TestBackupOfALiveStoreOpensPaused(t *testing.T) {
	rig.BothWays(t, backupOfALiveStoreOpensPaused)
}

func backupOfALiveStoreOpensPaused(t *testing.T, site *rig.Site) {
	server := site.Serve("--admin", "127.0.0.1:0", "--exec", "until [ -e go ]; do sleep 0.05; done")
	server.Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Running)
	site.Run("backup", "backups/night.db")
	if strings.Contains(site.Read("backups/night.db"), strings.TrimSpace(site.Run("console", "--token"))) {
		t.Error("the backup holds the admin token")
	}
	site.Fails(1, []string{"backup", "hookonce.db"}, "exists")
	if s := site.Status(); len(s.Pauses) > 0 {
		t.Errorf("the backup paused the live store: %+v", s.Pauses)
	}
	if info, err := os.Stat(site.Path("backups/night.db")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is not its owner's alone: %v, %v", info, err)
	}

	server.Kill() // It leaves its log behind.
	site.Write("hookonce.db", site.Read("backups/night.db"))
	site.Fails(1, []string{"serve"}, "hookonce.db-wal", "the store that it replaced")
	if site.Read("hookonce.db") != site.Read("backups/night.db") {
		t.Fatal("the stale log was applied to the backup")
	}

	for _, name := range []string{"hookonce.db-wal", "hookonce.db-shm"} {
		if err := os.Remove(site.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	rig.Contains(t, site.Serve("--exec", logKeys).Log(), "PAUSED: everything", "this store is a backup")
	if s := site.Status(); s.Events != 1 || !s.Steps[0].Paused {
		t.Errorf("the restored store is %+v", s)
	}
}

func TestRetentionFreesSpaceAndKeepsKeys(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for three rounds of pruning")
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", "retention: 1ms")
	fill := func(round int) (size int) {
		server := site.Serve()
		for i := range 20 {
			key := fmt.Sprint("job_", round, "_", i)
			server.Deliver("/?order=17", rig.Completed(key)+strings.Repeat(" ", 200_000))
			if i == 19 {
				rig.Eventually(t, "the last body to go", func() bool { return !site.Show(key).HasBody })
			}
		}
		server.Deliver("/", rig.Completed("job_0_0"))
		server.Stop()
		return len(site.Read("hookonce.db"))
	}
	size := 0
	for round := range 3 {
		size = fill(round)
	}
	if size > 2*20*200_000 {
		t.Errorf("after three rounds of 4 MB the store has %d bytes, so their space was not used again", size)
	}
	if d := site.Show("job_0_0"); d.Deliveries != 4 || d.Type != "job.completed" || d.Labels["order"] != "17" {
		t.Errorf("the first key is now %+v", d)
	}
	site.Fails(1, []string{"events", "body", "job_0_0"}, "retention")
}

func TestRetentionInMonthsIsNotTakenForMinutes(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", "retention: 6M")
	site.Fails(1, []string{"serve"}, "hookonce.yaml:1", "minutes or months")
}

package upgrade

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestBackupOfAnOlderPostgresStoreKeepsItsFormat(t *testing.T) {
	t.Parallel()
	for name, fill := range makers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := newPostgres(t)
			backup := newSQLite(t)
			x := newTarget(t)
			fill(t, original, x)
			format := original.format()

			site := newSite(original, x, "new")
			site.Run("backup", backup.address)
			original.wantFormat(format)
			backup.wantFormat(format)
			restored := newPostgres(t)
			site.Run("copy", "--from", backup.address, "--to", restored.address)
			for _, table := range []string{"events", "bodies", "runs", "attempts"} {
				count := `SELECT count(*) FROM ` + table
				if got, want := restored.number(count), original.number(count); got != want || want == 0 {
					t.Errorf("%d of %d rows of %s were restored", got, want, table)
				}
			}
		})
	}
}

func TestErasedBytesLeaveAFileThatTheReleaseWrote(t *testing.T) {
	t.Parallel()
	s := newSQLite(t)
	site := newSite(s, newTarget(t), "old")
	node := site.Start(oldCommand(t, site, "serve"))
	customer := func(i int) string { return fmt.Sprintf("customer-%03d@example.com", i*37%100) }
	var erased []string
	for i := range 100 {
		key := fmt.Sprint("job_", i)
		prompt := strings.Repeat(customer(i), 4*i)
		node.Deliver("/?customer="+customer(i), fmt.Sprintf(`{"event":"job.failed","job_id":%q,"prompt":%q}`, key, prompt))
		if i%2 == 0 {
			erased = append(erased, key)
		}
	}
	node.Stop()

	site.Run(append([]string{"erase"}, erased...)...)
	rig.Contains(t, site.Run("verify"), "sound")
	file, err := os.ReadFile(s.address)
	check(t, err)
	log, _ := os.ReadFile(s.address + "-wal") // There may be none.
	for i := range 100 {
		if isThere := bytes.Contains(file, []byte(customer(i))) || bytes.Contains(log, []byte(customer(i))); isThere != (i%2 == 1) {
			t.Errorf("job_%d: that its customer is in the file is %v", i, isThere)
		}
	}
}

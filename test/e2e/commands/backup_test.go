package commands

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestBackupOfPostgresIsRestoredPausedWithItsLinks(t *testing.T) {
	rig.BothWays(t, backupOfPostgresIsRestoredPausedWithItsLinks)
}

func backupOfPostgresIsRestoredPausedWithItsLinks(t *testing.T, site *rig.Site) {
	pg := testbed.Postgres(t)
	site.Env["HOOKONCE_DB"] = pg.Database(t)
	flags := []string{
		"--admin", "127.0.0.1:0", "--save", "media", "--allow-private", "--link", "7d", "--url", rig.LinkBase,
		"--exec", "touch started; until [ -e go ]; do sleep 0.05; done",
	}
	server := site.Serve(flags...)
	site.Write("sample.txt", "a file")
	site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "sample.txt")
	site.Run("expect", "job_2", "--label", "order=17")
	var link []string
	rig.Eventually(t, "the file to be saved", func() bool {
		shown := strings.ReplaceAll(site.Run("events", "show", "job_1", "--json"), `\u0026`, "&")
		link = regexp.MustCompile(regexp.QuoteMeta(rig.LinkBase) + `(/files/[^"]+)`).FindStringSubmatch(shown)
		return link != nil
	})

	site.Run("backup", "night.db")
	if strings.Contains(site.Read("night.db"), strings.TrimSpace(site.Run("console", "--token"))) {
		t.Error("the backup holds the admin token")
	}
	if s := site.Status(); len(s.Pauses) > 0 {
		t.Errorf("the backup paused the live store: %+v", s.Pauses)
	}
	rig.Contains(t, site.Run("verify", "--db", "night.db"), "sound, with 1 event")
	server.Kill()

	site.Env["HOOKONCE_DB"] = pg.Database(t)
	site.Run("copy", "--from", "night.db", "--to", site.Env["HOOKONCE_DB"])
	restored := site.Serve(flags...)
	rig.Contains(t, restored.Log(), "PAUSED: everything", "this store is a backup")
	rig.Caller{T: t, Base: restored.URL}.Want(http.StatusOK, "GET "+link[1], "")
	restored.Deliver("/", rig.Completed("job_1"))
	restored.Deliver("/", rig.Completed("job_2"))
	if s := site.Status(); s.Events != 2 || len(site.Events("--label", "order=17")) != 1 {
		t.Errorf("the restored store is %+v", s)
	}
}

func TestCopyFillsAStoreOnWhichAServerHasOnlyStarted(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("keys.txt", "job_1\n")
	site.Run("import", "--keys", "keys.txt")
	server := site.Serve("--db", "new.db", "--admin", "127.0.0.1:0", "--exec", "true")
	rig.WantStatus(t, server.URL, "wrong", http.StatusUnauthorized)
	server.Stop()
	rig.Contains(t, site.Run("copy", "--from", "hookonce.db", "--to", "new.db"), "Copied 1 event")
}

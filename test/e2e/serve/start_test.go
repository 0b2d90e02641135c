package serve

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestServeWaitsForPostgres(t *testing.T) {
	t.Parallel()
	pg := testbed.Postgres(t)
	db := pg.Database(t)
	site := rig.NewSite(t)
	for wrong, cause := range map[string]string{
		strings.Replace(db, "/test", "/absent", 1):             `database "absent1" does not exist`,
		strings.Replace(db, "postgres@", "nobody:hunter2@", 1): `role "nobody" does not exist`,
		strings.Replace(db, "=disable", "=require", 1):         "refused TLS",
		"postgres://user:pass/word@127.0.0.1":                  "the PostgreSQL URL",
	} {
		site.Fails(1, []string{"serve", "--db", wrong}, cause)
	}

	pg.Crash()
	site.Fails(1, []string{"status", "--db", db}, "cannot be reached")
	interrupted := site.Launch(site.Command("serve", "--db", db))
	interrupted.AwaitLog("waiting for the store")
	interrupted.Stop()

	ports := testbed.FreePorts(t, 2)
	server := site.Launch(site.Command("serve", "--db", db, "--listen", "127.0.0.1:"+ports[0], "--admin", ports[1]))
	server.URL = "http://127.0.0.1:" + ports[0]
	server.AwaitLog("connection refused")
	answer := rig.Caller{T: t, Base: server.URL}.Want(http.StatusServiceUnavailable, "POST /", rig.Completed("job_1"))
	if answer.Header.Get("Retry-After") == "" {
		t.Error("the 503 has no Retry-After")
	}
	admin := rig.Caller{T: t, Base: "http://127.0.0.1:" + ports[1]}
	admin.Want(http.StatusOK, "GET /healthz", "")
	admin.Want(http.StatusServiceUnavailable, "GET /readyz", "")

	pg.Start()
	server.AwaitLog("listening on")
	server.Deliver("/", rig.Completed("job_1"))
	admin.Want(http.StatusOK, "GET /readyz", "")
	rig.Contains(t, server.Log(), "made a new, empty store")
}

func TestImageMakesAStoreOnlyWhereDBSaysSo(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["HOOKONCE_CONTAINER"] = "true"
	site.Fails(1, []string{"serve"}, "could be lost with the container", "HOOKONCE_DB=", "db: ${DATABASE_URL}")
	if site.Read("hookonce.db") != "" {
		t.Fatal("a store was made")
	}

	first := site.Serve("--db", "hookonce.db")
	first.Stop()
	rig.Contains(t, first.Log(), "made a new, empty store", site.Path("hookonce.db"))
	if log := site.Serve().Log(); strings.Contains(log, "made a new") {
		t.Errorf("a store that was there is called new:\n%s", log)
	}
}

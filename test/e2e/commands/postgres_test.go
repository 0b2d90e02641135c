package commands

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestOnPostgres(t *testing.T) {
	t.Parallel()
	pg := testbed.Postgres(t)

	t.Run("a job delivered to every node at once is one event", func(t *testing.T) {
		site := rig.NewSite(t)
		site.Env["HOOKONCE_DB"] = strings.Replace(pg.Database(t), "postgres@"+pg.Addr, "postgres:db-password@"+pg.Bouncer(t), 1)
		site.Fails(1, []string{"status"}, "there is no store")
		var nodes []*rig.Server
		for range 3 {
			nodes = append(nodes, site.Serve("--exec", "echo $HOOKONCE_KEY$HOOKONCE_DB >> work"))
		}
		ids := []string{`job\u0000_1`, `../../x`, strings.Repeat("long", 2500)}
		for i := range 17 {
			ids = append(ids, fmt.Sprint("job_", i))
		}
		var senders sync.WaitGroup
		for _, id := range ids {
			for _, node := range nodes {
				senders.Go(func() {
					body := `{"event":"job.completed","job_id":"` + id + `","note":"\u0000` + "\xff" + `"}`
					if status, err := rig.Post(rig.Client, node.URL+"/?note=%00%FF", rig.Secret, body); status != http.StatusNoContent {
						t.Errorf("got %d, %v", status, err)
					}
				})
			}
		}
		senders.Wait()
		site.AwaitRuns(20, rig.Done)
		if s, work := site.Status(), rig.Lines(site.Read("work")); s.Events != 20 || s.Duplicates != 40 || len(work) != 20 {
			t.Errorf("the status is %+v, and the work %q", s, work)
		}
		if strings.Contains(nodes[0].Log()+site.Read("work"), "db-password") {
			t.Error("the database's password got out")
		}
	})

	t.Run("a store is copied with its waiting work", func(t *testing.T) {
		site, db := rig.NewSite(t), pg.Database(t)
		site.Write("hookonce.yaml", twoSteps)
		server := site.Serve()
		server.Deliver("/?order=17", rig.Completed("job_1"))
		site.AwaitStuck(1)
		copying := []string{"copy", "--from", "hookonce.db", "--to", db}
		site.Fails(1, copying, "stop it first")
		server.Stop()
		rig.Contains(t, site.Run(copying...), "Copied 2 events")
		rig.Contains(t, site.Run(copying...), "Nothing to do")

		site.Env["HOOKONCE_DB"] = db
		site.Write("mended", "")
		site.Run("retry", "--label", "order=17", "--yes")
		site.Serve().Deliver("/", rig.Completed("job_1"))
		site.AwaitRuns(1, rig.Done)
		if work := rig.Lines(site.Read("work")); len(work) != 3 || work[1] != work[2] || site.Show("job_1").Deliveries != 2 {
			t.Errorf("the attempts were %q", work)
		}
	})
}

package flows

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestCreditExampleFailsNoAttemptThroughPgBouncer(t *testing.T) {
	t.Parallel()
	const jobs = 60
	pg := testbed.SharedPostgres(t)
	direct := pg.Database(t)
	db, err := pgx.Connect(t.Context(), direct)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	schema, err := os.ReadFile(rig.RepoPath("examples/credit/schema.sql"))
	if err != nil {
		t.Fatal(err)
	}
	orders := fmt.Sprintf(`INSERT INTO accounts (id) VALUES (1);
		INSERT INTO orders SELECT 'job_' || n, 1, 1 FROM generate_series(1, %d) n`, jobs)
	if _, err := db.Exec(t.Context(), string(schema)+orders); err != nil {
		t.Fatal(err)
	}

	site := rig.NewSite(t)
	site.Env["HOOKONCE_DB"] = direct
	site.Env["DATABASE_URL"] = strings.Replace(direct, pg.Addr, pg.Bouncer(t), 1)
	cmd := site.Command("-listen", "127.0.0.1:0")
	cmd.Path = rig.Program(t, "examples/credit")
	server := site.Start(cmd)
	for job := 1; job <= jobs; job++ {
		body := fmt.Sprintf(`{"event":"job.failed","job_id":"job_%d"}`, job)
		if status, err := rig.Post(rig.Client, server.URL, rig.Secret, body); status != http.StatusNoContent {
			t.Fatalf("got %d, %v", status, err)
		}
	}
	site.AwaitRuns(jobs, rig.Done)

	for _, e := range site.Events() {
		if attempts := site.Show(e.Key).Attempts; len(attempts) != 1 {
			t.Fatalf("%s took the attempts %+v", e.Key, attempts)
		}
	}
	var balance int
	if err := db.QueryRow(t.Context(), `SELECT balance FROM accounts`).Scan(&balance); balance != jobs || err != nil {
		t.Errorf("the balance is %d, %v; want %d", balance, err, jobs)
	}
}

package fault

import (
	"database/sql"
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/test/rig"
)

// Jobs have different prices, so a credit that is doubled cannot make up for one
// that is lost. The trigger keeps each transaction open after its update, so that
// kills find some there.
const orders = `
	INSERT INTO accounts (id) SELECT generate_series(0, 3);
	INSERT INTO orders SELECT 'job_' || to_char(n, 'FM0000000'), n % 4, n FROM generate_series(1, 30000) n;
	CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NULL; END';
	CREATE TRIGGER linger AFTER UPDATE ON accounts EXECUTE FUNCTION linger()`

// newCreditTrial returns a trial of examples/credit, and its database with the orders in it.
func newCreditTrial(t *testing.T) (*trial, *sql.DB) {
	r := newTrial(t, newPostgres(t))
	r.program, r.args = rig.Program(t, "examples/credit"), []string{"-listen", "127.0.0.1:0"}
	r.site.Env["DATABASE_URL"] = string(r.db)
	r.steps, r.load.eventType = nil, sume.JobFailed

	schema, err := os.ReadFile(rig.RepoPath("examples/credit/schema.sql"))
	check(t, err)
	db := r.db.open(t)
	execute(t, db, string(schema)+orders)
	return r, db
}

// A pooler in transaction mode gives each transaction another session, in which a
// statement that was prepared earlier is missing, or its name taken.
func TestStepInTheStoresTransactionWorksThroughAPooler(t *testing.T) {
	t.Parallel()
	r, db := newCreditTrial(t)
	pg := testbed.SharedPostgres(t)
	r.site.Env["DATABASE_URL"] = strings.Replace(string(r.db), pg.Addr, pg.Bouncer(t), 1)
	r.load.acceptAll(r.start(), r.load.newKeys(60))
	rig.Eventually(t, "every run to be tried", func() bool {
		return scalar[int](t, db, `SELECT count(DISTINCT event_id) FROM attempts`) == 60
	})
	if n := scalar[int](t, db, `SELECT count(*) FROM attempts WHERE error <> ''`); n > 0 {
		t.Fatalf("%d attempts failed: %s", n, scalar[string](t, db, `SELECT max(error) FROM attempts`))
	}
	r.verify(1)
}

func TestKillsLeaveABalanceExact(t *testing.T) {
	t.Parallel()
	r, db := newCreditTrial(t)
	r.hurry()
	n := rounds(10, 200)
	r.killUnderLoad(n)
	r.verify(n)

	jobs := r.load.jobs.Load()
	var want [4]int64
	for job := int64(1); job <= jobs; job++ {
		want[job%4] += job
	}
	for account := range want {
		if got := scalar[int64](t, db, `SELECT balance FROM accounts WHERE id = $1`, account); got != want[account] {
			t.Errorf("account %d holds %d after %d jobs, want %d", account, got, jobs, want[account])
		}
	}
}

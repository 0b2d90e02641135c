package browser

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

// A lock on the last run holds the change near its end, so its progress shows on a machine of any speed.
func TestLargeChangeShowsItsProgressOnBothNodesAndOutlivesOne(t *testing.T) {
	t.Parallel()
	b, site := newTab(t), onOnePort(t)
	site.Env["HOOKONCE_DB"] = testbed.Postgres(t).Database(t)
	one, two := site.Serve("--exec", "true", "--paused"), site.Serve("--exec", "true")
	db, err := sql.Open("pgx", site.Env["HOOKONCE_DB"])
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `WITH added AS (
			INSERT INTO hookonce.events (source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
			SELECT 'sume', 'job_' || n, 'job.completed', 'webhook', '{}', 1, 1, 1 FROM generate_series(1, 2000) AS n
			RETURNING id
		)
		INSERT INTO hookonce.runs (event_id, flow, step, due_at, since) SELECT id, 'default', 'exec', 1, 1 FROM added`)
	if err != nil {
		t.Fatal(err)
	}

	b.logIn(site.Run("console"))
	b.open(one.URL + "/hookonce/events?state=waiting")
	b.press("Skip…")
	b.sees("Skip 2,000 runs?")
	lock, err := db.BeginTx(t.Context(), nil)
	if err == nil {
		_, err = lock.ExecContext(t.Context(), `SELECT 1 FROM hookonce.runs ORDER BY event_id DESC LIMIT 1 FOR UPDATE`)
	}
	if err != nil {
		t.Fatal(err)
	}
	b.press("Skip 2,000 runs")
	b.sees("The skip is under way", "Skipped 1,999 of 2,000 runs")
	b.holds(`document.querySelector("progress").value === 1999`)
	b.fits("progress")

	b.open(strings.Replace(run(b, chromedp.Evaluate[string](`location.href`)), one.URL, two.URL, 1))
	one.Kill()
	b.press("Overview")
	b.sees("A skip is under way: 1,999 runs changed, and 1 to go")
	b.press("Follow it")
	if err := lock.Rollback(); err != nil {
		t.Fatal(err)
	}
	b.sees("Skipped 2,000 runs.")
	site.AwaitRuns(2000, rig.Skipped)
}

package commands

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

const erasableFlows = `flows:
  deliver:
    events: [job.completed]
    serial: body:customer
    steps:
      - {name: order, context: {}}
      - {name: tell, exec: 'tail -c 80 >&2; exit 65'}
  late:
    source: hookonce
    events: [job.overdue]
    steps:
      - exec: cat
`

// filesHolding returns those of the store's files in which text stands.
func filesHolding(site *rig.Site, text string) (names []string) {
	for _, name := range []string{"hookonce.db", "hookonce.db-wal", "hookonce.db-shm"} {
		if strings.Contains(site.Read(name), text) {
			names = append(names, name)
		}
	}
	return names
}

func awaitClearing(t *testing.T, site *rig.Site) {
	t.Helper()
	rig.Eventually(t, "the server to clear the erased bytes", func() bool { return !isClearingPending(site, "status") })
}

func isClearingPending(site *rig.Site, command ...string) bool {
	type answer struct {
		ClearingPending *bool `json:"clearing_pending"`
	}
	return *rig.JSON[answer](site, command...)[0].ClearingPending
}

// serveCustomers gives each customer an order whose last step fails, and one that is overdue.
func serveCustomers(t *testing.T, site *rig.Site, customers []string) *rig.Server {
	t.Helper()
	server := site.Serve()
	app := rig.Caller{T: t, Base: server.URL + "/hookonce/api/v1", Token: rig.AppToken}
	for i, customer := range customers {
		expectation := fmt.Sprintf(`{"context": {"email": %q}, "labels": {"customer": %[1]q}`, customer)
		app.Want(http.StatusCreated, fmt.Sprint("PUT /expectations/sume/job_", i), expectation+`}`)
		app.Want(http.StatusCreated, fmt.Sprint("PUT /expectations/sume/lost_", i), expectation+`, "within": "1ms"}`)
		server.Deliver("/?from="+customer, orderBy(customer, i))
	}
	site.AwaitRuns(int64(len(customers)), rig.Done)
	rig.Eventually(t, "every order to fail", func() bool {
		return len(site.Events("--error", "example.com")) == len(customers)
	})
	site.AwaitStuck(len(customers))
	return server
}

// orderBy returns a body that is long enough to need pages of its own.
func orderBy(customer string, n int) string {
	return fmt.Sprintf(`{"event":"job.completed","job_id":"job_%d","prompt":%q,"customer":%q}`,
		n, strings.Repeat(customer+" ", 20*n), customer)
}

func TestErasedBytesAreGoneFromTheFileAndItsLog(t *testing.T) {
	rig.BothWays(t, erasedBytesAreGoneFromTheFileAndItsLog)
}

func erasedBytesAreGoneFromTheFileAndItsLog(t *testing.T, site *rig.Site) {
	site.OnOnePort(erasableFlows)
	var customers []string
	for i := range 20 {
		customers = append(customers, fmt.Sprintf("customer-%02d@example.com", i))
	}
	server := serveCustomers(t, site, customers)
	operator := rig.Caller{T: t, Base: server.URL + "/hookonce/api/v1", Token: rig.OperatorToken}

	site.Fails(2, []string{"erase", "--yes"}, "name the keys")
	site.Fails(1, []string{"erase", "--label", "customer=" + customers[3]}, "3 events and 2 expectations", "nothing was erased")
	rig.Contains(t, site.Run("erase", "job_3", "--dry-run"), "Would erase 2 events and 1 expectation, skipping 1 run.")
	byLabel := fmt.Sprintf(`{"labels": {"customer": %q}`, customers[19])
	operator.Want(http.StatusBadRequest, "POST /erase", byLabel+`}`)
	operator.Want(http.StatusBadRequest, "POST /erase", `{"yes": true}`)
	rig.Caller{T: t, Base: operator.Base, Token: rig.AppToken}.Want(http.StatusForbidden, "POST /erase", `{"keys": ["job_3"]}`)
	if filesHolding(site, customers[3]) == nil || filesHolding(site, customers[19]) == nil {
		t.Fatal("the addresses were never stored")
	}

	rig.Contains(t, site.Run("erase", "job_3", "lost_3"), "Erased 3 events and 2 expectations, skipping 1 run.")
	awaitClearing(t, site)
	if found := filesHolding(site, customers[3]); found != nil {
		t.Errorf("after the command, the address is in %q", found)
	}
	var report struct {
		Events       int `json:"events"`
		Expectations int `json:"expectations"`
		SkippedRuns  int `json:"skipped_runs"`
	}
	answer := operator.Want(http.StatusOK, "POST /erase", byLabel+`, "yes": true}`).Body
	if err := json.Unmarshal([]byte(answer), &report); err != nil || fmt.Sprint(report) != "{3 2 1}" {
		t.Errorf("the route answered %s", answer)
	}

	server.Deliver("/?from="+customers[19], orderBy(customers[19], 19))
	server.Deliver("/", strings.Replace(orderBy(customers[19], 19), "job.completed", "job.failed", 1))
	awaitClearing(t, site)
	if found := filesHolding(site, customers[19]); found != nil {
		t.Errorf("after the route and two redeliveries, the address is in %q", found)
	}
	rig.Contains(t, site.Run("events", "show", "job_19"), "erased", "job.completed", "skipped")
	rig.Contains(t, site.Run("events", "body", "job_4"), customers[4])
	server.Deliver("/", rig.Completed("job_after"))
	site.Run("verify")
}

func TestEraseTakesAllEventsOfAJobAndItsFiles(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", `sources:
  sume: {provider: sume}
  models: {provider: replicate, secrets: [whsec_c2VjcmV0LW9mLXRoZS10ZXN0LTEyMzQ=]}
flows:
  keep: {source: sume, events: [job.completed], steps: [{save: {to: ./media, allow_private: true}}]}
`)
	server := site.Serve()
	site.Write("portrait.txt", "a file")
	site.Run("send", "--url", server.URL+"/sume", "--source", "sume", "--job", "job_1", "--file", "portrait.txt")
	for _, status := range []string{"processing", "succeeded"} {
		site.Write("body.json", fmt.Sprintf(`{"id": "pred_1", "status": %q, "input": "a portrait of Ada"}`, status))
		site.Run("send", "--url", server.URL+"/models", "--source", "models", "--body", "body.json")
	}
	site.AwaitRuns(1, rig.Done)
	server.Stop()

	rig.Contains(t, site.Run("erase", "job_1", "pred_1"), "Erased 3 events", "1 file is gone")
	if left := site.FilesIn("media"); left != nil {
		t.Errorf("the folder holds %q", left)
	}
	if found := filesHolding(site, "portrait"); found != nil {
		t.Errorf("the prompt or the file's name is in %q", found)
	}
}

func TestEraseBesideALongReaderIsPendingUntilItHasGone(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for a reader to go")
	t.Parallel()
	site := rig.OnePortSite(t, erasableFlows)
	const customer = "ada@example.com"
	serveCustomers(t, site, []string{customer}).Stop()
	db, err := sql.Open("sqlite", site.Path("hookonce.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	reading, err := db.Query(`SELECT id FROM events`)
	if err != nil || !reading.Next() {
		t.Fatal("cannot start to read:", err)
	}

	if !isClearingPending(site, "erase", "job_0", "lost_0") {
		t.Error("nothing is pending, though the reader still sees the job")
	}
	rig.Contains(t, site.Run("status"), "erased bytes are still in the store's files")
	if err := errors.Join(reading.Err(), reading.Close(), db.Close()); err != nil {
		t.Fatal(err)
	}
	site.Serve()
	awaitClearing(t, site)
	if found := filesHolding(site, customer); found != nil {
		t.Errorf("the address is in %q", found)
	}
}

func TestRetentionRemovesContextsWithBodiesAndOutputsLater(t *testing.T) {
	testbed.SkipIfShort(t, "it waits for rounds of pruning")
	t.Parallel()
	const flows = `
flows: {deliver: {events: [job.completed], steps: [{name: order, context: {}}, {exec: "echo '\"the output\"'"}]}}`
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", "retention: {outputs: 1d}"+flows)
	site.Fails(1, []string{"check"}, "hookonce.yaml:1: outputs must be kept at least as long as bodies")

	site.Write("hookonce.yaml", "retention: {bodies: 1ms, outputs: 1d}"+flows)
	server := site.Serve()
	site.Run("expect", "job_1", "--context", `{"email": "ada@example.com"}`)
	server.Deliver("/", rig.Completed("job_1"))
	show := func() string { return site.Run("events", "show", "job_1", "--json") }
	rig.Eventually(t, "the context to go", func() bool { return !site.Show("job_1").HasBody && !strings.Contains(show(), "ada@") })
	rig.Contains(t, show(), "the output")
	server.Stop()

	site.Write("hookonce.yaml", "retention: {bodies: 1ms, outputs: 1ms}"+flows)
	site.Serve()
	rig.Eventually(t, "the output to go", func() bool { return !strings.Contains(show(), "the output") })
}

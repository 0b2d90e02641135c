package fault

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

const (
	appToken = "the-token-of-the-application"

	expectingConfig = `
app_tokens: ["${APP_TOKEN}"]
sources:
  asked: {provider: sume, reconcile: {api_key: "${API_KEY}", base_url: %q, every: 1h, grace: 1h}}
  plain: {provider: sume}
flows:
  deliver: {source: [asked, plain], events: ["*"], steps: [{name: order, context: {within: 1h}}]}
`
)

// A fate says when an expected job's webhook comes.
type fate int

const (
	early      fate = iota // It is acknowledged before the job is expected.
	racing                 // It is sent together with the expectation.
	atDeadline             // It is sent about when a node looks into the job.
	lost                   // The job has ended, and only the provider's API says so.
	never
	fates
)

type order struct {
	source, id string
	fate       fate
}

func TestEveryExpectationEndsMetOrOverdueThroughKills(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.hurry()
		fake, err := sumetest.NewServer(sumetest.Config{})
		check(t, err)
		t.Cleanup(func() { _ = fake.Close() })
		r.site.Env["HOOKONCE_ADMIN"] = "/hookonce"
		r.site.Env["APP_TOKEN"] = appToken
		r.site.Env["API_KEY"] = fake.APIKey
		r.site.Write("hookonce.yaml", fmt.Sprintf(expectingConfig, fake.URL))

		nodes := []*rig.Server{r.start(), r.start()}
		var orders []order
		var placing sync.WaitGroup
		t.Cleanup(placing.Wait)
		for range rounds(6, 100) {
			for i := range 2 * fates {
				o := order{source: []string{"asked", "plain"}[i/fates], id: r.load.newKey(), fate: i % fates}
				orders = append(orders, o)
				random := rand.New(rand.NewPCG(*seed, uint64(len(orders))))
				placing.Go(func() { r.place(o, fake, random) })
			}
			r.dawdle(time.Second)
			victim := r.rand.IntN(len(nodes))
			r.kill(nodes[victim])
			nodes[victim] = r.start()
		}
		placing.Wait()

		db := r.db.open(t)
		rig.Eventually(t, "every expectation and run to end", func() bool {
			return scalar[int](t, db, `SELECT (SELECT count(*) FROM expectations WHERE state = 'open') +
				(SELECT count(*) FROM runs WHERE state IN ('waiting', 'running'))`) == 0
		})
		checkOrders(t, db, orders)
	})
}

// place does what the application and the provider do for one job.
func (r *trial) place(o order, fake *sumetest.Server, random *rand.Rand) {
	pause := func(atMost time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(atMost)))) }
	deliver := func() {
		r.untilAnswered(func(url string) (*http.Request, error) {
			return rig.Signed(url+"/"+o.source, rig.Secret, rig.Completed(o.id))
		})
	}
	_, err := fake.Submit(sumetest.Job{ID: o.id})
	if err == nil && o.fate == lost {
		err = fake.End(o.id, sumetest.Ending{Lost: true})
	}
	if err != nil {
		r.t.Error(err)
	}

	pause(500 * time.Millisecond)
	var beside sync.WaitGroup
	defer beside.Wait()
	switch o.fate {
	case early:
		deliver()
	case racing:
		beside.Go(deliver)
	}
	r.untilAnswered(func(url string) (*http.Request, error) {
		body := fmt.Sprintf(`{"context": {"job": %q}, "within": "50ms"}`, o.id)
		target := url + "/hookonce/api/v1/expectations/" + o.source + "/" + o.id
		req, err := http.NewRequest(http.MethodPut, target, strings.NewReader(body))
		if err == nil {
			req.Header.Set("Authorization", "Bearer "+appToken)
		}
		return req, err
	})
	if o.fate == atDeadline {
		pause(500 * time.Millisecond)
		deliver()
	}
}

// untilAnswered repeats a request, at each node in turn, until one answers with anything but 503.
func (r *trial) untilAnswered(request func(url string) (*http.Request, error)) {
	for ; r.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		node := r.load.pick()
		if node == nil {
			continue
		}
		req, err := request(node.URL)
		if err != nil {
			r.t.Error(err)
			return
		}
		resp, err := rig.Client.Do(req)
		if err != nil {
			continue // The node was killed.
		}
		_ = resp.Body.Close()
		if resp.StatusCode == http.StatusServiceUnavailable {
			continue
		}
		if resp.StatusCode/100 != 2 {
			r.t.Errorf("%s %s: got %s", req.Method, req.URL.Path, resp.Status)
		}
		return
	}
}

func checkOrders(t *testing.T, db *sql.DB, orders []order) {
	t.Helper()
	alerts := map[string][]int64{} // The ids of each job's job.overdue events.
	var alert int64
	var body []byte
	each(t, db, `SELECT e.id, b.body FROM events e JOIN bodies b ON b.event_id = e.id WHERE e.type = 'job.overdue'`,
		[]any{&alert, &body}, func() {
			var about struct{ ID string }
			check(t, json.Unmarshal(body, &about))
			alerts[about.ID] = append(alerts[about.ID], alert)
		})

	for _, o := range orders {
		var state, outputs string
		var wasOverdue bool
		var event int64
		check(t, db.QueryRow(`SELECT x.state, x.overdue_at IS NOT NULL, coalesce(e.id, 0), coalesce(r.outputs, '')
			FROM expectations x LEFT JOIN events e ON e.key = x.id LEFT JOIN runs r ON r.event_id = e.id
			WHERE x.id = $1`, o.id).Scan(&state, &wasOverdue, &event, &outputs))
		raised := alerts[o.id]
		comes := o.fate != never && (o.fate != lost || o.source == "asked")
		switch {
		case len(raised) > 1 || wasOverdue != (len(raised) == 1):
			t.Errorf("%+v has %d alerts, and whether it was overdue is %v", o, len(raised), wasOverdue)
		case !comes && (state != "overdue" || event != 0):
			t.Errorf("%+v is %s, with the event %d; want it overdue", o, state, event)
		case comes && (state != "met" || outputs != fmt.Sprintf(`{"order":{"job":%q}}`, o.id)):
			t.Errorf("%+v is %s, with the outputs %s; want it met, with its context", o, state, outputs)
		case comes && wasOverdue && (o.fate == lost || raised[0] > event):
			t.Errorf("%+v was overdue though it had ended: its event is number %d, and the alert %d", o, event, raised[0])
		}
	}
	t.Logf("%d jobs, of which %d were overdue", len(orders), len(alerts))
}

package fault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

// applicationVariable makes the test binary an application. It holds the application's settings as JSON.
const applicationVariable = "TEST_APPLICATION"

const orderingConfig = `
url: http://%s
admin: /hookonce
app_tokens: ["${APP_TOKEN}"]
sources:
  sume: {provider: sume, reconcile: {api_key: "${API_KEY}", base_url: %q, every: 1s, grace: 1ms}}
flows:
  deliver: {events: ["*"], steps: [{name: order, context: {within: 1h}}]}
`

// An application keeps nothing. It expects each order under its own id, and submits a job whose prompt is the customer.
type application struct {
	Hookonce, Sume, APIKey string
	Seed                   uint64
}

// runApplication takes orders until it is killed. Its few dozen ids come round again in each of its lives, as after a double click.
func runApplication(settings string) {
	var a application
	if err := json.Unmarshal([]byte(settings), &a); err != nil {
		log.Fatal(err)
	}
	var customers sync.WaitGroup
	for i := range uint64(4) {
		random := rand.New(rand.NewPCG(a.Seed, i))
		pause := func() { time.Sleep(time.Duration(random.IntN(40)) * time.Millisecond) }
		customers.Go(func() {
			for {
				n := int(a.Seed%1000)*20 + random.IntN(40)
				customer := fmt.Sprintf("customer-%d", n)
				var order struct {
					WebhookURL     string `json:"webhook_url"`
					IdempotencyKey string `json:"idempotency_key"`
				}
				a.call(http.MethodPut, fmt.Sprintf("%s/hookonce/api/v1/expectations/sume/order-%d", a.Hookonce, n), appToken, "",
					fmt.Sprintf(`{"own_id": true, "context": {"customer": %q}, "within": "1s"}`, customer), &order)
				pause()
				a.call(http.MethodPost, a.Sume+"/v1/image-router/generate", a.APIKey, order.IdempotencyKey,
					fmt.Sprintf(`{"model": "gpt-image-2", "prompt": %q, "webhook_url": %q}`, customer, order.WebhookURL), new(any))
				fmt.Println("submitted")
			}
		})
	}
	customers.Wait()
}

func (application) call(method, url, token, idempotencyKey, body string, answer any) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	if idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", idempotencyKey)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	err = json.NewDecoder(response.Body).Decode(answer)
	_ = response.Body.Close()
	if err != nil || response.StatusCode/100 != 2 {
		log.Fatalf("%s %s: got %s, %v", method, url, response.Status, err)
	}
}

func TestEveryJobEndsWithItsCustomerThoughTheApplicationIsKilled(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *trial) {
		r.hurry()
		fake := rig.FakeSume(t)
		var mu sync.Mutex
		customers := map[string]string{} // By the idempotency key of each job that the provider has taken.
		fake.SetPlanner(func(s sumetest.Submission) sumetest.Plan {
			mu.Lock()
			defer mu.Unlock()
			customers[s.IdempotencyKey] = s.Prompt
			timings := []sumetest.Timing{sumetest.Early, sumetest.Late, sumetest.Lost}
			plan := sumetest.Plan{Timing: timings[len(customers)%3]}
			if len(customers)%5 == 0 {
				plan.Ending.Event = sume.JobFailed
			}
			return plan
		})
		address := "127.0.0.1:" + testbed.FreePorts(t, 1)[0]
		r.site.Env["HOOKONCE_LISTEN"] = address
		r.site.Env["APP_TOKEN"] = appToken
		r.site.Env["API_KEY"] = fake.APIKey
		delete(r.site.Env, "HOOKONCE_ADMIN")
		r.site.Write("hookonce.yaml", fmt.Sprintf(orderingConfig, address, fake.URL))
		r.start()

		for life := range rounds(6, 100) {
			settings, _ := json.Marshal(application{Hookonce: "http://" + address, Sume: fake.URL, APIKey: fake.APIKey, Seed: *seed*1000 + uint64(life)})
			cmd := exec.Command(os.Args[0])
			cmd.Env = []string{applicationVariable + "=" + string(settings)}
			var complaints bytes.Buffer
			cmd.Stderr = &complaints
			output, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			_, _ = output.Read(make([]byte, 1)) // It has submitted a job.
			r.dawdle(200 * time.Millisecond)
			_ = cmd.Process.Kill()
			if _ = cmd.Wait(); complaints.Len() > 0 {
				t.Fatal(&complaints)
			}
		}

		db := r.db.open(t)
		rig.Eventually(t, "every job to be worked, and every expectation to be met or overdue", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return scalar[int](t, db, `SELECT count(*) FROM runs WHERE state = 'done'`) == len(customers) &&
				scalar[int](t, db, `SELECT count(*) FROM expectations WHERE state = 'open'`) == 0
		})
		var key, outputs, state, context string
		jobs := 0
		each(t, db, `SELECT e.key, r.outputs, x.state, x.context FROM events e JOIN runs r ON r.event_id = e.id
			JOIN expectations x ON x.event_id = e.id`, []any{&key, &outputs, &state, &context}, func() {
			jobs++
			var job struct {
				Data struct {
					Job struct {
						Key string `json:"idempotency_key"`
					} `json:"job"`
				} `json:"data"`
			}
			application{}.call(http.MethodGet, fake.URL+"/v1/jobs/"+key, fake.APIKey, "", "", &job)
			want := fmt.Sprintf(`{"customer":%q}`, customers[job.Data.Job.Key])
			if state != "met" || context != want || outputs != `{"order":`+want+`}` {
				t.Errorf("%s was for %s; it has the outputs %s, and has left %s %s", key, want, outputs, context, state)
			}
		})
		if jobs != len(customers) {
			t.Errorf("%d expectations are met, and the provider took %d jobs", jobs, len(customers))
		}
		t.Logf("%d jobs; %d orders were never submitted, and are overdue", jobs,
			scalar[int](t, db, `SELECT count(*) FROM expectations WHERE state = 'overdue'`))
	})
}

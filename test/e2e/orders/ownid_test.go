package orders

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

func TestPageFollowsAnOrderToItsLink(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		o := s.expect("order-17", "ada@example.com", "30m")
		if !strings.HasPrefix(o.IdempotencyKey, "prod-") || s.read("order-17").WebhookURL != o.WebhookURL {
			t.Errorf("the order is %+v, and then %+v", o, s.read("order-17"))
		}
		page := watch(t, s.local(o.StatusURL))
		page.until(`"status":"waiting"`, `"try":1`)

		s.submit("job_1", o, sumetest.Ending{})
		working := page.until(`"status":"working"`, `"step":"tell"`, `"key":"job_1"`)
		lacks(t, working, "location", "ada@", "order-17")
		if status, _ := rig.Get(t, s.local(decode[progress](t, working).Files[0].URL)); status != http.StatusOK {
			t.Errorf("the link gives %d", status)
		}

		s.site.Write("go", "")
		page.until(`"status":"done"`, `"final":true`)
		if p := s.await("order-17"); p.Status != "done" || p.Files[0].Location == "" {
			t.Errorf("the application gets %+v", p)
		}
		told := s.noted("told", 1)[0]
		rig.Contains(t, told, `"labels":{"customer":"ada@example.com"}`, `"order":{"email":"ada@example.com"}`,
			`"expectation":{"id":"order-17","try":1,"idempotency_key":"`+o.IdempotencyKey+`"}`)

		plain := rig.Caller{T: t}.Want(http.StatusOK, "GET "+s.local(o.StatusURL), "")
		rig.Contains(t, plain.Body+plain.Header.Get("Access-Control-Allow-Origin"), `"status":"done"`, "*")
		s.server.Stop()
		page.awaitEnd()
	})
}

func TestFailedJobIsTriedAgainUnderTheSameStatusURL(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.site.Write("go", "")
		first := s.expect("order-17", "ada@example.com", "30m")
		page := watch(t, s.local(first.StatusURL))
		failure := &sume.JobError{Code: "generation_rejected", Message: "free text"}
		s.submit("job_1", first, sumetest.Ending{Event: sume.JobFailed, Error: failure})
		lacks(t, page.until(`"status":"failed"`, `"final":true`, `"error":"generation_rejected"`), "free text")

		second := s.again("order-17", first)
		page.until(`"status":"waiting"`, `"try":2`)
		s.submit("job_of_try_1", first, sumetest.Ending{})
		rig.Contains(t, s.noted("told", 1)[0], "ada@example.com", `"try":1`, first.IdempotencyKey)
		if p := s.read("order-17").Progress; p.Status != "waiting" {
			t.Errorf("a job of the first try has made it %+v", p)
		}

		// The first job that ends well decides.
		s.submit("job_2", second, sumetest.Ending{Event: sume.JobFailed})
		page.until(`"status":"failed"`, `"try":2`)
		s.submit("job_3", second, sumetest.Ending{})
		page.until(`"status":"done"`, `"key":"job_3"`)
		s.submit("job_4", second, sumetest.Ending{})
		s.noted("told", 3)
		if p := s.await("order-17"); p.Key != "job_3" {
			t.Errorf("after another job it is %+v", p)
		}
	})
}

func TestDeadRunRaisesOneJobStuckAndARetryGoesOn(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.site.Write("broken", "")
		o := s.expect("order-17", "ada@example.com", "30m")
		page := watch(t, s.local(o.StatusURL))
		s.submit("job_1", o, sumetest.Ending{})
		lacks(t, page.until(`"status":"stuck"`, `"final":true`, `"step":"tell"`), "error")
		rig.Contains(t, s.await("order-17").Error, "exit status 1")
		rig.Contains(t, s.noted("alerts", 1)[0], `"type":"job.stuck"`, `"labels":{"customer":"ada@example.com"}`,
			`"source":"sume","id":"order-17","context":{"email":"ada@example.com"}`,
			`"key":"job_1","flow":"deliver","step":"tell","error":"exit status 1`)
		rig.Contains(t, s.server.Log(), "expectation=order-17")

		s.site.Run("retry", "job_1")
		s.await("order-17")
		if err := os.Remove(s.site.Path("broken")); err != nil {
			t.Fatal(err)
		}
		s.site.Run("retry", "job_1")
		page.until(`"status":"working"`)
		s.site.Write("go", "")
		page.until(`"status":"done"`)
		if alerts := s.site.Events("--type", "job.stuck"); len(alerts) != 1 {
			t.Errorf("the alerts are %+v", alerts)
		}
	})
}

func TestResultBelongsToItsOrder(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.site.Write("go", "")
		// Ada's own id is the id of Bob's job.
		ada, bob := s.expect("job_1", "ada@example.com", "30m"), s.expect("order-2", "bob@example.com", "30m")
		s.submit("job_1", bob, sumetest.Ending{})
		s.await("order-2")
		s.server.Deliver(strings.TrimPrefix(ada.WebhookURL, rig.LinkBase), rig.Completed("job_1")) // A duplicate moves nothing.
		if p := s.read("job_1").Progress; p.Status != "waiting" || s.site.Show("job_1").Labels["customer"] != "bob@example.com" {
			t.Errorf("Ada's order is %+v, and Bob's job %+v", p, s.site.Show("job_1"))
		}

		// Bob's id is used again, for Eve.
		bobsPage := watch(t, s.local(bob.StatusURL))
		bobsPage.until(`"status":"done"`)
		s.Want(http.StatusNoContent, "DELETE /expectations/sume/order-2", "")
		bobsPage.awaitEnd()
		eve := s.expect("order-2", "eve@example.com", "30m")
		rig.Caller{T: t}.Want(http.StatusNotFound, "GET "+s.local(bob.StatusURL), "", "Accept", "text/event-stream")
		s.server.Deliver(strings.TrimPrefix(eve.WebhookURL, rig.LinkBase), rig.Completed("job_1"))
		s.server.Deliver(strings.TrimPrefix(bob.WebhookURL, rig.LinkBase), rig.Completed("job_2"))
		s.server.AwaitLog("its URL names no expectation")
		s.server.Deliver(strings.TrimPrefix(eve.WebhookURL, rig.LinkBase)+"x", rig.Completed("job_3"))
		if p := s.read("order-2").Progress; p.Status != "waiting" || eve.IdempotencyKey == bob.IdempotencyKey {
			t.Errorf("Eve's order is %+v", p)
		}
		for _, job := range []string{"job_2", "job_3"} {
			if labels := s.site.Show(job).Labels; len(labels) > 0 {
				t.Errorf("%s has the labels %v", job, labels)
			}
		}
		refused := rig.Caller{T: t}.Want(http.StatusForbidden, "GET "+s.local(eve.StatusURL)+"x", "")
		rig.Contains(t, refused.Header.Get("Access-Control-Allow-Origin"), "*")
	})
}

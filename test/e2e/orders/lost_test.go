package orders

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/test/rig"
)

var (
	lost        = sumetest.Ending{Lost: true}
	lostFailure = sumetest.Ending{Lost: true, Event: sume.JobFailed}
)

func TestPassBindsALostWebhookByItsKeyButNotARefusedSubmit(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.site.Write("go", "")
		ada, bob := s.expect("ada", "ada@example.com", "30m"), s.expect("bob", "bob@example.com", "30m")
		s.submit("refused_for_ada", ada, lostFailure)
		s.submit("job_of_ada", ada, lost)
		s.submit("refused_for_bob", bob, lostFailure)
		s.site.Run("reconcile", "--since", "1h")

		if p := s.await("ada"); p.Status != "done" || p.Key != "job_of_ada" {
			t.Errorf("Ada's order is %+v", p)
		}
		if p, events := s.read("bob").Progress, s.site.Events(); p.Status != "waiting" || len(events) != 1 {
			t.Errorf("Bob's order is %+v, and the events are %+v", p, events)
		}
	})
}

func TestPassKeepsTheLostFailureOfAnEarlierTry(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		first := s.expect("ada", "ada@example.com", "30m")
		s.submit("first_try", first, lostFailure)
		s.again("ada", first)
		s.site.Run("reconcile", "--since", "1h")

		if p, events := s.read("ada").Progress, s.site.Events(); p.Status != "waiting" || len(events) != 1 {
			t.Errorf("the order is %+v, and the events are %+v", p, events)
		}
	})
}

func TestListIsSearchedAtTheDeadlineOfAnOwnID(t *testing.T) {
	onBothStores(t, func(t *testing.T, s *shop) {
		s.site.Write("go", "")
		s.site.Run("pause", "--all") // No job becomes overdue meanwhile.
		expect := func(id string) order { return s.expect(id, id+"@example.com", "1ms") }
		s.submit("job_1", expect("ended"), lost)
		s.submit("job_2", expect("failed"), lostFailure)
		running := expect("running")
		s.submit("job_3", running, lostFailure)
		if _, err := s.fake.Submit(sumetest.Job{ID: "job_4", IdempotencyKey: running.IdempotencyKey}); err != nil {
			t.Fatal(err)
		}
		unsent := expect("unsent")
		s.site.Run("resume", "--all")

		if ended, failed := s.await("ended"), s.await("failed"); ended.Status != "done" || failed.Status != "failed" {
			t.Errorf("the orders are %+v and %+v", ended, failed)
		}
		alerts := fmt.Sprint(s.noted("alerts", 2))
		rig.Contains(t, alerts, "job running of sume", `its status is \"processing\"`, "job unsent of sume", "shows no ended job")
		lacks(t, alerts, "no such job", "job ended of", "job failed of")

		// Each try can be overdue once.
		second := s.again("unsent", unsent)
		rig.Contains(t, s.noted("alerts", 3)[2], `"try":2`, second.IdempotencyKey)
		if p := s.read("unsent").Progress; p.Status != "overdue" || p.Final {
			t.Errorf("the order is %+v", p)
		}
	})
}

func TestPredictionIsBoundByItsWebhookURL(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewReplicate(t)
	site := rig.OnePortSite(t, fmt.Sprintf(`
url: %s
sources:
  sume: {provider: replicate, secrets: [whsec_c2VjcmV0c2VjcmV0c2VjcmV0], reconcile: {api_key: %s, base_url: %s}}
`, rig.LinkBase, fake.Key, fake.URL))
	s := &shop{t: t, site: site}
	s.serve()
	site.Run("pause", "--all")
	now := time.Now()
	for id, status := range map[string]string{"ada": "succeeded", "bob": "aborted"} {
		o := s.expect(id, id+"@example.com", "1ms")
		fake.Put(fakeapi.Prediction{ID: "p" + id, Status: status, Webhook: o.WebhookURL, CreatedAt: now, CompletedAt: &now})
	}
	site.Run("resume", "--all")
	if ada, bob := s.await("ada"), s.await("bob"); ada.Key != "pada:succeeded" || ada.Status != "done" || bob.Status != "failed" {
		t.Errorf("the orders are %+v and %+v", ada, bob)
	}
}

func TestApplicationAddsTheSourcesOwnToken(t *testing.T) {
	t.Parallel()
	const token = "the-token-of-the-sender"
	site := rig.OnePortSite(t, fmt.Sprintf(`
url: %s
sources:
  sume: {provider: token, secrets: [%s], key: ["body:id", "body:state"], final: [completed, failed], failed: [failed]}
`, rig.LinkBase, token))
	s := &shop{t: t, site: site}
	s.serve()
	o := s.expect("order:17", "ada@example.com", "30m")
	lacks(t, o.WebhookURL, token)
	sender := rig.Caller{T: t, Base: s.local(o.WebhookURL)}
	sender.Want(http.StatusUnauthorized, "POST ", `{"id": "g1", "state": "completed"}`)
	sender.Want(http.StatusOK, "POST &token="+token, `{"id": "g1", "state": "dreaming"}`)
	if p := s.read("order:17").Progress; p.Status != "waiting" {
		t.Errorf("before its end the order is %+v", p)
	}
	sender.Want(http.StatusOK, "POST &token="+token, `{"id": "g1", "state": "failed"}`)
	if p := s.await("order:17"); p.Status != "failed" {
		t.Errorf("the order is %+v", p)
	}
}

package reconcile

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/testbed/fakeapi"
	"github.com/hookonce/hookonce/provider/github"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/stripe"
	"github.com/hookonce/hookonce/test/rig"
)

const reconciledSecret = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0LTEyMzQ1Ng=="

// A reconciledProvider is a provider with the fake of its API.
type reconciledProvider struct {
	*fakeapi.Server
	provider interface {
		hookonce.Provider
		Sign(d hookonce.Delivery, secret string, at time.Time) error
	}
	add                 func(id, eventType string, at time.Time) hookonce.Delivery
	eventType, settings string
	twoOfThem           string
	lost                string // What it says of the last 40 days.
}

var reconciledProviders = map[string]func(*testing.T) reconciledProvider{
	"stripe": func(t *testing.T) reconciledProvider {
		fake := fakeapi.NewStripe(t)
		return reconciledProvider{
			Server: fake.Server, provider: stripe.Provider{}, add: fake.Add, eventType: "invoice.paid",
			twoOfThem: "2 events", lost: "Stripe keeps each event for 30d",
		}
	},
	"github": func(t *testing.T) reconciledProvider {
		fake := fakeapi.NewGitHub(t)
		return reconciledProvider{
			Server: fake.Server, provider: github.Provider{}, add: fake.Add, eventType: "issues.opened",
			settings: "hook: " + fakeapi.RepoHook, twoOfThem: "2 deliveries", lost: "GitHub keeps each delivery for 3d",
		}
	},
	"replicate": func(t *testing.T) reconciledProvider {
		fake := fakeapi.NewReplicate(t)
		return reconciledProvider{
			Server: fake.Server, provider: replicate.Provider{}, add: fake.Add, eventType: "succeeded",
			twoOfThem: "2 predictions", lost: "Replicate keeps output for 1h",
		}
	},
}

// site returns a site that reconciles the provider, and notes the key of each run in "work"
// and the type of each alert in "alerts".
func (p reconciledProvider) site(t *testing.T, name string) *rig.Site {
	site := rig.NewSite(t)
	site.Hurry()
	site.Env["KEY"] = p.Key
	site.Write("hookonce.yaml", fmt.Sprintf(`
sources:
  s:
    provider: %s
    secrets: %s
    reconcile: {api_key: "${KEY}", base_url: %q, every: 100ms, grace: 0, %s}
flows:
  work: {source: s, events: [%s], steps: [exec: "echo $HOOKONCE_KEY$KEY >> work"]}
  alerts: {source: hookonce, events: [webhooks.missed, reconcile.failing], steps: [exec: "echo $HOOKONCE_TYPE >> alerts"]}
`, name, reconciledSecret, p.URL, p.settings, p.eventType))
	return site
}

func (p reconciledProvider) deliver(t *testing.T, url string, webhook hookonce.Delivery) {
	t.Helper()
	if err := p.provider.Sign(webhook, reconciledSecret, time.Now()); err != nil {
		t.Fatal(err)
	}
	req, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(webhook.Body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = webhook.Header
	resp, err := rig.Client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("the webhook got %s", resp.Status)
	}
}

func awaitFile(t *testing.T, site *rig.Site, name, text string) {
	t.Helper()
	rig.Eventually(t, name+" to hold "+text, func() bool { return strings.Contains(site.Read(name), text) })
}

func TestEachProvidersMissedWebhookIsWorkedOnce(t *testing.T) {
	t.Parallel()
	for name, open := range reconciledProviders {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(t)
			site := p.site(t, name)
			p.add("old1", p.eventType, time.Now().Add(-2*time.Hour))
			p.add("old2", p.eventType, time.Now().Add(-2*time.Hour))
			server := site.Serve()
			rig.Eventually(t, "a pass", func() bool { return p.Asked("") > 0 })

			webhook := p.add("missed", p.eventType, time.Now())
			key := p.provider.Identify(webhook).Key
			awaitFile(t, site, "work", key+"\n")
			p.deliver(t, server.URL+"/s", webhook)
			if status := site.Status(); status.Duplicates != 1 || status.Conflicts != 0 {
				t.Errorf("after the late webhook the status is %+v", status)
			}
			rig.Contains(t, site.Run("reconcile", key), "is known already")

			since := site.Try("reconcile", "--since", "40d", "--no-flows")
			rig.Contains(t, since.Stdout, "Accepted "+p.twoOfThem+", passing over 1 known.")
			rig.Contains(t, since.Stderr, p.lost, "cannot be recovered")
			if old := site.Show(strings.Replace(key, "missed", "old1", 1)); len(old.Runs) > 0 {
				t.Errorf("--no-flows started %+v", old.Runs)
			}

			p.Break(&fakeapi.Fault{Status: http.StatusForbidden, Message: "Not for " + p.Key})
			awaitFile(t, site, "alerts", "webhooks.missed")
			awaitFile(t, site, "alerts", "reconcile.failing")
			status := site.Run("status")
			rig.Contains(t, status, "answered 403")
			server.Stop()
			if work := site.Read("work"); work != key+"\n" || strings.Contains(server.Log()+status, p.Key) {
				t.Errorf("the work is %q, or the API key shows", work)
			}
		})
	}
}

func TestStatusSaysWhatCannotBeRecovered(t *testing.T) {
	t.Parallel()
	p := reconciledProviders["github"](t)
	site := p.site(t, "github")
	server := site.Serve()
	rig.Eventually(t, "a whole pass", func() bool { return p.Asked("") > 1 })
	server.Stop()

	p.SetSkew(4 * 24 * time.Hour) // By GitHub's clock, the server has been down for four days.
	site.Serve().AwaitLog(p.lost)
	rig.Eventually(t, "status to say so", func() bool { return strings.Contains(site.Run("status"), p.lost) })
}

func TestAnotherDeploymentsPredictionIsCountedAndNotWorked(t *testing.T) {
	t.Parallel()
	fake := fakeapi.NewReplicate(t)
	site := reconciledProvider{Server: fake.Server, eventType: "succeeded"}.site(t, "replicate")
	site.Env["HOOKONCE_URL"] = "https://hooks.invalid"
	site.Serve()
	rig.Eventually(t, "a whole pass", func() bool { return fake.Asked("") > 1 })
	for id, webhook := range map[string]string{"ours": "https://hooks.invalid/s?order=17", "theirs": "https://staging.invalid/s"} {
		fake.Put(fakeapi.Prediction{ID: id, Status: "succeeded", CreatedAt: time.Now(), Webhook: webhook})
	}
	awaitFile(t, site, "work", "ours")
	rig.Eventually(t, "status to count it", func() bool {
		return strings.Contains(site.Run("status"), "passing over 1 of another deployment")
	})
	result := site.Try("reconcile", "--since", "1h")
	rig.Contains(t, result.Stdout+result.Stderr, "Accepted 0", "1 of another deployment")
	if strings.Contains(site.Read("work"), "theirs") {
		t.Errorf("the work is %q", site.Read("work"))
	}
}

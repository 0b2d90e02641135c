package manual

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

const (
	recipes    = "docs/recipes.md"
	serviceKey = "the-key-of-the-service"
	failedJob  = `{"event": "job.failed", "job_id": "job_1"}`
)

// serveRecipe runs a recipe's configuration, with one fake in place of every outside service.
func serveRecipe(t *testing.T, heading string) (*rig.Site, *rig.Server, *service) {
	outside := startService(t)
	site := rig.NewSite(t)
	site.Env["RESEND_API_KEY"] = serviceKey
	site.Env["STRIPE_KEY"] = serviceKey
	site.Env["SLACK_URL"] = outside.URL + "/slack"
	site.Write("hookonce.yaml", onLoopback(t, block(t, recipes, heading, "yaml"),
		"https://api.resend.com", outside.URL, "https://api.stripe.com", outside.URL))
	return site, site.Serve(), outside
}

func TestRecipeEmailsALateCustomerThroughResend(t *testing.T) {
	t.Parallel()
	site, _, resend := serveRecipe(t, "Send email with Resend")
	site.Run("expect", "job_1", "--context", `{"email": "\"A B\" <a@example.com>"}`, "--within", "1s")
	sent := resend.await(t, "/emails")
	sent.wantCredentials(t, serviceKey)
	if email := sent.message(t); email.To != `"A B" <a@example.com>` || email.From == "" || email.Subject == "" {
		t.Errorf("the email is %+v", email)
	}
}

func TestRecipePostsAFailureToSlack(t *testing.T) {
	t.Parallel()
	_, server, slack := serveRecipe(t, "Post to Slack")
	server.Deliver("/", failedJob)
	rig.Contains(t, slack.await(t, "/slack").message(t).Text, "job_1")
}

func TestRecipeRefundsAFailedOrder(t *testing.T) {
	t.Parallel()
	site, server, stripe := serveRecipe(t, "Refund a failed order")
	site.Run("expect", "job_1", "--context", `{"payment": "pi_1&amount=1"}`)
	server.Deliver("/", failedJob)
	refund := stripe.await(t, "/v1/refunds")
	refund.wantCredentials(t, serviceKey)
	rig.Contains(t, refund.header.Get("Content-Type"), "application/x-www-form-urlencoded")
	if refund.body != "payment_intent=pi_1%26amount%3D1" {
		t.Errorf("Stripe got %s", refund.body)
	}
}

func TestRecipeErasesOneCustomer(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	server := site.Serve("--save", "media")
	site.Write("cat.png", rig.Picture)
	for _, customer := range []string{"17", "18"} {
		job := "job_" + customer
		site.Run("expect", job, "--label", "customer="+customer)
		site.Run("send", "--url", server.URL, "--job", job, "--file", "cat.png", "--inline")
		site.Run("wait", job)
	}
	for _, command := range rig.Lines(block(t, recipes, "Erase a customer", "sh")) {
		site.Run(strings.Fields(command)[1:]...)
	}
	rig.Eventually(t, "only the other customer's file", func() bool {
		files := site.FilesIn("media")
		return len(files) == 1 && strings.Contains(files[0], "job_18")
	})
}

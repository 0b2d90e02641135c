// Package sdk sends the built binary deliveries that the providers' own SDKs have signed.
package sdk

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const secret = "whsec_c2lnbmVkLWJ5LWEtcmVhbC1zZGstMTIzNA=="

func TestDeliveriesSignedByTheMakersSDKsAreAccepted(t *testing.T) {
	testbed.SkipIfShort(t, "it builds the binary and runs Node.js")
	if _, err := os.Stat("node_modules/twilio"); err != nil {
		testbed.Missing(t, "the SDKs; run npm ci in test/sdk")
	}
	site := rig.NewSite(t)
	site.Env["SECRET"], site.Env["MUX_SECRET"] = secret, secret
	site.Write("hookonce.yaml", `
url: https://hooks.invalid/in
sources:
  elevenlabs: {provider: elevenlabs, secrets: "${SECRET}"}
  paddle:    {provider: paddle, secrets: "${SECRET}"}
  twilio:    {provider: twilio, secrets: "${SECRET}"}
  stripe:    {provider: stripe, secrets: "${SECRET}"}
  standard:  {provider: standard, secrets: "${SECRET}"}
  replicate: {provider: replicate, secrets: "${SECRET}"}
  github:    {provider: github, secrets: "${SECRET}"}
  described:
    provider: hmac
    secrets: "${SECRET}"
    header: Stripe-Signature
    prefix: v1=
    timestamp: prefix:t=
    signed: "{timestamp}.{body}"
    key: [body:type, body:id]
    type: {body: action}
`+muxRecipe(t))
	server := site.Serve()
	for _, tt := range []struct{ secret, status string }{{strings.Replace(secret, "c2", "d2", 1), " 401\n"}, {secret, " 200\n"}} {
		out, err := exec.CommandContext(t.Context(), "node", "send.js", server.URL, tt.secret).CombinedOutput()
		if err != nil || strings.Count(string(out), tt.status) != 14 {
			t.Fatalf("got %v, and want 14 times%s%s", err, tt.status, out)
		}
	}

	var got []string
	for _, e := range slices.Backward(site.Events()) {
		got = append(got, e.Source+" "+e.Key+" "+e.Type)
	}
	want := []string{
		"stripe evt_1 invoice.paid", "described invoice.paid:evt_1 opened", "standard msg_1 invoice.paid", "standard msg_2 invoice.paid",
		"replicate evt_1:succeeded succeeded", "github json issues.opened", "github form issues.opened",
		"elevenlabs conv_1:post_call_transcription post_call_transcription", "paddle evt_1 price.created", "mux evt_1 invoice.paid",
		"twilio SM1:received message.received", "twilio SM2:received message.received", "twilio SM3:received message.received",
		"twilio SM4:delivered message.delivered",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the events are %q", got)
	}
}

// muxRecipe returns the source that the manual gives for Mux.
func muxRecipe(t *testing.T) string {
	manual, err := os.ReadFile(rig.RepoPath("docs/providers.md"))
	recipe := regexp.MustCompile(`(?m)^  mux:\n(    .*\n)+`).Find(manual)
	if recipe == nil {
		t.Fatalf("the manual has no source for Mux: %v", err)
	}
	return string(recipe)
}

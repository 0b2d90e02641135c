package rig

import (
	"testing"

	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

// Picture is the content of a file that is recognized as a PNG.
const Picture = "\x89PNG\r\n\x1a\n and then the pixels"

// LinkBase is a public URL for a site. Nothing connects to it: a test replaces it with the server's own.
const LinkBase = "https://hooks.example.com"

// FakeSume starts a fake Sume that signs with [Secret].
func FakeSume(t testing.TB) *sumetest.Server {
	t.Helper()
	fake, err := sumetest.NewServer(sumetest.Config{Secret: Secret})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = fake.Close() })
	return fake
}

// CompleteJob submits a job to the fake and ends it.
func CompleteJob(t testing.TB, fake *sumetest.Server, id, webhookURL string, ending sumetest.Ending) {
	t.Helper()
	if _, err := fake.Submit(sumetest.Job{ID: id, WebhookURL: webhookURL}); err != nil {
		t.Fatal(err)
	}
	if err := fake.End(id, ending); err != nil {
		t.Fatal(err)
	}
}

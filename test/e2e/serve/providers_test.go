package serve

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestSendSignsASampleForEveryProvider(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	const secret = ", secrets: [whsec_czNjcmV0]"
	settings := map[string]string{
		"sume": secret, "standard": secret, "replicate": secret, "stripe": secret, "github": secret, "shopify": secret,
		"slack": secret, "elevenlabs": secret, "paddle": secret, "twilio": secret,
		"hmac":  secret + ", header: X-Signature, key: [header:X-Shop, body:order.id], type: body:kind",
		"token": secret + ", each: data.events, key: body:id, type: body:kind",
		"fal":   ", user_id: user_1, jwks_url: file:key.json",
	}
	file := "url: https://hooks.invalid\nsources:\n"
	for name, more := range settings {
		file += fmt.Sprintf("  %s: {provider: %[1]s%s}\n", name, more)
	}
	site.Write("hookonce.yaml", file)
	server := site.Serve()
	said := map[string]string{}
	for name := range settings {
		said[name] = site.Run("send", "--url", server.URL+"/"+name, "--source", name, "--job", "id_1", "--event", "message.sent",
			"--label", "order=a b", "--repeat", "2")
	}
	events := site.Events()
	if len(events) != len(settings) {
		t.Fatalf("got %+v", events)
	}
	for _, e := range events {
		if e.Type != "message.sent" || e.Deliveries != 2 || len(e.Labels) != 1 || e.Labels["order"] != "a b" {
			t.Errorf("got %+v", e)
		}
		rig.Contains(t, e.Key, "id_1")
		rig.Contains(t, said[e.Source], e.Key)
	}
}

func TestReplicateOutputIsSaved(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("cat.png", rig.Picture)
	site.Write("hookonce.yaml", "sources:\n  replicate: {provider: replicate, path: /, secrets: [whsec_czNjcmV0]}\n")
	server := site.Serve("--save", "files", "--allow-private", "--events", "succeeded")
	site.Run("send", "--url", server.URL, "--job", "p1", "--event", "processing")
	site.Run("send", "--url", server.URL, "--job", "p1", "--file", "cat.png")
	site.AwaitRuns(1, rig.Done)
	if saved, _ := filepath.Glob(site.Path("files/p1*/output-0.png")); len(saved) != 1 {
		t.Errorf("saved %q: %+v", saved, site.Show("p1:succeeded"))
	}
}

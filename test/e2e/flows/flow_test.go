package flows

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestNewcomerSeesAFileSaved(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("cat.png", rig.Picture)
	server := site.Serve("--save", "./artifacts", "--allow-private")
	site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "cat.png")
	site.AwaitRuns(1, rig.Done)

	saved, _ := filepath.Glob(site.Path("artifacts/job_1/*"))
	if len(saved) != 1 || filepath.Ext(saved[0]) != ".png" {
		t.Fatalf("saved %q", saved)
	}
	if content, err := os.ReadFile(saved[0]); string(content) != rig.Picture {
		t.Errorf("the file holds %q, %v", content, err)
	}
}

func TestNewcomerIsToldWhyNothingIsSaved(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Write("cat.png", rig.Picture)
	server := site.Serve("--save", "./artifacts")
	site.Run("send", "--url", server.URL)
	server.AwaitLog("send --file")

	send := site.Command("send", "--url", server.URL, "--file", "cat.png")
	if err := send.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = send.Wait() }) // It ends with the test's context.
	server.AwaitLog("--allow-private")
}

// The configuration in examples/, against a real bucket, backend and mail server.
func TestExampleFlowSavesCallsAndMails(t *testing.T) {
	t.Parallel()
	const forwardSecret = "whsec_c2VjcmV0LW9mLXRoZS1iYWNrZW5kLTEyMzQ="
	s3 := testbed.S3(t)
	mail := testbed.SMTP(t, testbed.SMTPConfig{User: "studio", Password: "mail-password"})
	verifier, err := standardwebhooks.NewWebhook(forwardSecret)
	if err != nil {
		t.Fatal(err)
	}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var envelope struct{ Labels map[string]string }
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &envelope) != nil {
			w.WriteHeader(http.StatusGone)
			return
		}
		fmt.Fprintf(w, `{"email": "order-%s@example.com"}`, envelope.Labels["order"])
	}))
	defer backend.Close()

	site := rig.NewSite(t)
	example, err := os.ReadFile(rig.RepoPath("examples/hookonce.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	site.Write("hookonce.yaml", strings.NewReplacer("s3://media", "s3://"+s3.Bucket, "http://127.0.0.1:8333", s3.Endpoint,
		"http://127.0.0.1:3000", backend.URL, "allow_private: false", "allow_private: true").Replace(string(example)))
	site.Write("thumbnail.sh", "#!/bin/sh\nenv > env.txt; cat > envelope.json\n")
	site.Write("cat.png", rig.Picture)
	site.Env["FORWARD_SECRET"], site.Env["SMTP_URL"] = forwardSecret, mail.URL
	site.Env["AWS_ACCESS_KEY_ID"], site.Env["AWS_SECRET_ACCESS_KEY"] = s3.AccessKey, s3.SecretKey
	rig.Contains(t, site.Run("check"), "run files, then backend, then thumbnail, then tell", "no mistakes")

	server := site.Serve()
	site.Run("send", "--url", server.URL, "--job", "job_1", "--file", "cat.png", "--label", "order=17", "--repeat", "3")
	site.AwaitRuns(1, rig.Done)

	var envelope struct {
		Steps map[string]struct {
			Files []struct {
				ID     string `json:"id"`
				SHA256 string `json:"sha256"`
			} `json:"files"`
		} `json:"steps"`
	}
	if err := json.Unmarshal([]byte(site.Read("envelope.json")), &envelope); err != nil || len(envelope.Steps["files"].Files) != 1 {
		t.Fatalf("the command got %s, %v", site.Read("envelope.json"), err)
	}
	file := envelope.Steps["files"].Files[0]
	object, err := s3.Client.GetObject(t.Context(), s3.Bucket, "sume/job_1/"+file.ID+".png", minio.GetObjectOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if content, err := io.ReadAll(object); string(content) != rig.Picture || file.SHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) {
		t.Errorf("the bucket holds %q, %v, and the output is %+v", content, err, file)
	}
	if sent := mail.Messages(); len(sent) != 1 || sent[0].To[0] != "order-17@example.com" {
		t.Fatalf("the emails are %+v", sent)
	}
	link := strings.TrimSpace(mail.Messages()[0].Text)
	if got := (rig.Caller{T: t}).Want(http.StatusOK, "GET "+link, ""); got.Body != rig.Picture {
		t.Errorf("the link in the email gives %q", got.Body)
	}
	for _, secret := range []string{rig.Secret, forwardSecret, "mail-password", s3.SecretKey} {
		if strings.Contains(site.Read("env.txt")+server.Log(), secret) {
			t.Errorf("%q got into the command's environment or the log", secret)
		}
	}
}

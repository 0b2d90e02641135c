package flows

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookonce/hookonce/internal/testbed"
	"github.com/hookonce/hookonce/test/rig"
)

func TestEmailThatOutlastsItsTimeoutIsSentOnce(t *testing.T) {
	t.Parallel()
	var copies atomic.Int32
	answer := make(chan struct{})
	mail := testbed.SMTP(t, testbed.SMTPConfig{Refuse: func(command, _ string) error {
		if command == "DATA" {
			copies.Add(1)
			select {
			case <-answer:
			case <-t.Context().Done():
			}
		}
		return nil
	}})
	site := rig.NewSite(t)
	site.Env["SMTP_URL"] = mail.URL
	site.Write("hookonce.yaml", `flows:
  tell:
    events: [job.completed]
    steps:
      - email: {smtp: "${SMTP_URL}", hello: hooks.example.com, from: a@example.com, to: b@example.com, subject: s, text: t}
        timeout: 300ms
        retry: {first: 10ms, max: 10ms}
`)
	server := site.Serve()
	server.Deliver("/", rig.Completed("job_1"))
	rig.Eventually(t, "two attempts to time out", func() bool {
		return strings.Count(site.Run("events", "show", "job_1", "--json"), "has not yet answered") > 2
	})
	close(answer)
	site.AwaitRuns(1, rig.Done)
	if sent := mail.Messages(); copies.Load() != 1 || sent[0].Hello != "hooks.example.com" {
		t.Errorf("the server got %d copies: %+v", copies.Load(), sent)
	}
}

func TestForwardPutsToABackendWithAPrivateCA(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the system's keychain says what is trusted")
	}
	requests := make(chan string, 10)
	backend := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("X-Order"))
	}))
	defer backend.Close()
	site := rig.NewSite(t)
	site.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: backend.Certificate().Raw})))
	site.Env["SSL_CERT_FILE"] = site.Path("ca.pem")
	site.Env["BACKEND"] = backend.URL
	site.Write("hookonce.yaml", `flows:
  f:
    events: [job.completed]
    steps:
      - forward: {url: "${BACKEND}/jobs/{{ .Key }}", method: PUT, headers: {X-Order: "{{ .Labels.order }}"}}
`)
	site.Serve().Deliver("/?order=17", rig.Completed("job/1"))
	site.AwaitRuns(1, rig.Done)
	if got := <-requests; got != "PUT /jobs/job%2F1 17" {
		t.Errorf("got %q", got)
	}
}

func TestUnitReloadsWithNothingButAShell(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile(rig.RepoPath("packaging/hookonce.service"))
	if err != nil {
		t.Fatal(err)
	}
	script := regexp.MustCompile(`(?m)^ExecReload=/bin/sh -c '(.*)'$`).FindSubmatch(unit)
	if script == nil {
		t.Fatal("ExecReload runs a program that the package does not depend on")
	}
	site := rig.NewSite(t)
	site.Write("secrets", "old")
	site.Env[rig.SecretVariable+"_FILE"] = site.Path("secrets")
	delete(site.Env, rig.SecretVariable)
	server := site.Serve()
	site.Write("secrets", rig.Secret)

	// Systemd reads $$ as $, and sets MAINPID.
	reload := exec.CommandContext(t.Context(), "/bin/sh", "-c", strings.ReplaceAll(string(script[1]), "$$", "$"))
	reload.Env = []string{"PATH=/nowhere", fmt.Sprint("MAINPID=", server.Cmd.Process.Pid)}
	if output, err := reload.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	rig.Eventually(t, "the new secret to be taken", func() bool {
		status, _ := rig.Post(rig.Client, server.URL, rig.Secret, rig.Completed("job_1"))
		return status == http.StatusNoContent
	})
}

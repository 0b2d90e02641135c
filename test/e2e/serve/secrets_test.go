package serve

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestNoStartWithoutASecret(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	for _, value := range []string{"", " ", "a,,b", "a,"} {
		site.Env[rig.SecretVariable] = value
		site.Fails(1, []string{"serve"}, rig.SecretVariable, "empty")
	}
	delete(site.Env, rig.SecretVariable)
	site.Fails(1, []string{"serve"}, rig.SecretVariable)

	site.Env[rig.SecretVariable+"_FILE"] = "secrets"
	site.Fails(1, []string{"serve"}, rig.SecretVariable+"_FILE", "no such file")
	site.Write("secrets", "\r\n")
	site.Fails(1, []string{"serve"}, rig.SecretVariable+"_FILE", "holds no secret")
	if site.Read("hookonce.db") != "" {
		t.Error("a start that failed made a store")
	}
}

func TestSeveralSecretsAreLiveAtOnce(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env[rig.SecretVariable] = `old-one, new-one,"quoted-one"`
	server := site.Serve()
	rig.WantStatus(t, server.URL, "old-one", http.StatusNoContent)
	rig.WantStatus(t, server.URL, "new-one", http.StatusNoContent)
	rig.WantStatus(t, server.URL, "quoted-one", http.StatusUnauthorized)
	rig.Contains(t, server.Log(), "wrapped in quotes", rig.SecretVariable)
	if strings.Contains(server.Log(), "-one") {
		t.Errorf("a secret is in the log:\n%s", server.Log())
	}
}

func TestHangupRereadsSecretFiles(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	delete(site.Env, rig.SecretVariable)
	site.Env[rig.SecretVariable+"_FILE"] = "secrets"
	site.Write("secrets", "old\n")
	server := site.Serve()
	rig.WantStatus(t, server.URL, "old", http.StatusNoContent)

	site.Write("secrets", "\uFEFF# rotated\r\nnew\r\nnewer\r\n")
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("reloaded the secrets")
	rig.WantStatus(t, server.URL, "old", http.StatusUnauthorized)
	rig.WantStatus(t, server.URL, "# rotated", http.StatusUnauthorized)
	rig.WantStatus(t, server.URL, "new", http.StatusNoContent)

	site.Write("secrets", "")
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("the old ones stay")
	rig.WantStatus(t, server.URL, "newer", http.StatusNoContent)
}

func TestTLSFromCertificateFiles(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // For its certificate, and a client that trusts it.
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	site := rig.NewSite(t)
	site.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	site.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	site.Fails(1, []string{"serve", "--tls-cert", "cert.pem"}, "key")
	server := site.Serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
	site.Write("cert.pem", "half written")
	server.Signal(syscall.SIGHUP)
	server.AwaitLog("the old one stays")
	if status, err := rig.Post(lender.Client(), server.URL, rig.Secret, rig.Completed("job_1")); status != http.StatusNoContent {
		t.Errorf("POST %s: got %d, %v", server.URL, status, err)
	}
}

func TestSecretOfOneCommandIsKeptFromAnother(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t)
	site.Env["CRM_KEY"] = "for-the-second"
	site.Write("hookonce.yaml", `flows:
  f:
    events: [job.completed]
    steps:
      - {name: first, exec: env > first.txt}
      - {name: second, exec: {command: env > second.txt, env: {KEY: "${CRM_KEY}", PATH: "${PATH}:/opt/crm"}}}
`)
	site.Serve().Deliver("/", rig.Completed("job_1"))
	site.AwaitRuns(1, rig.Done)
	rig.Contains(t, site.Read("second.txt"), "KEY=for-the-second")
	if first := site.Read("first.txt"); strings.Contains(first, "for-the-second") || !strings.Contains(first, "PATH=") {
		t.Errorf("the first command's environment is\n%s", first)
	}
}

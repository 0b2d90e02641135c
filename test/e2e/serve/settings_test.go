package serve

import (
	"os"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

func TestCheckRefusesWhatServeRefuses(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{
		"HOOKONCE_FORWARD":    "notaurl",
		"HOOKONCE_LISTEN":     "nowhere",
		"HOOKONCE_ADMIN":      "nowhere",
		"HOOKONCE_GRACE":      "soon",
		"HOOKONCE_EVENTS":     "job.failed",
		"HOOKONCE_LOG_FORMAT": "xml",
		"HOOKONCE_DB":         "Host=db;Password=hunter2",
		rig.SecretVariable:    "${SECRET}",
	} {
		site := rig.NewSite(t)
		site.Env[name] = value
		check := site.Try("check")
		serve := site.Try("serve")
		if check.Status == 0 || check.Status != serve.Status || strings.ReplaceAll(check.Stderr, "check", "serve") != serve.Stderr {
			t.Errorf("with %s=%s, check gave %+v and serve %+v", name, value, check, serve)
		}
		if files, _ := os.ReadDir(site.Dir); len(files) > 0 || strings.Contains(serve.Stderr, "hunter2") {
			t.Errorf("with %s=%s, serve left %v and said %s", name, value, files, serve.Stderr)
		}
	}
	rig.Contains(t, rig.NewSite(t).Run("check", "--exec", "true"), "flow default")
}

func TestRuntimeMetricsHaveTheUsualNamesToo(t *testing.T) {
	t.Parallel()
	server := rig.NewSite(t).Serve("--admin", "127.0.0.1:0")
	_, metrics := rig.Get(t, server.ConsoleURL()+"/metrics")
	rig.Contains(t, metrics, "\ngo_goroutines ", "\nprocess_open_fds ")
	if strings.Contains(metrics, "hookonce_go_") {
		t.Error("the Go metrics are doubled")
	}
}

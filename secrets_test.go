package hookonce_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/exec"
	"github.com/hookonce/hookonce/store/sqlite"
)

func TestErrorsOfAProgramsStepsHoldNoSecret(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	command, err := exec.New(exec.Config{
		Command: []string{"/bin/sh", "-c", `echo "said $CRM_TOKEN" >&2; exit 1`},
		Env:     []string{"CRM_TOKEN=opensesame"},
	})
	must(err)
	steps := map[string]hookonce.Step{
		"wrapped": {Action: hookonce.ActionFunc(command.Do)},
		"failing": {Action: hookonce.ActionFunc(func(context.Context, *hookonce.Attempt) (any, error) {
			return nil, errors.New("said " + signingSecret)
		})},
		"panicking": {Action: hookonce.ActionFunc(func(context.Context, *hookonce.Attempt) (any, error) {
			panic("said " + signingSecret)
		})},
		"condition": {Action: command, If: func(*hookonce.Attempt) (bool, error) {
			return false, errors.New("said " + signingSecret)
		}},
	}
	var log logText
	ended := make(chan hookonce.AttemptReport, 100)
	c := hookonce.Config{
		Sources:   []hookonce.Source{sumeSource("sume"), {Name: "app", Provider: hookonce.App{}}},
		Logger:    slog.New(slog.NewTextHandler(&log, nil)),
		OnAttempt: func(r hookonce.AttemptReport) { ended <- r },
	}
	for name, step := range steps {
		step.Name = "step"
		c.Flows = append(c.Flows, hookonce.Flow{Name: name, Source: "app", Events: []string{"*"}, Steps: []hookonce.Step{step}})
	}
	s, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	must(err)
	defer s.Close()
	inbox, err := hookonce.New(s, c)
	must(err)
	_, err = inbox.Publish(t.Context(), hookonce.Event{Source: "app", Key: "job_1", Type: "job.completed"})
	must(err)

	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- inbox.Run(ctx) }()
	for len(steps) > 0 {
		delete(steps, nextFrom(t, ended).Flow)
	}
	stop()
	must(<-stopped)
	text := log.String()
	if strings.Count(text, "said [hidden]") < 4 || strings.Contains(text, signingSecret) || strings.Contains(text, "opensesame") {
		t.Errorf("the log is:\n%s", text)
	}
}

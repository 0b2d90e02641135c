package config

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/secret"
)

func flowOfOneStep(step string) string {
	return "flows:\n  f:\n    events: [job.completed]\n    steps:\n      - " + step + "\n"
}

func TestTextThatAnActionWouldNotExpandIsWarnedOf(t *testing.T) {
	t.Setenv("BRACES", "{{ .Key }}")
	script := filepath.Join(t.TempDir(), "work.sh")
	if err := os.WriteFile(script, []byte("#!/bin/sh\r\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for step, want := range map[string]string{
		`exec: "echo {{ .Key }}"`:                                          "command is not a template",
		`exec: [echo, "{{ .Key }}"]`:                                       "command is not a template",
		`exec: [echo, "$HOOKONCE_KEY"]`:                                    "$HOOKONCE_KEY is passed as text",
		`exec: [echo, "${HOME}/x"]`:                                        "${HOME} is passed as text",
		`exec: {command: env, env: {JOB: "{{ .Key }}"}}`:                   "JOB is not a template",
		`exec: {command: env, env: {JOB: $OTHER}}`:                         "write ${NAME}",
		`exec: ` + script:                                                  "Windows line ends",
		`exec: [` + script + `]`:                                           "Windows line ends",
		`forward: {url: "http://127.0.0.1/", headers: {A: "${BRACES}"}}`:   "sent as text",
		`forward: {url: "http://127.0.0.1/", headers: {A: Bearer $TOKEN}}`: "write ${NAME}",
		`forward: http://127.0.0.1/hook/$TOKEN`:                            "write ${NAME}",
		`forward: "http://127.0.0.1/{{ .Labels.order }}"`:                  "makes a part of the address of a label",

		`exec: 'echo "$HOOKONCE_KEY" ${HOME}'`:                                     "",
		`exec: [sh, -c, 'echo "$HOOKONCE_KEY"']`:                                   "",
		`exec: [awk, '{ print $1, $NF }']`:                                         "",
		`forward: {url: "http://127.0.0.1/", headers: {A: "{{ .Labels.order }}"}}`: "",
	} {
		got := mustLoad(t, flowOfOneStep(step), Flags{}).Warnings
		if want == "" && len(got) > 0 || !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("%s: got %q, want %q", step, got, want)
		}
	}
}

func TestMistakeInAnActionsSettingIsRefusedAtItsLine(t *testing.T) {
	const mail = `email: {smtp: "smtp://127.0.0.1", from: a@example.com, to: b@example.com, subject: s, text: t, `
	for step, want := range map[string]string{
		`forward: "http://127.0.0.1/{{ .Steps.later.id }}"`:                     `names step "later"`,
		`forward: {url: "http://127.0.0.1/", headers: {A: "{{ .Steps.b.c }}"}}`: `names step "b"`,
		`forward: {url: "http://127.0.0.1/", method: FETCH}`:                    "must be one of",
		mail + `hello: "{{ .Source }}"}`:                                        "cannot be a template",
	} {
		_, err := load(t, flowOfOneStep(step), Flags{})
		if err == nil || !strings.Contains(err.Error(), ":5: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}

func TestVariablesOfAForwardAreSentAsTheyAreAndNeverShown(t *testing.T) {
	var got string
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		got = r.URL.Path + " " + r.Header.Get("X-Key")
	}))
	defer backend.Close()
	t.Setenv("TOPIC_URL", backend.URL+"/private")
	t.Setenv("KEY", "a{{{bc")
	t.Setenv("TOKEN", "letmein")
	step := `forward: {url: "${TOPIC_URL}/{{ .Key }}", headers: {X-Key: "${KEY}"}, body: "token=${TOKEN}"}`
	c := mustLoad(t, flowOfOneStep(step), Flags{})
	action := c.Flows[0].Steps[0].Action

	a := &hookonce.Attempt{Event: hookonce.Event{Key: "job_1"}}
	if _, err := action.Do(t.Context(), a); err != nil || got != "/private/job_1 a{{{bc" {
		t.Errorf("got %q, %v", got, err)
	}
	preview, err := action.(render.Previewer).Preview(a)
	var secrets secret.Set
	c.AddSecretsTo(&secrets)
	if err != nil || secrets.Hide(preview.Summary) != "POST ${TOPIC_URL}/job_1" || secrets.Hide(preview.Body) != "token=${TOKEN}" ||
		!strings.Contains(secrets.Hide(fmt.Sprint(preview.Details)), "{X-Key ${KEY}}") {
		t.Errorf("got %+v, %v", preview, err)
	}
}

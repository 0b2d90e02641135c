package secret_test

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/internal/secret"
)

func TestSecretIsHiddenInEachSpellingAndOtherTextStays(t *testing.T) {
	var s secret.Set
	s.Add(`p@ss/"word"`, "8080", "correct horse")
	s.AddVariable("TOKEN", "letmein")
	s.AddVariable("HOOK", "https://bot:opensesame@chat.example/services/T0K3NT0K3N")
	s.AddVariable("DB", "postgres://postgres:postgres@db/app")
	s.AddVariable("HOST", "127.0.0.1:3000")
	for text, want := range map[string]string{
		`a p@ss/"word" b`:                    "a [hidden] b",
		"?p=p%40ss%2F%22word%22":             "?p=[hidden]",
		`{"p": "p@ss\/\"word\""}`:            `{"p": "[hidden]"}`,
		"<p>p@ss/&#34;word&#34;":             "<p>[hidden]",
		"letmeinletmein correct horse":       "${TOKEN}${TOKEN} [hidden]",
		"chat.example: /services/T0K3NT0K3N": "chat.example: /services/${HOOK}",
		"Basic Ym90Om9wZW5zZXNhbWU=":         "Basic ${HOOK}",
		"postgres at 127.0.0.1:8080 correct": "postgres at 127.0.0.1:8080 correct",
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestTokenThatWasCutInTwoIsHidden(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		token := fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64())
		cut := 12 + random.IntN(9)
		text := secret.Of(token).Hide("<" + token[:cut] + " … " + token[cut:] + ">")
		if left := strings.ReplaceAll(text, secret.Hidden, ""); len(left) > len("< … >")+4 {
			t.Fatalf("%s, cut at %d, became %s", token, cut, text)
		}
	}
}

func TestErrorKeepsItsCause(t *testing.T) {
	err := secret.Of("hunter2").HideInError(fmt.Errorf("hunter2: %w", io.EOF))
	if err.Error() != "[hidden]: EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestLogHidesSecretsWhereverTheyStand(t *testing.T) {
	var out strings.Builder
	log, secrets := secret.Guard(slog.New(slog.NewJSONHandler(&out, nil)))
	if _, shared := secret.Guard(log.With("node", 1)); shared != secrets {
		t.Error("a logger that is guarded twice has two sets")
	}
	secrets.Add("hunter2")
	log.With("a", "hunter2").WithGroup("g").Info("hunter2", "error", errors.New("hunter2"),
		slog.Group("inner", "list", []string{"hunter2"}), "count", 3)
	if got := out.String(); strings.Count(got, secret.Hidden) != 4 || !strings.Contains(got, `"count":3`) {
		t.Errorf("the log is %s", got)
	}
}

package testbed

import (
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for anything. It is generous, because the machine may be busy.
const Patience = 90 * time.Second

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	pause := 5 * time.Millisecond
	for !holds() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
		pause = min(2*pause, 300*time.Millisecond)
	}
}

// Contains fails the test unless text holds each of words.
func Contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

package render

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookonce/hookonce"
)

func withItems(count int) *hookonce.Attempt {
	return withBody(`{"items":[` + strings.Repeat(`{"a":0},`, count-1) + `{"a":0}],"last":"z"}`)
}

func TestRunawayTemplateEndsAtALimit(t *testing.T) {
	a := withItems(40_000)
	for text, want := range map[string]string{
		`{{ range .Body.items }}{{ json $.Body }}{{ end }}`:                     "output is over the limit of 8.6 MiB",
		`{{ $s := "x" }}{{ range .Body.items }}{{ $s = print $s $s }}{{ end }}`: "output is over the limit",
		`{{ range .Body.items }}` + strings.Repeat("x", 1000) + `{{ end }}`:     "output is over the limit",
		`{{ define "x" }}{{ template "x" . }}{{ end }}{{ template "x" .Body }}`: "limit of 1000 deep",
	} {
		for _, parse := range []parser{Parse[Data], ParseHTML[Data]} {
			if _, err := fill(t, parse, text, a); !hookonce.IsPermanent(err) || !strings.Contains(err.Error(), want) {
				t.Errorf("%.80s gave %v; want %q", text, err, want)
			}
		}
	}
}

func TestNestedLoopsInAConditionEndAtTheLimitOfRounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock stands still, so the time limit cannot come first.
		_, err := holds(t, `{{ range .Body.items }}{{ range $.Body.items }}{{ end }}{{ end }}true`, withItems(40_000))
		if !hookonce.IsPermanent(err) || !errors.Is(err, errRounds) {
			t.Errorf("got %v", err)
		}
	})
}

// slowData has a method that takes a second.
type slowData struct{ Data }

func (slowData) Slow() string {
	time.Sleep(time.Second)
	return ""
}

func TestTemplateStopsWithItsAttemptOrAtTheTimeLimit(t *testing.T) {
	tmpl, err := Parse[slowData]("text", `{{ range 100 }}{{ $.Slow }}{{ end }}`)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		attempt, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		start := time.Now()
		_, err := tmpl.Render(attempt, slowData{})
		if !errors.Is(err, context.DeadlineExceeded) || hookonce.IsPermanent(err) || time.Since(start) > 4*time.Second {
			t.Errorf("after %v with an attempt of 3 s: %v", time.Since(start), err)
		}
		if _, err := tmpl.Render(t.Context(), slowData{}); !errors.Is(err, errTime) || !hookonce.IsPermanent(err) {
			t.Errorf("with no timeout: %v", err)
		}
	})
}

func TestTemplateDecodesOnlyWhatItReads(t *testing.T) {
	a := withItems(20_000)
	for _, text := range []string{`{{ .Key }}`, `{{ .Body.last }}`, `{{ (index .Body.items 7).a }}`} {
		allocations := testing.AllocsPerRun(1, func() {
			if _, err := fill(t, Parse[Data], text, a); err != nil {
				t.Error(err)
			}
		})
		if allocations > 2000 {
			t.Errorf("%s made %v allocations for a list of 20,000 objects", text, allocations)
		}
	}
}

func TestTemplateIsSafeForConcurrentUse(t *testing.T) {
	tmpl, err := ParseHTML[Data]("html", `{{ range 200 }}{{ or "" $.Key }}{{ end }}`)
	if err != nil {
		t.Fatal(err)
	}
	var all sync.WaitGroup
	for key := range strings.SplitSeq("abcdefgh", "") {
		all.Go(func() {
			if got, err := tmpl.Render(t.Context(), Data{Key: key}); got != strings.Repeat(key, 200) || err != nil {
				t.Errorf("%s gave %q, %v", key, got, err)
			}
		})
	}
	all.Wait()
}

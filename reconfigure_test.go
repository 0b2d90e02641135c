package hookonce_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
)

// flowOf returns a flow of one step that takes all events of a source.
func flowOf(name, source string, action hookonce.ActionFunc) hookonce.Flow {
	return hookonce.Flow{Name: name, Source: source, Events: []string{"*"}, Steps: []hookonce.Step{{Name: "report", Action: action}}}
}

func TestSetFlowsLetsRunningStepsFinishAndStartsOnlyTheNew(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	seen := make(chan string, 10)
	release := make(chan struct{})
	r.must(r.inbox.SetFlows([]hookonce.Flow{flowOf("old", "sume", func(ctx context.Context, a *hookonce.Attempt) (any, error) {
		seen <- "old began " + a.Event.Key
		<-release
		if ctx.Err() == nil {
			seen <- "old ended " + a.Event.Key
		}
		return nil, nil
	})}))
	want := func(text string) {
		t.Helper()
		if got := nextFrom(t, seen); got != text {
			t.Errorf("got %q; want %q", got, text)
		}
	}
	r.run()
	r.post(completedJob, http.StatusNoContent)
	want("old began job_1")

	report := func(_ context.Context, a *hookonce.Attempt) (any, error) {
		seen <- a.Flow + " did " + a.Event.Key
		return nil, nil
	}
	r.must(r.inbox.SetFlows([]hookonce.Flow{flowOf("new", "sume", report)}))
	err := r.inbox.SetFlows([]hookonce.Flow{flowOf("good", "sume", report), flowOf("bad", "unknown", report)})
	if mistake, ok := errors.AsType[*hookonce.ConfigError](err); !ok || mistake.Flow != "bad" {
		t.Errorf("a flow with an unknown source gave %v", err)
	}
	r.post(jobWithID(`"job_2"`), http.StatusNoContent)
	want("new did job_2")
	close(release)
	want("old ended job_1")
	if runs := r.events(2)[0].Runs; len(runs) != 1 {
		t.Errorf("the event after the change has the runs %+v", runs)
	}
}

func TestEventRightAfterAChangeStartsNoFlowThatWasRemoved(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	r.run()
	nothing := func(context.Context, *hookonce.Attempt) (any, error) { return nil, nil }
	for i := range 100 {
		name := fmt.Sprint("flow-", i)
		r.must(r.inbox.SetFlows([]hookonce.Flow{flowOf(name, "sume", nothing)}))
		r.post(jobWithID(strconv.Quote(name)), http.StatusNoContent)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		result, err := r.inbox.Wait(ctx, "sume", name, name)
		cancel()
		r.must(err)
		if len(result.Runs) != 1 {
			t.Fatalf("the event after the change to %s has the runs %+v", name, result.Runs)
		}
	}
}

func TestDeliveryThatHasBegunOutlivesItsSource(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	conn := r.begin(r.delivery("/sume", completedJob), "Expect: 100-continue\r\n"+contentLength(len(completedJob)))
	if got := answerOn(conn); got.status != http.StatusContinue {
		t.Fatalf("got %+v", got)
	}
	other := sumeSource("other")
	other.Was = "none"
	r.must(r.inbox.Reconfigure([]hookonce.Source{other}, nil))
	_, err := io.WriteString(conn, completedJob)
	r.must(err)
	if got := answerOn(conn); got.status != http.StatusNoContent {
		t.Errorf("got %+v", got)
	}
	r.post(jobWithID(`"job_2"`), http.StatusServiceUnavailable)
	if runs := r.events(1)[0].Runs; len(runs) != 1 {
		t.Errorf("its key was taken with the runs %+v", runs)
	}

	r.must(r.inbox.Reconfigure([]hookonce.Source{sumeSource("sume")}, nil))
	r.post(jobWithID(`"job_2"`), http.StatusNoContent)
}

package reconcile_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/reconcile"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
)

func TestOneNodePollsAndACleanStopHandsOver(t *testing.T) {
	w := newWorld(t)
	a, b := w.node(reconcile.Config{Every: time.Millisecond}), w.node(reconcile.Config{Every: time.Millisecond})
	a.SetLeaseTerm(time.Hour)
	b.SetLeaseTerm(time.Hour) // To a node with a shorter term, so long a lease means that the clock was put back.
	fromA, stopA := w.run(a)
	w.next(fromA)
	fromB, _ := w.run(b)
	for range 20 {
		w.next(fromA)
	}
	if len(fromB) > 0 {
		t.Error("both nodes poll")
	}
	stopA()
	w.next(fromB)
	if start := w.mark().Start; !start.Equal(a.StartedAt()) {
		t.Errorf("the start is %v; want the first node's, %v", start, a.StartedAt())
	}
}

func TestLeaseIsRenewedDuringALongPassAndItsLossEndsThePass(t *testing.T) {
	w := newWorld(t)
	w.Break(sumetest.Fault{Times: 1, Status: http.StatusTooManyRequests, RetryAfter: 110 * time.Second})
	r := w.node(reconcile.Config{})
	r.SetLeaseTerm(30 * time.Millisecond)
	reports, _ := w.run(r)

	terms := map[int64]bool{}
	for deadline := time.Now().Add(time.Minute); len(terms) < 4 || len(w.Requests()) == 0; time.Sleep(time.Millisecond) {
		w.check(store.DriverOf(w.store).Read(t.Context(), func(tx store.Tx) error {
			var until int64
			_, err := store.Get(tx, `SELECT held_until FROM polls`, nil, &until)
			terms[until] = true
			return err
		}))
		if time.Now().After(deadline) {
			t.Fatal("the lease is not renewed")
		}
	}
	if len(reports) > 0 || len(w.Requests()) != 1 {
		t.Errorf("the pass did not wait as it was asked to: %q", w.Requests())
	}

	other := w.node(reconcile.Config{})
	other.SetLeaseTerm(30 * time.Millisecond)
	w.check(store.DriverOf(w.store).Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`UPDATE polls SET holder = 'a third', held_until = ?`, tx.Now().Add(time.Hour).UnixMicro())
		return err
	}))
	other.Client = r.Client // It too is held up, so only the loss of the lease can end its pass in time.
	began := time.Now()
	other.Lead(t.Context(), flows, func(report polls.Report) { t.Errorf("a node without the lease reported %+v", report) })
	if len(w.Requests()) != 1 {
		t.Errorf("the pass went on for %v", time.Since(began))
	}
}

func TestStartIsKeptThoughTheFirstPassFails(t *testing.T) {
	w := newWorld(t)
	first := w.node(reconcile.Config{APIKey: "sume_test_wrong"})
	first.SetStartedAt(ago(time.Hour))
	reports, stop := w.run(first)
	if report := w.next(reports); report.Failures != 1 || !strings.Contains(report.Error, "the API key is wrong") {
		t.Errorf("the report is %+v", report)
	}
	stop()
	w.lost("meanwhile", time.Minute, time.Minute)
	reports, _ = w.run(w.node(reconcile.Config{}))
	if report := w.next(reports); report.Failures != 0 || report.Error != "" {
		t.Errorf("the report is %+v", report)
	}
	w.wantKeys("meanwhile")
}

func TestCheckNamesTheSettingAndQuotesNoKey(t *testing.T) {
	const key = "sume_test_s3cret"
	for _, test := range []struct {
		config reconcile.Config
		want   string
	}{
		{reconcile.Config{APIKey: key + "\n", BaseURL: "https://sume.invalid/v1/"}, ""},
		{reconcile.Config{APIKey: key, BaseURL: "http://[::1]:8080"}, ""},
		{reconcile.Config{}, "api_key"},
		{reconcile.Config{APIKey: "Bearer " + key}, "api_key"},
		{reconcile.Config{APIKey: key, BaseURL: key}, "base_url"},
		{reconcile.Config{APIKey: key, BaseURL: "http://sume.invalid"}, "base_url"},
		{reconcile.Config{APIKey: key, BaseURL: "http://localhost.sume.invalid"}, "base_url"},
		{reconcile.Config{APIKey: key, BaseURL: "https://" + key + "@sume.invalid"}, "base_url"},
		{reconcile.Config{APIKey: key, BaseURL: "https://sume.invalid?key=" + key}, "base_url"},
		{reconcile.Config{APIKey: key, Lookback: -1}, "lookback"},
	} {
		_, err := reconcile.NewClient(sume.Provider{}, test.config)
		var got string
		if mistake, ok := errors.AsType[*setting.Error](err); ok {
			got = mistake.Name
		}
		if got != test.want || err != nil && strings.Contains(err.Error(), key) {
			t.Errorf("%+v: got %v; want a mistake in %q", test.config, err, test.want)
		}
	}
}

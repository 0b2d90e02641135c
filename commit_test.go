package hookonce_test

import (
	"database/sql"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
)

func wantRetryAfter(t *testing.T, a answer) {
	t.Helper()
	if seconds, _ := strconv.Atoi(a.header.Get("Retry-After")); a.status != http.StatusServiceUnavailable || seconds <= 0 {
		t.Errorf("want 503 with Retry-After, got %+v", a)
	}
}

func TestParallelDeliveriesMakeOneEventAndOneRun(t *testing.T) {
	r := newReceiver(t)
	var wg sync.WaitGroup
	for range 50 {
		req := r.delivery("/sume", completedJob)
		wg.Go(func() { r.send(req, http.StatusNoContent) })
	}
	wg.Wait()
	if e := r.events(1)[0]; e.Deliveries != 50 || len(e.Runs) != 1 || len(e.Conflicts) != 0 {
		t.Errorf("want 50 deliveries, one run and no conflict, got %+v", e)
	}
}

// The original's commit is held until its duplicates are in, and then fails. Any
// 2xx that did not wait for a commit would stand for nothing.
func TestDuplicateWaitsForTheOriginalCommit(t *testing.T) {
	const duplicates = 49
	verified := make(chan struct{}, 1+duplicates)
	r := newReceiver(t, variant{identify: func(hookonce.Delivery, *hookonce.Identity) { verified <- struct{}{} }}.source())
	held, release := make(chan struct{}), make(chan struct{})
	var commits atomic.Int32
	r.db.beforeCommit(func() error {
		if commits.Add(1) > 1 {
			return nil
		}
		close(held)
		select {
		case <-release:
		case <-t.Context().Done():
		}
		return errors.New("the disk is gone")
	})

	var wg sync.WaitGroup
	original := r.delivery("/sume", completedJob)
	wg.Go(func() { r.send(original, http.StatusServiceUnavailable) })
	nextFrom(t, held)
	for range duplicates {
		req := r.delivery("/sume", completedJob)
		wg.Go(func() {
			r.send(req, http.StatusOK)
			if _, err := r.ops.Event(t.Context(), api.EventRequest{Source: "sume", Key: "job_1"}); err != nil {
				t.Errorf("a delivery was acknowledged before its event was stored: %v", err)
			}
		})
	}
	for range 1 + duplicates {
		nextFrom(t, verified)
	}
	r.events(0)
	close(release)
	wg.Wait()
	if e := r.events(1)[0]; e.Deliveries != duplicates || len(e.Runs) != 1 {
		t.Errorf("want %d deliveries and one run, got %+v", duplicates, e)
	}
}

func TestFailedCommitAsksForTheDeliveryAgain(t *testing.T) {
	r := newReceiver(t)
	r.db.beforeCommit(func() error { return errors.New("the disk is full") })
	wantRetryAfter(t, r.post(completedJob, http.StatusServiceUnavailable))
	r.wantLogged("level=ERROR", "the disk is full")
	r.events(0)

	r.db.beforeCommit(nil)
	r.post(completedJob, http.StatusNoContent)
	if e := r.events(1)[0]; len(e.Runs) != 1 {
		t.Errorf("the second delivery started %d runs, want 1", len(e.Runs))
	}
}

func TestCommitThatOutlastsTheSendersPatienceIs503(t *testing.T) {
	r := newReceiver(t, variant{profile: hookonce.Profile{Patience: 100 * time.Millisecond}}.source())
	r.db.beforeCommit(func() error {
		<-t.Context().Done()
		return nil
	})
	wantRetryAfter(t, r.post(completedJob, http.StatusServiceUnavailable))
	r.wantLogged("did not commit in time")
}

func TestSenderThatHangsUpHasStillDelivered(t *testing.T) {
	r := newReceiver(t)
	r.run()
	conn := r.begin(r.delivery("/sume", completedJob), "Content-Length: "+strconv.Itoa(len(completedJob)))
	_, err := io.WriteString(conn, completedJob)
	r.must(errors.Join(err, conn.Close()))
	if key := nextFrom(t, r.attempts).Event.Key; key != "job_1" {
		t.Errorf("the step got %q", key)
	}
}

func TestForeignWriteLockIs503UntilItIsReleased(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	other, err := sql.Open("sqlite", r.path)
	r.must(err)
	defer other.Close()
	conn, err := other.Conn(t.Context())
	r.must(err)
	defer conn.Close()

	_, err = conn.ExecContext(t.Context(), "BEGIN IMMEDIATE")
	r.must(err)
	wantRetryAfter(t, r.post(completedJob, http.StatusServiceUnavailable))

	_, err = conn.ExecContext(t.Context(), "ROLLBACK")
	r.must(err)
	r.post(completedJob, http.StatusNoContent)
	r.events(1)
}

package worker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/worker"
)

func TestResultThatCannotCommitIsKeptAndNothingIsClaimed(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		save, email := newStep("save", succeed), newStep("email", succeed)
		n.work(email, save)
		n.disk.noResults.Store(true) // Claims would still commit.
		n.accept(email, "first")
		n.accept(email, "second")
		n.accept(save, "third")
		pass(2 * worker.LeaseTerm)
		equal(t, "calls meanwhile", len(save.calls())+len(email.calls()), 1)

		n.disk.noResults.Store(false)
		pass(5 * time.Second)
		equal(t, "done", n.status().Runs[api.Done], 3)
		equal(t, "emails", len(email.calls()), 3)
		n.wantAttempts("first", "", "")
	})
}

func TestStepWaitsWhenItsResultsPileUp(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		const jobs = worker.MaxUnrecorded + 100
		email := newStep("email", succeed)
		email.Concurrency = 32
		n.accept(email, keys("job", jobs)...)
		n.exec(`CREATE TRIGGER no_results BEFORE INSERT ON attempts BEGIN SELECT RAISE(ABORT, 'not now'); END`)
		n.work(email)
		pass(time.Second)
		between(t, "calls meanwhile", len(email.calls()), worker.MaxUnrecorded, worker.MaxUnrecorded+2*email.Concurrency)

		n.exec(`DROP TRIGGER no_results`)
		pass(5 * time.Second)
		equal(t, "done", n.status().Runs[api.Done], jobs)
		equal(t, "calls", len(email.calls()), jobs)
	})
}

func TestFullDiskThatOutlastsTheLeaseSendsNoEmailTwice(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		email := newStep("email", take(time.Second))
		n.work(email)
		n.accept(email, "job")
		other := n.another()
		other.work(email)
		for _, full := range []bool{true, false} {
			// The other node is the first to find that there is room again.
			other.disk.full.Store(full)
			pass(time.Second - time.Millisecond)
			n.disk.full.Store(full)
			pass(2 * worker.LeaseTerm)
		}
		n.wantAttempts("job", "")
		equal(t, "emails", len(email.calls()), 1)
	})
}

func TestUncertainCommitRepeatsNoStep(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		email, tell := newStep("email", take(time.Second)), newStep("tell", succeed)
		n.work(email, tell)
		n.accept(email, "job")
		n.disk.uncertain.Store(true)
		pass(5 * time.Second)
		n.disk.uncertain.Store(false)
		pass(time.Minute)
		n.wantState("job", store.Done)
		equal(t, "calls", len(email.calls())+len(tell.calls()), 2)
	})
}

func TestShutdownWaitsTheGraceForAResultToCommit(t *testing.T) {
	for full, want := range map[time.Duration]store.State{grace / 2: store.Done, 2 * grace: store.Running} {
		t.Run(full.String(), func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				email := newStep("email", take(time.Second))
				stop := n.work(email)
				n.accept(email, "job")
				n.disk.full.Store(true)
				time.AfterFunc(full, func() { n.disk.full.Store(false) })
				start := time.Now()
				stop()
				between(t, "shutdown took", time.Since(start), min(full, grace), min(full+time.Second, grace))
				n.wantState("job", want)
			})
		})
	}
}

func TestResultThatIsFencedOffIsReportedAsCutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		var outcomes []runs.AttemptOutcome
		n.observe = func(_ store.Queue, a runs.Attempt) { outcomes = append(outcomes, a.Outcome) }
		s := newStep("save", take(time.Second))
		stop := n.work(s)
		n.accept(s, "job")
		n.exec(`UPDATE runs SET state = 'skipped', due_at = NULL, token = token + 1`)
		pass(time.Second)
		stop()
		if !slices.Equal(outcomes, []runs.AttemptOutcome{runs.AttemptCutOff}) {
			t.Errorf("the observer heard %q, want one cut-off", outcomes)
		}
	})
}

package worker_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

func TestEditedFlowRepeatsNoFinishedStep(t *testing.T) {
	// The run has finished a and b, and waits at c.
	for name, c := range map[string]struct{ steps, want string }{
		"inserted first":    {"new a b c d", "new c d"},
		"inserted later":    {"a b c new d", "c new d"},
		"finished removed":  {"b c d", "c d"},
		"present removed":   {"a b d", "d"},
		"present renamed":   {"a b c2 d", "c2 d"},
		"finished renamed":  {"a2 b c d", "a2 c d"},
		"order turned over": {"d c b a", "d c"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				a := newStep("a", succeed)
				stop := n.work(a, newStep("b", succeed), newStep("c", refuse), newStep("d", succeed))
				n.accept(a, "job")
				stop()

				var ran []string
				var edited []*step
				for name := range strings.FieldsSeq(c.steps) {
					edited = append(edited, newStep(name, func(context.Context, runs.Task) error {
						ran = append(ran, name)
						return nil
					}))
				}
				n.work(edited...)
				pass(10 * time.Second)
				n.wantState("job", store.Done)
				equal(t, "steps that ran", strings.Join(ran, " "), c.want)
			})
		})
	}
}

func TestRunWhoseLastStepWasRemovedIsNotTakenForDone(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		a := newStep("a", succeed)
		stop := n.work(a, newStep("b", refuse))
		n.accept(a, "job")
		stop()
		n.work(a)
		pass(10 * time.Second)
		n.wantState("job", store.Dead)
	})
}

func TestRemovedStepStaysWithTheNodeThatStillHasIt(t *testing.T) {
	inBubble(t, func(_ *testing.T, n *node) {
		old, renamed := newStep("old", refuse), newStep("renamed", succeed)
		stop := n.work(old)
		n.another().work(renamed)
		n.accept(old, "job")
		pass(time.Minute)
		n.wantState("job", store.Waiting)
		stop()
		pass(time.Second)
		n.wantState("job", store.Done)
	})
}

func TestRunOfAnUnknownFlowWaitsWhereStatusShowsIt(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		s := newStep("save", succeed)
		n.accept(s, "job")
		n.exec(`UPDATE runs SET flow = 'archive'`)
		n.work(s)
		pass(time.Minute)
		n.wantState("job", store.Waiting)
		equal(t, "unknown", n.status().Steps[0].Unknown, true)
	})
}

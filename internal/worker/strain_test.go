package worker_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

func TestResultThatIsFencedOffIsReportedAsCutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, n *node) {
		var outcomes []store.AttemptOutcome
		n.observe = func(_ store.Queue, a store.Attempt) { outcomes = append(outcomes, a.Outcome) }
		s := newStep("save", take(time.Second))
		stop := n.work(s)
		n.accept(s, "job")
		n.exec(`UPDATE runs SET state = 'skipped', due_at = NULL, token = token + 1`)
		pass(time.Second)
		stop()
		if !slices.Equal(outcomes, []store.AttemptOutcome{store.AttemptCutOff}) {
			t.Errorf("the observer heard %q, want one cut-off", outcomes)
		}
	})
}

func TestRunWhoseEventIsDamagedDiesByNameAndTheRestGoOn(t *testing.T) {
	for name, damage := range map[string]string{
		"no body":     `DELETE FROM bodies WHERE event_id = 2`,
		"bad labels":  `UPDATE events SET labels = '{"a' WHERE id = 2`,
		"bad outputs": `UPDATE runs SET outputs = 'x' WHERE event_id = 2`,
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				s := newStep("save", succeed)
				n.accept(s, "before", "damaged", "after")
				n.exec(damage)
				n.work(s)
				pass(time.Second)
				equal(t, "calls", len(s.calls()), 2)
				equal(t, "dead", n.status().Runs[api.Dead], 1)

				var cause string
				check(t, n.disk.Read(t.Context(), func(tx store.Tx) error {
					_, err := store.Get(tx, `SELECT error FROM attempts WHERE event_id = 2`, nil, &cause)
					return err
				}))
				if !strings.Contains(cause, "cannot be read") {
					t.Errorf("its error is %q", cause)
				}
			})
		})
	}
}

package runs

import "github.com/hookonce/hookonce/internal/store"

// A Probe says how to choose the run with which a step tests a target that is down.
// Its value is the SQL order in which that run comes first.
type Probe string

const (
	// NewestUntried is the newest run that has never failed, or else one with the fewest failures.
	NewestUntried Probe = `failures, due_at DESC, event_id DESC`
	// AnyDue is a run at random.
	AnyDue Probe = `random()`
)

// probeReach is how many of a queue's latest due runs a probe chooses from, so that
// a long backlog does not make it slow.
const probeReach = 50_000

// ChooseProbe returns the event of a due run of q, for a lease with the pick [OneRun].
// It returns 0 if no run is due.
func ChooseProbe(v store.View, q store.Queue, probe Probe) (event int64, err error) {
	_, err = store.Get(v, `SELECT event_id FROM (
			SELECT event_id, failures, due_at FROM runs WHERE flow = ? AND step = ? AND due_at <= ?
			ORDER BY due_at DESC LIMIT ?
		) AS due ORDER BY `+string(probe)+` LIMIT 1`,
		[]any{q.Flow, q.Step, v.Now().UnixMicro(), probeReach}, &event)
	return event, err
}

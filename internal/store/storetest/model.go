package storetest

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

var modelTests = []test{storeAgreesWithASimpleModel}

// seedRapid makes property tests quick and repeatable, unless flags ask otherwise.
func seedRapid(t *testing.T) {
	settings := map[string]string{"rapid.seed": "1", "rapid.checks": "10", "rapid.steps": "50", "rapid.nofailfile": "true"}
	flag.Visit(func(f *flag.Flag) { delete(settings, f.Name) })
	for name, value := range settings {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}

func storeAgreesWithASimpleModel(t *testing.T, n *node) {
	rapid.Check(t, func(rt *rapid.T) {
		fresh := start(t, n.create)
		defer fresh.Close()
		m := &model{now: fresh.now(), runs: map[string]*modelRun{}}
		m.node = fresh.through(func(tx store.Tx) store.Tx { return txAt{tx, m.now} })
		rt.Repeat(map[string]func(*rapid.T){
			"accept": m.accept, "claim": m.claim, "renew": m.renew, "finish": m.finish, "wait": m.wait, "": m.compare,
		})
	})
}

// A model is what a store should hold when each event starts the flow "deliver".
type model struct {
	node  *node
	now   time.Time
	runs  map[string]*modelRun
	tasks []runs.Task // All that were ever claimed, so most are stale.
}

type modelRun struct {
	cutOffs    int
	eventType  string
	deliveries int
	step       string
	state      store.State
	due        time.Time
	holder     runs.Lease
	attempts   int // Recorded.
}

func (r *modelRun) heldBy(t runs.Task) bool { return r.state == store.Running && r.holder == t.Lease }

func (m *model) accept(t *rapid.T) {
	key := rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}).Draw(t, "key")
	eventType := rapid.SampledFrom([]string{"job.completed", "job.failed"}).Draw(t, "type")
	want := store.Duplicate
	if r := m.runs[key]; r == nil {
		want, m.runs[key] = store.Accepted, &modelRun{eventType: eventType, step: save.Step, state: store.Waiting, due: m.now}
	} else if r.eventType != eventType {
		want = store.Conflict
	}
	m.runs[key].deliveries++
	are(t, "outcome", m.node.accept(conflicting(key, eventType, save)), want)
}

func (m *model) claim(t *rapid.T) {
	c := runs.LeaseRequest{
		Queue: rapid.SampledFrom([]store.Queue{save, tell}).Draw(t, "queue"),
		Limit: rapid.IntRange(1, 3).Draw(t, "limit"),
		Term:  2 * time.Minute,
	}
	due := maps.Clone(m.runs)
	maps.DeleteFunc(due, func(_ string, r *modelRun) bool {
		return r.step != c.Step || r.due.After(m.now) || r.state == store.Done || r.state == store.Dead
	})
	for _, r := range due {
		if r.cutOffs >= 4 {
			t.Skip("one more cut-off would kill a run, which has a test of its own")
		}
	}
	tasks := m.node.claimWith(c)
	equal(t, "number claimed", len(tasks), min(len(due), c.Limit))
	slices.SortFunc(tasks, func(a, b runs.Task) int { return cmp.Compare(a.Event.Key, b.Event.Key) })
	for _, task := range tasks {
		r := due[task.Event.Key]
		if r == nil {
			t.Fatalf("claimed %q, which is not due", task.Event.Key)
		}
		delete(due, task.Event.Key)
		if r.state == store.Running {
			r.attempts++ // The one that was cut off.
			r.cutOffs++
		}
		r.state, r.holder, r.due = store.Running, task.Lease, m.now.Add(c.Term)
	}
	m.tasks = append(m.tasks, tasks...)
}

func (m *model) anyTask(t *rapid.T) (runs.Task, *modelRun) {
	if len(m.tasks) == 0 {
		t.Skip("nothing was claimed yet")
	}
	task := m.tasks[len(m.tasks)-1-rapid.IntRange(0, len(m.tasks)-1).Draw(t, "claims ago")]
	return task, m.runs[task.Event.Key]
}

func (m *model) renew(t *rapid.T) {
	task, r := m.anyTask(t)
	missed, err := runs.Renew(t.Context(), m.node.Store, []runs.Lease{task.Lease}, 3*time.Minute)
	m.node.check(err)
	equal(t, "renewed", len(missed.Lost) == 0, r.heldBy(task))
	if r.heldBy(task) {
		r.due = m.now.Add(3 * time.Minute)
	}
}

func (m *model) finish(t *rapid.T) {
	task, r := m.anyTask(t)
	next := map[string]string{save.Step: tell.Step, tell.Step: save.Step}[task.Step]
	results := []struct {
		runs.Result
		state store.State
		step  string
	}{
		{advanced(task, `1`, next), store.Waiting, next},
		{failed(task, 0), store.Waiting, task.Step},
		{failed(task, time.Minute), store.Waiting, task.Step},
		{done(task), store.Done, task.Step},
		{dead(task), store.Dead, task.Step},
	}
	result := results[rapid.IntRange(0, len(results)-1).Draw(t, "result")]
	equal(t, "held", m.node.finish(result.Result), r.heldBy(task))
	if r.heldBy(task) {
		r.state, r.step, r.due = result.state, result.step, m.now.Add(result.Delay)
		r.attempts++
		r.cutOffs = 0
	}
}

func (m *model) wait(t *rapid.T) {
	m.now = m.now.Add(time.Duration(rapid.IntRange(1, 3).Draw(t, "minutes")) * time.Minute)
}

func (m *model) compare(t *rapid.T) {
	for key, r := range m.runs {
		d := m.node.show(key)
		if len(d.Runs) != 1 {
			t.Fatalf("%s has the runs %v, want one", key, d.Runs)
		}
		equal(t, key, []any{d.Type, d.Deliveries, d.Runs[0].Step, store.State(d.Runs[0].State), len(d.Attempts)},
			[]any{r.eventType, r.deliveries, r.step, r.state, r.attempts})
	}
}

package storetest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// The walk is one long one, as each store costs more to make than many steps do.
func groupsAgreeWithASimpleModel(t *testing.T, n *node) {
	seed, err := strconv.ParseUint(flag.Lookup("rapid.seed").Value.String(), 10, 64)
	n.check(err)
	m := &groupModel{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: n.now(),
		lines: map[string][]string{}, states: map[string]store.State{},
	}
	m.node = n.through(func(tx store.Tx) store.Tx { return txAt{tx, m.now} })
	m.node.publish(billing)
	m.accept()
	moves := []func(){m.accept, m.work, m.work, m.work, m.retry, m.skip, m.replay}
	for i := range 100 {
		moves[m.random.IntN(len(moves))]()
		m.compare()
		if t.Failed() {
			t.Fatalf("that was move %d with -rapid.seed %d; the groups should be %q", i, seed, m.lines)
		}
	}
}

// A groupModel is a line of keys for each group. Only the first of a line may be leased.
type groupModel struct {
	t      *testing.T
	random *rand.Rand
	node   *node
	now    time.Time
	lines  map[string][]string
	states map[string]store.State // By key.
}

func groupOf(key string) string { return key[:1] }

func (m *groupModel) join(key string) {
	m.lines[groupOf(key)] = append(m.lines[groupOf(key)], key)
	m.states[key] = store.Waiting
}

func (m *groupModel) leave(key string, state store.State) {
	m.lines[groupOf(key)] = slices.DeleteFunc(m.lines[groupOf(key)], func(other string) bool { return other == key })
	m.states[key] = state
}

// someKeys returns a few of the keys that were accepted, each group's in the order of acceptance.
func (m *groupModel) someKeys() (chosen []string) {
	all := slices.Sorted(maps.Keys(m.states))
	for range 4 {
		chosen = append(chosen, oneOf(m.random, all...))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func (m *groupModel) accept() {
	var keys []string
	for range 1 + m.random.IntN(2) {
		group := oneOf(m.random, "a", "b", "c")
		key := fmt.Sprintf("%s-%03d", group, len(m.states))
		m.join(key)
		keys = append(keys, key)
	}
	m.node.acceptFor(billing, keys...)
}

// work leases all that there is, after any earlier lease has lapsed, and gives each run a result.
func (m *groupModel) work() {
	m.now = m.now.Add(term)
	var want []string
	for _, line := range m.lines {
		if len(line) > 0 && m.states[line[0]] != store.Dead {
			want = append(want, line[0])
		}
	}
	slices.Sort(want)
	tasks := append(m.node.claim(charge, 10), m.node.claim(receipt, 10)...)
	are(m.t, "leased", keysOf(tasks), want...)

	for _, key := range keysOf(tasks) {
		task := tasks[slices.IndexFunc(tasks, func(task runs.Task) bool { return task.Event.Key == key })]
		m.states[key] = store.Waiting
		switch result := oneOf(m.random, "done", "done", "dead", "next", "failed", "none"); {
		case result == "none" && !task.IsSuspect():
			m.states[key] = store.Running
		case result == "dead":
			m.node.finish(dead(task))
			m.states[key] = store.Dead
		case result == "failed":
			m.node.finish(failed(task, time.Minute))
		case result == "next" && task.Step == charge.Step:
			m.node.finish(advanced(task, `1`, receipt.Step))
		default:
			m.node.finish(done(task))
			m.leave(key, store.Done)
		}
	}
}

func (m *groupModel) retry() {
	chosen := m.someKeys()
	m.node.apply(api.Retry, keys(chosen...))
	for _, key := range chosen {
		if m.states[key] == store.Dead {
			m.states[key] = store.Waiting
		}
	}
}

func (m *groupModel) skip() {
	chosen := m.someKeys()
	m.node.apply(api.Skip, keys(chosen...))
	for _, key := range chosen {
		if m.states[key] != store.Done {
			m.leave(key, store.Skipped)
		}
	}
}

func (m *groupModel) replay() {
	chosen := m.someKeys()
	m.node.apply(api.Replay, api.Filter{Keys: chosen, Flow: billing.Name})
	for _, key := range chosen {
		switch m.states[key] {
		case store.Dead:
			m.states[key] = store.Waiting
		case store.Done, store.Skipped:
			m.join(key)
		}
	}
}

func (m *groupModel) compare() {
	for e, err := range api.AllEvents(m.t.Context(), m.node.ops(), api.Filter{}) {
		m.node.check(err)
		var got, want string
		if behind := e.Runs[0].Behind; behind != nil {
			got = behind.Key
		}
		if line := m.lines[groupOf(e.Key)]; slices.Index(line, e.Key) > 0 {
			want = line[0]
		}
		equal(m.t, "the state of "+e.Key, store.State(e.Runs[0].State), m.states[e.Key])
		equal(m.t, "what "+e.Key+" waits for", got, want)
	}
}

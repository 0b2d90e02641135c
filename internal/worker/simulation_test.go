package worker_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
)

var long = flag.Bool("long", false, "simulate 10,000 schedules, and an outage of three hours")

// A schedule is a seeded series of moves: deliveries, outages, pauses, edits,
// restarts and crashes. The world checks each call of a step as it comes, and
// the test checks at the end that all work was done.
func TestSimulatedSchedulesKeepEveryPromise(t *testing.T) {
	schedules := 40
	switch {
	case *long:
		schedules = 10_000
	case testing.Short():
		schedules = 10
	}
	for seed := range uint64(schedules) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			inBubble(t, func(_ *testing.T, n *node) {
				s := schedule{world: newWorld(n), random: rand.New(rand.NewPCG(seed, 0))}
				s.play()
				s.heal()
			})
		})
	}
}

// maxCrashes is fewer than it takes for a run to be blamed for them.
const maxCrashes = 3

type schedule struct {
	*world
	random  *rand.Rand
	keys    []string
	crashes int
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (s *schedule) play() {
	for range 1 + s.random.IntN(2) {
		s.machines = append(s.machines, s.boot(s.random.IntN(2) == 0))
	}
	for range 16 {
		move := oneOf(s.random, s.deliver, s.deliver, s.deliver, s.redeliver,
			s.toggleOutage, s.toggleOutage, s.togglePause, s.edit, s.restart, s.crash, s.fillDisk)
		move()
		pass(oneOf(s.random, 0, 50*time.Millisecond, time.Second, 4*time.Second, 12*time.Second))
	}
}

func (s *schedule) deliver() {
	kind := oneOf(s.random, good, good, good, good, slow, flaky, snoozing,
		refused, failing, unavailable, throttled, stuck, panicking, doomed)
	batch := keys(fmt.Sprintf("%s-%d-", kind, len(s.keys)), 1+s.random.IntN(8))
	s.t.Logf("deliver %q", batch)
	s.keys = append(s.keys, batch...)
	for _, outcome := range s.offer(oneOf(s.random, s.machines...), batch) {
		equal(s.t, "outcome of a new key", outcome, store.Accepted)
	}
}

func (s *schedule) redeliver() {
	if len(s.keys) > 0 {
		key := oneOf(s.random, s.keys...)
		s.t.Logf("redeliver %q", key)
		outcomes := s.offer(oneOf(s.random, s.machines...), []string{key})
		equal(s.t, "outcome of a known key", outcomes[0], store.Duplicate)
	}
}

func (s *schedule) toggleOutage() {
	step := oneOf(s.random, "save", "tell")
	target := oneOf(s.random, up, unreachable, hanging)
	s.t.Logf("the target of %s is %s", step, target)
	s.setTarget(step, target)
}

func (s *schedule) togglePause() {
	step := oneOf(s.random, "save", "tell")
	s.t.Logf("%s is paused: %t", step, !s.paused[step])
	s.setPaused(step, !s.paused[step])
}

func (s *schedule) edit() {
	m := oneOf(s.random, s.machines...)
	s.t.Logf("a node has the step resize: %t", !m.resizes)
	s.reload(m, !m.resizes)
}

func (s *schedule) restart() {
	i := s.random.IntN(len(s.machines))
	s.t.Logf("node %d restarts", i)
	old := s.machines[i]
	s.shutDown(old)
	s.machines[i] = s.boot(old.resizes)
}

func (s *schedule) crash() {
	if s.crashes++; s.crashes > maxCrashes {
		return
	}
	i := s.random.IntN(len(s.machines))
	s.t.Logf("node %d crashes", i)
	old := s.machines[i]
	s.kill(old)
	s.machines[i] = s.boot(old.resizes)
}

// fillDisk fails a node's writes for less time than its leases last, so nothing may be repeated.
func (s *schedule) fillDisk() {
	s.t.Log("a disk is full for 5s")
	m := oneOf(s.random, s.machines...)
	m.disk.full.Store(true)
	pass(5 * time.Second)
	m.disk.full.Store(false)
	pass(3 * time.Second)
}

// heal mends the first step alone, which must work whatever is wrong at the last. Then it mends that too.
func (s *schedule) heal() {
	sound := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return !kindOf(key).canSucceed() })
	for _, step := range []string{"save", "tell"} {
		s.setTarget(step, up)
		s.setPaused(step, false)
		// Each turn of the steps' slots may be taken by jobs that are slow.
		patience := 2*time.Minute + time.Duration(len(s.keys))*slowJobTakes
		for end := time.Now().Add(patience); len(s.notYet(step, sound)) > 0; pass(5 * time.Second) {
			if time.Now().After(end) {
				s.t.Fatalf("%v after it was mended, %s is not done for %q", patience, step, s.notYet(step, sound))
			}
		}
	}
	pass(time.Minute) // A crashed node's last success may be unrecorded, and be done again.

	for _, key := range s.keys {
		runs := s.show(key).Runs
		equal(s.t, "runs of "+key, len(runs), 1)
		switch kind, state := kindOf(key), runs[0].State; {
		case kind.canSucceed():
			equal(s.t, "state of "+key, state, api.Done)
		case state == api.Done || state == api.Dead && kind != doomed:
			s.t.Errorf("%s is %s", key, state)
		}
	}
}

// A jobKind says how a job behaves at every step. It begins the job's key.
type jobKind string

const (
	good     jobKind = "good"
	slow     jobKind = "slow"     // It outlasts a lease and the grace of a shutdown.
	flaky    jobKind = "flaky"    // Its first attempt fails.
	snoozing jobKind = "snoozing" // Its first attempt asks to be called again.

	refused     jobKind = "refused"     // The target answers, and says no.
	failing     jobKind = "failing"     // It always fails, and nothing says whose fault that is.
	unavailable jobKind = "unavailable" // It always fails as if the target were down.
	throttled   jobKind = "throttled"   // The same, with a long Retry-After.
	stuck       jobKind = "stuck"       // It always times out.
	panicking   jobKind = "panicking"   // Its action panics.
	doomed      jobKind = "doomed"      // It fails for good.
)

func kindOf(key string) jobKind {
	kind, _, _ := strings.Cut(key, "-")
	return jobKind(kind)
}

func (k jobKind) canSucceed() bool { return k == good || k == slow || k == flaky || k == snoozing }

package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	baselineName = "baseline"

	// farAway is the round trip to a database on another machine of the same region.
	farAway = 5 * time.Millisecond
)

// A sample is what one run measured.
type sample struct {
	rate              float64
	p50, p99, slowest time.Duration
	refused           int
	peakMB            float64
	startUp           time.Duration
	note              string
	views             map[string]time.Duration // The slowest look at each.
	acknowledged      []uint64                 // The hash of each job's id.
}

// A trial is one receiver at one kind of work.
type trial struct {
	work, receiver string
	against        string // The work whose baseline its ratio refers to.
	once           bool
	run            func() (sample, error)
	samples        []sample
}

// A work is one row of the benchmark.
type work struct {
	name    string
	against string // The work whose baseline its ratio refers to.
	once    bool
	setup   setup
	run     func(setup) (sample, error)
	others  []*trial // Of programs other than Hookonce.

	needsFormat2 bool // It is not given to the binary of -beside, which may be older.
}

// works lists every kind of work, in the order of the report.
func (b *bench) works() []work {
	others := slices.Clone(peers)
	if *baseline != "" {
		others = slices.Insert(others, 0, receiver{name: baselineName, command: *baseline})
	}
	self, _ := os.Executable()
	limit := receiver{name: "limit", command: fmt.Sprintf("env %s=$PORT %q", limitVariable, self)}

	many := load{connections: 64, duration: *duration}
	single := load{connections: 1, duration: *duration}
	duplicates := load{connections: 64, duration: *duration, duplicates: 0.9}
	near := setup{onPostgres: true}
	far := setup{onPostgres: true, roundTrip: farAway}

	return []work{
		{name: "new", against: "new", run: b.accept(many), others: b.sendToEach(append(others, limit), many)},
		{name: "paused", against: "new", run: b.acceptPaused(many)},
		{name: "full", against: "new", run: b.accept(many), setup: setup{filled: filling{events: *stored}}},
		{name: "postgres", against: "new", run: b.accept(many), setup: near},
		{name: "postgres-far", against: "new", run: b.accept(many), setup: far},
		{name: "forward", against: "new", run: b.forward(many)},
		{name: "single", against: "single", run: b.accept(single), others: b.sendToEach(others, single)},
		{name: "duplicates", against: "duplicates", run: b.accept(duplicates), others: b.sendToEach(others, duplicates)},
		{name: "wake", run: b.wake},
		{name: "idle", run: b.idle},
		{name: "pages", run: b.pages, needsFormat2: true},
		{name: "pages-postgres", run: b.pages, setup: near, needsFormat2: true},
		{name: "status", run: b.status, once: true, needsFormat2: true},
		{name: "status-postgres", run: b.status, once: true, setup: near, needsFormat2: true},
		{name: "drain-tenth", run: b.drain(*backlog / 10)},
		{name: "drain", run: b.drain(*backlog)},
		{name: "drain-postgres", run: b.drain(*postgresBacklog), setup: near},
		{name: "drain-postgres-far", run: b.drain(*postgresBacklog), setup: far},
		{name: "snapshot", run: b.snapshot, setup: near},
		{name: "busy", run: b.busy, setup: far},
		{name: "heavy", run: b.heavy},
		{name: "save", run: b.save, others: []*trial{{receiver: "curl", run: b.curl}}},
		{name: "erase", run: b.erase, needsFormat2: true},
		{name: "soak", run: b.soak, once: true},
	}
}

// trials returns each receiver's trial at each kind of work.
func (b *bench) trials() []*trial {
	var all []*trial
	works := slices.Concat(b.works(), b.queueWorks(), b.groupWorks(), b.expectWorks(), b.pullWorks(), b.fileWorks())
	for _, w := range works {
		trials := w.others
		if *beside != "" && !w.needsFormat2 {
			trials = append(trials, w.trialOf("beside", *beside))
		}
		trials = append(trials, w.trialOf("Hookonce", b.binary))
		for _, t := range trials {
			t.work = w.name
			t.against = w.against
			t.once = w.once
		}
		all = append(all, trials...)
	}
	return all
}

func (w work) trialOf(name, binary string) *trial {
	s := w.setup
	s.work = w.name
	s.binary = binary
	return &trial{receiver: name, run: func() (sample, error) { return w.run(s) }}
}

func (b *bench) sendToEach(receivers []receiver, l load) (trials []*trial) {
	for _, r := range receivers {
		trials = append(trials, &trial{receiver: r.name, run: func() (sample, error) { return b.sendTo(r, l) }})
	}
	return trials
}

func (b *bench) sendTo(r receiver, l load) (sample, error) {
	dir, err := os.MkdirTemp(b.dir, "peer")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p, err := start(r.command, dir)
	if err != nil {
		return sample{}, err
	}
	defer p.stop()
	s, err := l.send(p.addr)
	s.acknowledged = nil // Another program's store cannot be checked.
	s.peakMB = p.megabytes("VmHWM")
	s.startUp = p.startUp
	return s, err
}

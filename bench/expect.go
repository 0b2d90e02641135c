package main

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

var openExpectations = flag.Int("expected", 1_000_000, "the expectations that are open")

// expectWorks lists the work with expectations and waits.
func (b *bench) expectWorks() []work {
	expecting := setup{filled: filling{events: 1, expectations: *openExpectations}}
	onPostgres := expecting
	onPostgres.onPostgres = true
	return []work{
		{name: "expected", run: b.acceptBesideNone(false), setup: expecting, needsFormat2: true},
		{name: "expected-postgres", run: b.acceptBesideNone(false), setup: onPostgres, needsFormat2: true},
		{name: "expected-met", run: b.acceptBesideNone(true), setup: expecting, needsFormat2: true},
		{name: "expected-idle", run: b.idleBesideNone, setup: expecting, needsFormat2: true},
		{name: "expected-own", run: b.ordersBesideNone, needsFormat2: true},
		{name: "streams", run: b.streams, needsFormat2: true},
		{name: "waiters", run: b.waiters, needsFormat2: true},
	}
}

// expectedJobID returns the id of the nth expected job. It is as scattered as a real one.
func expectedJobID(n int) string {
	h := sha256.Sum256([]byte(strconv.Itoa(n)))
	return fmt.Sprintf("job_%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])
}

// insertExpectations adds open expectations, each with a context and a label.
func insertExpectations(tx *sql.Tx, count int) error {
	if count == 0 {
		return nil // A store of format 1 lacks the tables.
	}
	insert, err := tx.Prepare(`INSERT INTO expectations
		(source, id, state, created_at, deadline, check_at, event_id, statuses, labels, context)
		VALUES ('sume', $1, 'open', $2, $3, $3, 0, '{}', $4, $5)`)
	if err != nil {
		return err
	}
	insertLabel, err := tx.Prepare(`INSERT INTO expectation_labels (value, created_at, id, source, name)
		VALUES ($1, $2, $3, 'sume', 'order')`)
	if err != nil {
		return err
	}
	for n := range count {
		id := expectedJobID(n)
		now := time.Now()
		labels := fmt.Sprintf(`{"order":"%d"}`, n)
		context := fmt.Sprintf(`{"order":%d,"email":"customer-%[1]d@example.com"}`, n)
		if _, err := insert.Exec(id, now.UnixMicro(), now.AddDate(0, 0, 7).UnixMicro(), labels, context); err != nil {
			return err
		}
		if _, err := insertLabel.Exec(strconv.Itoa(n), now.UnixMicro(), id); err != nil {
			return err
		}
	}
	return nil
}

// acceptBesideNone measures deliveries to a store with open expectations, just after
// those to one with none. With meet, each delivery is of an expected job.
func (b *bench) acceptBesideNone(meet bool) func(setup) (sample, error) {
	return func(s setup) (sample, error) {
		l := load{connections: 64, duration: *duration}
		none, err := b.accept(l)(withoutExpectations(s))
		if err != nil {
			return none, err
		}
		var sent atomic.Int64
		if meet {
			l.newID = func() string { return expectedJobID(int(sent.Add(1) - 1)) }
		}
		result, err := b.accept(l)(s)
		if sent.Load() > int64(s.filled.expectations) {
			err = errors.Join(err, errors.New("there were more deliveries than expectations; raise -expected"))
		}
		result.note = shareOf(result, none)
		return result, err
	}
}

func shareOf(result, none sample) string {
	return fmt.Sprintf("%.0f%% of the %s a second with none", 100*result.rate/none.rate, whole(none.rate))
}

func withoutExpectations(s setup) setup {
	s.filled.expectations = 0
	return s
}

// idleBesideNone measures the CPU that a server takes with nothing to do.
func (b *bench) idleBesideNone(s setup) (sample, error) {
	return b.compareIdle(withoutExpectations(s), s)
}

// compareIdle measures an idle server's CPU on a store that has none of something, and on one that has many.
func (b *bench) compareIdle(none, many setup) (sample, error) {
	var percent [2]float64
	var result sample
	for i, s := range []setup{none, many} {
		var err error
		result, err = b.withFlow(s, nil, func(p *process, _ string, _ *sink) (sample, error) {
			time.Sleep(*duration) // What a server does at its start is no part of being idle.
			before, err := p.cpuTime()
			span := 4 * *duration
			time.Sleep(span)
			after, err2 := p.cpuTime()
			percent[i] = 100 * (after - before).Seconds() / span.Seconds()
			return sample{}, errors.Join(err, err2)
		})
		if err != nil {
			return result, err
		}
	}
	result.note = fmt.Sprintf("%.2f%% of a core, and %.2f%% with none", percent[1], percent[0])
	return result, nil
}

// cpuTime returns the time that the process has run for, in user and kernel mode.
func (p *process) cpuTime() (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	user, err := strconv.Atoi(string(fields[11]))
	kernel, err2 := strconv.Atoi(string(fields[12]))
	return time.Duration(user+kernel) * tick, errors.Join(err, err2)
}

package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
)

// The rows of this file set Hookonce beside a job queue. Both get the same jobs
// while no step runs, and are then started again to work them off.

// A starter starts a receiver on the store db. With no sink, it only stores.
type starter func(dir, db string, to *sink) (*process, error)

func (b *bench) queueRow(name string, s setup, measure func(setup, starter) (sample, error)) row {
	r := row{name: name, setup: s}
	r.run = func(s setup) (sample, error) { return measure(s, b.hookonceStarter(s)) }
	if *queue != "" {
		r.peer = peer{name: "queue", run: func(s setup) (sample, error) { return measure(s, startQueue) }}
	}
	return r
}

func (b *bench) hookonceStarter(s setup) starter {
	s.roundTrip = 0 // The address that a starter gets is already that far away.
	return func(dir, db string, to *sink) (*process, error) {
		if to == nil {
			s.paused = true
			s.config = flowOf("{forward: 'http://127.0.0.1:9/'}")
			return b.serve(s, dir, db)
		}
		if err := runCommand(s.binary, "resume", "--all", "--db", db); err != nil {
			return nil, err
		}
		s.paused = false
		s.config = flowOf(forwardTo(to, stepConcurrency))
		return b.serve(s, dir, db)
	}
}

func startQueue(dir, db string, to *sink) (*process, error) {
	forward := ""
	if to != nil {
		forward = "http://" + to.Addr().String() + "/"
	}
	if isPostgres(db) {
		u, err := url.Parse(db)
		if err != nil {
			return nil, err
		}
		query := u.Query()
		query.Set("search_path", "hookonce") // The schema that is dropped before each run.
		u.RawQuery = query.Encode()
		db = u.String()
	}
	return start(*queue, dir, "DB="+db, "FORWARD="+forward)
}

// A jobStore is an empty store for one run.
type jobStore struct {
	dir    string
	db     string // As the receiver reaches it.
	direct string // With no delay.
}

func (b *bench) withJobStore(s setup, fn func(jobStore) (sample, error)) (sample, error) {
	dir, err := os.MkdirTemp(b.dir, "jobs")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "jobs.db")
	store := jobStore{dir: dir, db: file, direct: file}
	if s.onPostgres {
		if store.direct, err = b.emptyDatabase(); err != nil {
			return sample{}, err
		}
		store.db = store.direct
	}
	if s.roundTrip > 0 {
		if store.db, err = b.behindLink(store.direct, s.roundTrip); err != nil {
			return sample{}, err
		}
	}
	return fn(store)
}

func (b *bench) acceptJobs(s setup, startOn starter) (sample, error) {
	return b.withJobStore(s, func(store jobStore) (sample, error) {
		return store.measure(startOn, store.db, nil, sendJobs)
	})
}

func (b *bench) drainJobs(s setup, startOn starter) (sample, error) {
	return b.withJobStore(s, func(store jobStore) (sample, error) {
		if _, err := store.measure(startOn, store.direct, nil, sendJobs); err != nil {
			return sample{}, err
		}
		return withSink(nil, func(to *sink) (sample, error) {
			return store.measure(startOn, store.db, to, func(*process) (sample, error) {
				if err := to.await(1); err != nil { // The time to start is not the queue's.
					return sample{}, err
				}
				return to.drain(jobCount())
			})
		})
	})
}

// jobCount is -jobs, rounded so that every sender has as many.
func jobCount() int { return max(*jobs/stepConcurrency, 1) * stepConcurrency }

func sendJobs(p *process) (sample, error) {
	l := load{connections: stepConcurrency, jobsEach: jobCount() / stepConcurrency, duration: patience}
	result, err := l.send(p.addr)
	result.acknowledged = nil // The drain shows that every job was kept.
	if err == nil && result.refused > 0 {
		err = fmt.Errorf("it refused %d jobs", result.refused)
	}
	return result, err
}

// measure runs a receiver for as long as fn takes, and notes what that cost PostgreSQL.
func (s jobStore) measure(startOn starter, db string, to *sink, fn func(*process) (sample, error)) (sample, error) {
	before, err := s.readCost()
	if err != nil {
		return sample{}, err
	}
	p, err := startOn(s.dir, db, to)
	if err != nil {
		return sample{}, err
	}
	result, err := fn(p)
	result.peakMB = p.megabytes("VmHWM")
	p.stop()
	if err != nil {
		return result, fmt.Errorf("%w\n%s", err, &p.output)
	}
	after, err := s.readCost()
	if isPostgres(s.direct) {
		n := int64(jobCount())
		result.note = fmt.Sprintf("%d bytes of WAL for each job, and %d commits for 1,000",
			(after.walBytes-before.walBytes)/n, (after.commits-before.commits)*1000/n)
	}
	return result, err
}

// A cost is what PostgreSQL has written so far.
type cost struct{ walBytes, commits int64 }

func (s jobStore) readCost() (c cost, err error) {
	if !isPostgres(s.direct) {
		return c, nil
	}
	db, err := openRaw(s.direct)
	if err != nil {
		return c, err
	}
	err = db.QueryRow(`SELECT (pg_current_wal_lsn() - '0/0')::bigint, txid_snapshot_xmax(txid_current_snapshot())`).
		Scan(&c.walBytes, &c.commits)
	return c, errors.Join(err, db.Close())
}

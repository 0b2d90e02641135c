package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const stepConcurrency = 64

// withFlow is [bench.withHookonce] with a flow that forwards each job to a sink.
func (b *bench) withFlow(s setup, each func([]byte), fn func(*process, string, *sink) (sample, error)) (sample, error) {
	return withSink(each, func(to *sink) (sample, error) {
		s.config = flowOf(forwardTo(to, stepConcurrency))
		return b.withHookonce(s, func(p *process, db string) (sample, error) { return fn(p, db, to) })
	})
}

// pacedLoad sends 200 jobs a second.
func pacedLoad() load {
	pace := time.Tick(time.Second / 200)
	return load{connections: 4, duration: *duration, before: func() { <-pace }}
}

func (b *bench) acceptRow(name string, l load) row {
	r := row{name: name, run: b.accept(l)}
	if *baseline != "" {
		r.peer = peer{name: "baseline", run: func(setup) (sample, error) { return b.sendToBaseline(l) }}
	}
	return r
}

func (b *bench) sendToBaseline(l load) (sample, error) {
	dir, err := os.MkdirTemp(b.dir, "baseline")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	p, err := start(*baseline, dir)
	if err != nil {
		return sample{}, err
	}
	defer p.stop()
	s, err := l.send(p.addr)
	s.acknowledged = nil // Another program's store cannot be checked.
	s.peakMB = p.megabytes("VmHWM")
	return s, err
}

// accept measures deliveries that start no flow.
func (b *bench) accept(l load) func(setup) (sample, error) {
	return func(s setup) (sample, error) {
		return b.withHookonce(s, func(p *process, _ string) (sample, error) { return l.send(p.addr) })
	}
}

// wake measures the time from an acknowledgement to the step's request, at 200 a second.
func (b *bench) wake(s setup) (sample, error) {
	var acknowledgedAt, forwardedAt sync.Map
	l := pacedLoad()
	l.after = func(id string) { acknowledgedAt.Store(id, time.Now()) }
	forwarded := func(body []byte) { forwardedAt.Store(gjson.GetBytes(body, "job_id").Str, time.Now()) }
	return b.withFlow(s, forwarded, func(p *process, _ string, to *sink) (sample, error) {
		result, err := l.send(p.addr)
		if err != nil {
			return result, err
		}
		if err := to.await(len(result.acknowledged)); err != nil {
			return result, err
		}
		result.p50, result.p99 = percentiles(delaysBetween(&acknowledgedAt, &forwardedAt))
		return result, nil
	})
}

// drain measures the rate at which waiting runs are worked off.
func (b *bench) drain(runs int) func(setup) (sample, error) {
	return func(s setup) (sample, error) {
		s.filled = filling{events: runs, waiting: true}
		return b.withFlow(s, nil, func(_ *process, _ string, to *sink) (sample, error) { return to.drain(runs) })
	}
}

// soak watches memory and the WAL through a long run of many connections.
func (b *bench) soak(s setup) (sample, error) {
	const soak = 2 * time.Minute
	return b.withHookonce(s, func(p *process, db string) (sample, error) {
		var memory, wal [5]float64
		var watching sync.WaitGroup
		watching.Go(func() {
			start := time.Now()
			for time.Since(start) < soak {
				fifth := min(5*time.Since(start)/soak, 4)
				memory[fifth] = max(memory[fifth], p.megabytes("VmRSS"))
				if info, err := os.Stat(db + "-wal"); err == nil {
					wal[fifth] = max(wal[fifth], float64(info.Size())/1e6)
				}
				time.Sleep(250 * time.Millisecond)
			}
		})
		result, err := load{connections: 2000, duration: soak}.send(p.addr)
		watching.Wait()
		result.note = fmt.Sprintf("%d events; slowest answer %v; most MB in each fifth: resident %.0f, WAL %.0f",
			len(result.acknowledged), result.slowest.Round(time.Millisecond), memory, wal)
		return result, err
	})
}

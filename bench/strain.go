package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// busy compares answers while 200 steps are at work with answers while none is.
// Its latencies are those of the busy part.
func (b *bench) busy(s setup) (sample, error) {
	return withSink(nil, func(to *sink) (sample, error) {
		s.config = manyFlows(to)
		return b.withHookonce(s, func(p *process, _ string) (sample, error) {
			const withFlows, withoutFlows = "source0", "source1"
			// A node is not idle while it starts, and slow answers then would flatter the ratio.
			warmUp := load{connections: 4, duration: 5 * time.Second, path: withoutFlows}
			if _, err := warmUp.send(p.addr); err != nil {
				return sample{}, err
			}
			l := load{connections: 4, jobsEach: 25, duration: patience, path: withoutFlows}
			idle, err := l.send(p.addr)
			if err != nil {
				return idle, err
			}
			l.path = withFlows
			busy, err := l.send(p.addr)
			if err != nil {
				return busy, err
			}
			busy.acknowledged = append(busy.acknowledged, idle.acknowledged...)
			busy.note = fmt.Sprintf("median answer %.1f ms idle and %.1f ms busy, %.2f×; %d steps ran meanwhile",
				idle.p50.Seconds()*1000, busy.p50.Seconds()*1000, busy.p50.Seconds()/idle.p50.Seconds(), to.received.Load())
			return busy, nil
		})
	})
}

// manyFlows returns a configuration of 100 sources, and 50 flows of four steps on the first.
func manyFlows(to *sink) string {
	var config strings.Builder
	config.WriteString("sources:\n")
	for source := range 100 {
		fmt.Fprintf(&config, "  source%d: {provider: sume}\n", source)
	}
	config.WriteString("flows:\n")
	for flow := range 50 {
		fmt.Fprintf(&config, "  flow%d:\n    source: source0\n    events: [job.completed]\n    steps:\n", flow)
		for step := range 4 {
			fmt.Fprintf(&config, "      - {name: step%d, forward: 'http://%s/'}\n", step, to.Addr())
		}
	}
	return config.String()
}

// heavy drains large bodies with a concurrency that would let all of them be in
// memory at once. The backend takes its time, so that work in hand can pile up.
func (b *bench) heavy(s setup) (sample, error) {
	const bodies = 300
	s.filled = filling{events: bodies, waiting: true, padding: 4e6}
	slowly := func([]byte) { time.Sleep(250 * time.Millisecond) }
	return withSink(slowly, func(to *sink) (sample, error) {
		s.config = flowOf(forwardTo(to, 1000))
		return b.withHookonce(s, func(*process, string) (sample, error) { return to.drain(bodies) })
	})
}

// snapshot drains while another session holds a snapshot, as pg_dump does, so that
// PostgreSQL cannot remove the rows that finished runs leave at the head of the queue.
func (b *bench) snapshot(s setup) (sample, error) {
	runs := *backlog
	s.filled = filling{events: runs, waiting: true}
	return b.withFlow(s, nil, func(_ *process, address string, to *sink) (sample, error) {
		db, err := openRaw(address)
		if err != nil {
			return sample{}, err
		}
		defer db.Close()
		held, err := db.BeginTx(context.Background(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
		if err != nil {
			return sample{}, err
		}
		defer func() { _ = held.Rollback() }()
		if _, err := held.Exec(`SELECT 1`); err != nil { // The first statement takes the snapshot.
			return sample{}, err
		}

		var readings []reading
		for tenth := range 11 {
			if err := to.await(runs * tenth / 10); err != nil {
				return sample{}, err
			}
			r, err := takeReading(db)
			if err != nil {
				return sample{}, err
			}
			readings = append(readings, r)
		}
		return summarize(readings, runs)
	})
}

// A reading is PostgreSQL's count of the work so far. Sessions report up to a second
// late, but they report both figures together, so the ratio holds.
type reading struct {
	at           time.Time
	blocks, runs int
}

func takeReading(db *sql.DB) (reading, error) {
	r := reading{at: time.Now()}
	err := db.QueryRow(`SELECT
			(SELECT sum(heap_blks_read + heap_blks_hit + coalesce(idx_blks_read + idx_blks_hit, 0))
				FROM pg_statio_user_tables WHERE schemaname = 'hookonce'),
			(SELECT n_tup_ins FROM pg_stat_user_tables WHERE schemaname = 'hookonce' AND relname = 'attempts')`,
	).Scan(&r.blocks, &r.runs)
	return r, err
}

// summarize compares the first part of a drain with the last. Each is the shortest
// stretch between readings that has a twentieth of the runs.
func summarize(readings []reading, runs int) (sample, error) {
	first := readings[0]
	last := readings[len(readings)-1]
	firstEnd := slices.IndexFunc(readings, func(r reading) bool { return r.runs-first.runs >= runs/20 })
	lastStart := slices.IndexFunc(readings, func(r reading) bool { return last.runs-r.runs < runs/20 }) - 1
	if firstEnd < 0 || lastStart < firstEnd {
		return sample{}, errors.New("the drain was too short for PostgreSQL's statistics; raise -backlog")
	}
	early := blocksPerRun(first, readings[firstEnd])
	late := blocksPerRun(readings[lastStart], last)
	return sample{
		rate: float64(runs) / last.at.Sub(first.at).Seconds(),
		note: fmt.Sprintf("blocks read for each run: %.0f at first and %.0f at last, %.2f×", early, late, late/early),
	}, nil
}

func blocksPerRun(from, to reading) float64 {
	return float64(to.blocks-from.blocks) / float64(to.runs-from.runs)
}

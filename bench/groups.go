package main

import (
	"database/sql"
	"fmt"
	"time"
)

const runsPerGroup = 10

// serialConfig has alerts on, since their checks count the runs that wait.
const serialConfig = `alerts: {backlog: 15m}
flows: {deliver: {events: [job.completed], serial: "body:customer", steps: [%s]}}`

// An arrangement is what a filling's waiting runs are turned into.
type arrangement int

const (
	allDue arrangement = iota
	allDone
	allDelayed   // For a day.
	inGroups     // Of runsPerGroup each, dealt out in turn.
	inStuckGroup // One group, whose first run is dead.
)

// arrange writes the rows as Hookonce would have left them. The events' ids have no gaps.
func (f filling) arrange(tx *sql.Tx) error {
	for _, statement := range f.arrangingStatements() {
		if _, err := tx.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

func (f filling) arrangingStatements() []string {
	switch f.arranged {
	case allDone:
		return []string{`UPDATE runs SET state = 'done', due_at = NULL`}
	case allDelayed:
		due := time.Now().Add(24 * time.Hour).UnixMicro()
		return []string{fmt.Sprintf(`UPDATE runs SET waits_for = 'delay', due_at = %d, since = %[1]d`, due)}
	case inGroups:
		return groupingStatements(max(f.events/runsPerGroup, 1))
	case inStuckGroup:
		return append(groupingStatements(1), `UPDATE runs SET state = 'dead', due_at = NULL WHERE turn = 1`)
	default:
		return nil
	}
}

func groupingStatements(groups int) []string {
	const nth = `(event_id - (SELECT min(event_id) FROM runs))`
	return []string{
		fmt.Sprintf(`UPDATE runs SET grp = 'cus_' || (%s %% %d), turn = %[1]s / %[2]d + 1`, nth, groups),
		`UPDATE runs SET waits_for = 'turn', due_at = NULL WHERE turn > 1`,
		`INSERT INTO turns (flow, grp, turn, event_id) SELECT flow, grp, turn, event_id FROM runs`,
	}
}

// groups compares the drain of runs in groups with that of as many runs in none.
func (b *bench) groups(s setup) (sample, error) {
	return compare("with no groups", allDue, inGroups, func(a arrangement) (sample, error) {
		s.filled = filling{events: *backlog, waiting: true, arranged: a}
		return b.withSerialFlow(s, func(_ *process, _ string, to *sink) (sample, error) { return to.drain(*backlog) })
	})
}

// besideWaiting measures how fast new events are accepted and forwarded while other runs of
// the same step must wait. It compares that with the same store in which those runs are done.
func (b *bench) besideWaiting(runs int, waiting arrangement) func(setup) (sample, error) {
	l := load{connections: 64, jobsEach: max(*backlog/64, 1), duration: patience}
	return func(s setup) (sample, error) {
		return compare("when those runs are done", allDone, waiting, func(a arrangement) (sample, error) {
			s.filled = filling{events: runs, waiting: true, arranged: a}
			return b.withSerialFlow(s, func(p *process, db string, to *sink) (sample, error) {
				// A node looks through its delayed runs as it starts, and then only once an hour.
				time.Sleep(*duration)
				start := time.Now()
				result, err := l.send(p.addr)
				if err != nil {
					return result, err
				}
				if err := to.await(len(result.acknowledged)); err != nil {
					return result, err
				}
				result.rate = float64(len(result.acknowledged)) / time.Since(start).Seconds()
				if a == allDone {
					return result, nil
				}
				return result, checkStillWaiting(db, runs)
			})
		})
	}
}

// withSerialFlow is [bench.withFlow] for a serial flow. The jobs that a load sends have no group.
func (b *bench) withSerialFlow(s setup, fn func(*process, string, *sink) (sample, error)) (sample, error) {
	return withSink(nil, func(to *sink) (sample, error) {
		s.config = fmt.Sprintf(serialConfig, forwardTo(to, stepConcurrency))
		return b.withHookonce(s, func(p *process, db string) (sample, error) { return fn(p, db, to) })
	})
}

// compare measures two arrangements. It returns the subject's sample, with the control's figures in its note.
func compare(what string, control, subject arrangement, measure func(arrangement) (sample, error)) (sample, error) {
	base, err := measure(control)
	if err != nil {
		return base, err
	}
	result, err := measure(subject)
	result.note = fmt.Sprintf("%.2f× the %s a second %s; peak %.0f MB against %.0f",
		result.rate/base.rate, whole(base.rate), what, result.peakMB, base.peakMB)
	return result, err
}

// checkStillWaiting fails if any of the runs that were to wait has been sent on.
func checkStillWaiting(address string, want int) error {
	db, err := openRaw(address)
	if err != nil {
		return err
	}
	defer db.Close()
	var got int
	query := `SELECT count(*) FROM ` + table(address, "runs") + ` WHERE waits_for <> '' OR state = 'dead'`
	if err := db.QueryRow(query).Scan(&got); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%d runs are delayed, held or dead, and %d should be", got, want)
	}
	return nil
}

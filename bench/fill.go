package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// In a store that has been worked, one run in twenty is dead, and the newest still wait.
const (
	deadEvery   = 20
	waitingRuns = 6000
)

// A filling is what a store holds before a run.
type filling struct {
	events  int
	padding int  // Spaces after each body.
	waiting bool // Each event has a run.
	worked  bool // Each event has a label, and most runs are done.

	pruned int // Older events besides, whose runs are done and whose bodies retention has removed.

	expectations int // Open ones, of jobs that have no event.

	keptFiles bool // Each event has a file.

	arranged arrangement
}

// fill makes a store that binary can open, whichever format it has. The binary makes
// the tables, and the rows have only the columns of format 1, which every format keeps.
func (b *bench) fill(binary, db string, f filling) error {
	log.Printf("filling a store with %d events", f.events+f.pruned)
	if err := b.importOneKey(binary, db); err != nil {
		return err
	}
	if err := f.insertInto(db); err != nil {
		return err
	}
	// The next key makes SQLite's index catch up, which must not be part of a run.
	return b.importOneKey(binary, db)
}

func (b *bench) importOneKey(binary, db string) error {
	file := filepath.Join(b.dir, "keys.txt")
	if err := os.WriteFile(file, []byte(newJobID()+"\n"), 0o600); err != nil {
		return err
	}
	return runCommand(binary, "import", "--keys", file, "--db", db)
}

func (f filling) insertInto(address string) error {
	db, err := openRaw(address)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if isPostgres(address) {
		if _, err := tx.Exec(`SET LOCAL search_path = hookonce`); err != nil {
			return err
		}
	}
	if err := insertPruned(tx, f.pruned); err != nil {
		return err
	}
	if err := f.insertRows(tx); err != nil {
		return err
	}
	if err := insertExpectations(tx, f.expectations); err != nil {
		return err
	}
	if f.keptFiles {
		if err := insertKeptFiles(tx); err != nil {
			return err
		}
	}
	if err := f.arrange(tx); err != nil {
		return err
	}
	if isPostgres(address) {
		// A store that grew over time has statistics, and here they would come at a random moment.
		if _, err := tx.Exec(`ANALYZE events, bodies, runs`); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// insertPruned adds events from a year ago. One in ten has had a duplicate.
func insertPruned(tx *sql.Tx, count int) error {
	if count == 0 {
		return nil
	}
	_, err := tx.Exec(fmt.Sprintf(`WITH RECURSIVE numbers (n) AS
		(SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
		INSERT INTO events (source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
		SELECT 'sume', 'job_from_a_year_ago_' || n, 'job.completed', 'webhook', '{}',
			CASE WHEN n %% 10 = 0 THEN 2 ELSE 1 END, %d + n, %[2]d + n
		FROM numbers`, count, time.Now().AddDate(-1, 0, 0).UnixMicro()))
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO runs (event_id, flow, step, state, since)
		SELECT id, 'deliver', 'forward', 'done', received_at FROM events WHERE origin = 'webhook'`)
	return err
}

func (f filling) insertRows(tx *sql.Tx) error {
	insertEvent, err := tx.Prepare(`INSERT INTO events
		(source, key, type, origin, labels, deliveries, received_at, last_delivery_at)
		VALUES ('sume', $1, 'job.completed', 'webhook', $2, 1, $3, $3) RETURNING id`)
	if err != nil {
		return err
	}
	insertBody, err := tx.Prepare(`INSERT INTO bodies (event_id, stored_at, content_type, headers, body)
		VALUES ($1, $2, 'application/json', '{}', $3)`)
	if err != nil {
		return err
	}
	insertLabel, err := tx.Prepare(`INSERT INTO labels (event_id, name, value) VALUES ($1, 'order', $2)`)
	if err != nil {
		return err
	}
	insertRun, err := tx.Prepare(`INSERT INTO runs (event_id, flow, step, state, due_at, since)
		VALUES ($1, 'deliver', 'forward', $2, $3, $4)`)
	if err != nil {
		return err
	}

	padding := bytes.Repeat([]byte(" "), f.padding)
	for n := range f.events {
		key := newJobID()
		now := time.Now().UnixMicro()
		labels := "{}"
		if f.worked {
			now -= (time.Hour + time.Duration(f.events-n)*time.Second).Microseconds()
			labels = fmt.Sprintf(`{"order":"%d"}`, n)
		}
		var id int64
		if err := insertEvent.QueryRow(key, labels, now).Scan(&id); err != nil {
			return err
		}
		if _, err := insertBody.Exec(id, now, append(appendBody(nil, key), padding...)); err != nil {
			return err
		}
		if f.worked {
			if _, err := insertLabel.Exec(id, strconv.Itoa(n)); err != nil {
				return err
			}
		}
		if f.waiting {
			state := f.stateOf(n)
			due := sql.NullInt64{Int64: now, Valid: state == "waiting"}
			if _, err := insertRun.Exec(id, state, due, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// stateOf returns the state of the nth event's run.
func (f filling) stateOf(n int) string {
	switch {
	case f.worked && n%deadEvery == 0:
		return "dead"
	case !f.worked || n >= f.events-waitingRuns:
		return "waiting"
	default:
		return "done"
	}
}

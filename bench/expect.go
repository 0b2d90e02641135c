package main

import (
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"
)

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

// meetExpectations measures deliveries that each meet one of a million open expectations,
// just after deliveries to a store with none.
func (b *bench) meetExpectations(s setup) (sample, error) {
	l := load{connections: 64, duration: *duration}
	none, err := b.accept(l)(s)
	if err != nil {
		return none, err
	}
	var sent atomic.Int64
	l.newID = func() string { return expectedJobID(int(sent.Add(1) - 1)) }
	s.filled = filling{events: 1, expectations: *million}
	result, err := b.accept(l)(s)
	if sent.Load() > int64(*million) {
		err = errors.Join(err, errors.New("there were more deliveries than expectations; raise -million"))
	}
	result.note = shareOf(result, none)
	return result, err
}

func shareOf(result, none sample) string {
	return fmt.Sprintf("%.0f%% of the %s a second with none", 100*result.rate/none.rate, whole(none.rate))
}

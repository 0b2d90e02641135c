package sqlite

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// This file says the store's statements the way that SQLite runs them best.

var lockingClause = regexp.MustCompile(`\sFOR UPDATE[^)]*`)

var plannerHints = strings.NewReplacer(
	// CROSS JOIN keeps tables in the order in which they are written.
	"LEFT JOIN ", "LEFT JOIN ", "CROSS JOIN ", "CROSS JOIN ", "JOIN ", "CROSS JOIN ",
	// SQLite plans a statement again whenever a bare LIMIT ? is given a value.
	"LIMIT ?", "LIMIT ? + 0", "OFFSET ?", "OFFSET ? + 0",
)

// translate returns a shared statement in SQLite's dialect. It needs no FOR UPDATE,
// as the one writer has every row locked already.
func translate(query string) string {
	return plannerHints.Replace(lockingClause.ReplaceAllString(query, ""))
}

// A rowStatement is a [store.Bulk] for one row.
type rowStatement struct {
	text    string
	columns []int // Which of the row's values each ? stands for.
}

var rowStatements sync.Map // By *store.Bulk.

func spell(b *store.Bulk) *rowStatement {
	if known, ok := rowStatements.Load(b); ok {
		return known.(*rowStatement)
	}
	var text string
	switch b.Kind {
	case store.Insert, store.InsertNew:
		names := b.ColumnNames()
		values := ":" + strings.ReplaceAll(names, ", ", ", :")
		row := "VALUES (" + values + ")"
		if b.Guard != "" {
			row = "SELECT " + values + " WHERE " + b.Guard
		}
		text = "INSERT INTO " + b.Table + " (" + names + ") " + row + b.OnConflict()
	case store.Update:
		text = "UPDATE " + b.Table + " SET " + b.Set + " WHERE " + b.Where
		if b.Guard != "" {
			text += " AND " + b.Guard
		}
	case store.Delete:
		text = "DELETE FROM " + b.Table + " WHERE " + b.Where
	case store.Lookup:
		text = b.Query
	}
	statement := new(rowStatement)
	statement.text = b.Bind(text, func(column int) string {
		statement.columns = append(statement.columns, column)
		return "?"
	})
	rowStatements.Store(b, statement)
	return statement
}

// StateIn implements store.Tx. SQLite uses a partial index only for a query that
// repeats its condition word for word, and there are two: runs_state and runs_dead.
func (*conn) StateIn(column string, states ...store.State) string {
	condition := column + " IN (" + store.StateList(states) + ")"
	if len(states) == 1 {
		condition = column + " = " + store.StateList(states)
	}
	if slices.Contains(states, store.Done) {
		return condition
	}
	return condition + " AND " + column + " <> 'done'"
}

// Queues implements store.Tx, with one seek in the index for each queue.
func (c *conn) Queues() (map[store.Queue]time.Time, error) {
	queues := map[store.Queue]time.Time{}
	var q store.Queue
	for {
		var due time.Time
		// A space sorts before every character that a name can have. SQLite would
		// answer the plainer (flow, step) > (?, ?) by walking the whole queue.
		found, err := store.Get(c, `SELECT flow, step, due_at FROM runs WHERE due_at IS NOT NULL AND (flow, step) >= (?, ?)
			ORDER BY flow, step, due_at LIMIT 1`, []any{q.Flow, q.Step + " "}, &q.Flow, &q.Step, store.Time(&due))
		if err != nil || !found {
			return queues, err
		}
		queues[q] = due
	}
}

// Lock implements store.Tx. The one writer has nobody to keep out.
func (*conn) Lock([]string) {}

// LockJobs implements store.Tx.
func (*conn) LockJobs([]string, bool) {}

// SendIn implements store.Tx.
func (c *conn) SendIn(query string, values []string, each func(store.Row) error) {
	c.sendErr = c.Query(query+` IN (SELECT value FROM json_each(?))`, []any{array(values)}, each)
}

// WriteProblem implements store.Tx. Only a write can show that the disk is full.
func (*conn) WriteProblem() (string, error) { return "", nil }

package postgres

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/store"
)

// This file says the store's statements the way that PostgreSQL runs them best.

// numbered turns each ? into $1, $2 and so on.
func numbered(query string) string {
	var b strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			b.WriteString("$" + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return b.String()
}

var setStatements sync.Map // By *store.Bulk.

// spell returns b as one statement that takes an array for each column. Each row
// that it returns ends with the number of the row of arguments that it is for.
func spell(b *store.Bulk) string {
	if known, ok := setStatements.Load(b); ok {
		return known.(string)
	}
	var arrays, names []string
	for i, column := range b.Columns {
		arrays = append(arrays, fmt.Sprintf("$%d", i+1))
		names = append(names, "in_"+column.Name)
	}
	unnest := "unnest(" + strings.Join(arrays, ", ") + ")"
	input := unnest + " WITH ORDINALITY AS input (" + strings.Join(names, ", ") + ", in_number)"
	bind := func(text string) string {
		return b.Bind(text, func(column int) string {
			if column == store.ClockColumn {
				return startTime
			}
			return names[column]
		})
	}

	var text string
	switch b.Kind {
	case store.Insert, store.InsertNew:
		rows := "SELECT * FROM " + unnest + " AS input (" + strings.Join(names, ", ") + ")"
		if b.Guard != "" {
			rows += " WHERE " + bind(b.Guard)
		}
		text = "INSERT INTO " + b.Table + " (" + b.ColumnNames() + ") " + rows + b.OnConflict()
	case store.Update:
		where := bind(guarded(b))
		if b.SkipLocked {
			input = "(SELECT input.* FROM " + input + " JOIN " + b.Table + " ON " + where +
				" FOR UPDATE OF " + b.Table + " SKIP LOCKED) AS input"
		}
		text = "UPDATE " + b.Table + " SET " + bind(b.Set) + " FROM " + input + " WHERE " + where + " RETURNING in_number"
	case store.Delete:
		text = "DELETE FROM " + b.Table + " USING " + input + " WHERE " + bind(b.Where)
	case store.Lookup:
		// OFFSET 0 keeps the planner from turning the lookups into one join of its own design.
		text = "SELECT found.*, in_number FROM " + input + ", LATERAL (SELECT * FROM (" + bind(b.Query) +
			") AS one OFFSET 0) AS found"
	}
	setStatements.Store(b, text)
	return text
}

// guarded returns the whole condition of an update. The CASE keeps the planner from finding rows by the
// guard. Where its statistics say that no run is running, it would compare each that is with every argument.
func guarded(b *store.Bulk) string {
	if b.Guard == "" {
		return b.Where
	}
	return b.Where + " AND CASE WHEN " + b.Guard + " THEN true END"
}

// A numberedRow is a row from a statement of spell's, which hides its last column.
type numberedRow struct{ pgx.Rows }

// index returns which row of arguments r is for, from 0.
func (r numberedRow) index() int {
	values := r.RawValues()
	return int(binary.BigEndian.Uint64(values[len(values)-1])) - 1
}

func (r numberedRow) Scan(dest ...any) error { return r.Rows.Scan(append(dest, nil)...) }

// StateIn implements store.Tx.
func (*transaction) StateIn(column string, states ...store.State) string {
	return column + " IN (" + store.StateList(states) + ")"
}

// Queues implements store.Tx. It skips through the index from queue to queue, in one round trip.
func (t *transaction) Queues() (map[store.Queue]time.Time, error) {
	const (
		head  = `SELECT flow, step, due_at FROM runs WHERE due_at IS NOT NULL`
		first = ` ORDER BY flow, step, due_at LIMIT 1`
	)
	queues := map[store.Queue]time.Time{}
	// A space sorts before every character that a name can have. PostgreSQL would
	// answer the plainer (flow, step) > (q.flow, q.step) by walking the whole queue.
	return queues, t.Query(`WITH RECURSIVE q AS ((`+head+first+`)
			UNION ALL SELECT next.* FROM q, LATERAL (`+head+` AND (flow, step) >= (q.flow, q.step || ' ')`+first+`) AS next
		) SELECT * FROM q`, nil, func(row store.Row) error {
		var q store.Queue
		var due time.Time
		err := row.Scan(&q.Flow, &q.Step, store.Time(&due))
		queues[q] = due
		return err
	})
}

const (
	// The classes keep Hookonce's advisory locks apart from the application's.
	lockClass    = 0x486b3178 // "Hk1x"
	jobLockClass = 0x486b316a // "Hk1j"
	// lockBuckets bounds the locks of one transaction, as the database has room for
	// only a few thousand. Names that share a bucket merely take turns.
	lockBuckets = 256
)

// Lock implements store.Tx.
func (t *transaction) Lock(names []string) { t.lock("pg_advisory_xact_lock", lockClass, names) }

// LockJobs implements store.Tx.
func (t *transaction) LockJobs(names []string, shared bool) {
	if shared {
		t.lock("pg_advisory_xact_lock_shared", jobLockClass, names)
	} else {
		t.lock("pg_advisory_xact_lock", jobLockClass, names)
	}
}

// lock takes its locks in order, so that nodes cannot deadlock.
func (t *transaction) lock(function string, class int, names []string) {
	buckets := make([]int64, len(names))
	for i, name := range names {
		buckets[i] = int64(crc32.ChecksumIEEE([]byte(name)) % lockBuckets)
	}
	slices.Sort(buckets)
	t.queueCommon(`SELECT count(`+function+`($1::int, bucket::int)) FROM unnest($2) AS bucket`,
		[]any{class, slices.Compact(buckets)}, nil)
}

// SendIn implements store.Tx.
func (t *transaction) SendIn(query string, values []string, each func(store.Row) error) {
	t.queueCommon(query+` = ANY ($1)`, []any{values}, each)
}

// WriteProblem implements store.Tx.
func (t *transaction) WriteProblem() (string, error) {
	var standby, readOnly bool
	var role, denied string
	_, err := store.Get(t, `SELECT pg_is_in_recovery(), current_setting('default_transaction_read_only')::bool,
			current_user::text, coalesce(string_agg(relname, ', ' ORDER BY relname), '')
		FROM pg_class WHERE relnamespace = 'hookonce'::regnamespace AND CASE relkind
			WHEN 'S' THEN NOT has_sequence_privilege(oid, 'USAGE, UPDATE')
			WHEN 'r' THEN relname <> 'format' AND NOT (
				has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'UPDATE')
				AND (relname IN ('events', 'runs', 'labels', 'conflicts') OR has_table_privilege(oid, 'DELETE')))
		END`, nil, &standby, &readOnly, &role, &denied)
	switch {
	case standby:
		return "the database is a standby, which takes no writes", err
	case readOnly:
		return "the database is read-only (default_transaction_read_only is on), as a managed one is when it is full", err
	case denied != "":
		const text = "the role %q may not write to these in the schema hookonce: %s; grant it the right"
		return fmt.Sprintf(text, role, denied), err
	default:
		return "", err
	}
}

package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hookonce/hookonce/internal/store"
)

// A transaction is a [store.Tx]. A real database is milliseconds away, so it holds
// statements back until an answer is needed, and sends them in one round trip.
type transaction struct {
	ctx  context.Context
	conn *pgx.Conn
	now  time.Time // Zero until the first round trip.

	prepares bool // Whether it may use prepared statements.

	queued  []statement
	lastTag pgconn.CommandTag
	err     error // Once it is set, nothing more is sent.
}

// A statement is one that has been held back.
type statement struct {
	query string
	parameters
	each       func(store.Row) error // Nil drops its rows.
	isPrepared bool
}

// queueSettings queues a statement that makes the settings, and reads Now from a clock.
func (t *transaction) queueSettings(clock, settings string) {
	t.queueCommon(`SELECT `+clock+`, `+settings, nil, func(row store.Row) error {
		columns := make([]any, len(row.(pgx.Rows).FieldDescriptions()))
		columns[0] = store.Time(&t.now)
		return row.Scan(columns...)
	})
}

func (t *transaction) Now() time.Time {
	if t.now.IsZero() {
		_ = t.Flush() // If it fails, so does whatever the time is used for.
	}
	return t.now
}

func (t *transaction) Exec(query string, args ...any) (int64, error) {
	if err := t.Query(query, args, nil); err != nil {
		return 0, err
	}
	return t.lastTag.RowsAffected(), nil
}

func (t *transaction) Query(query string, args []any, each func(store.Row) error) error {
	t.queue(numbered(query), args, each)
	return t.Flush()
}

func (t *transaction) SendQuery(query string, each func(store.Row) error) {
	t.queueCommon(query, nil, each)
}

func (t *transaction) Send(b *store.Bulk, rows [][]any, each func(int, store.Row) error) {
	var read func(store.Row) error
	if each != nil {
		read = func(row store.Row) error {
			result := numberedRow{row.(pgx.Rows)}
			return each(result.index(), result)
		}
	}
	t.queueCommon(spell(b), arraysOf(b.Columns, rows), read)
}

// queue holds a statement back until the next Flush.
func (t *transaction) queue(query string, args []any, each func(store.Row) error) {
	t.add(statement{query: query, each: each}, args)
}

// queueCommon is queue for a statement that is worth preparing. Its arguments always have the same types.
func (t *transaction) queueCommon(query string, args []any, each func(store.Row) error) {
	t.add(statement{query: query, each: each, isPrepared: t.prepares}, args)
}

func (t *transaction) add(s statement, args []any) {
	if t.err == nil {
		s.parameters, t.err = encode(t.conn.TypeMap(), args)
		t.queued = append(t.queued, s)
	}
}

func (t *transaction) Flush() error {
	if t.err != nil || len(t.queued) == 0 {
		return t.err
	}
	pipeline := t.conn.PgConn().StartPipeline(t.ctx)
	for _, s := range t.queued {
		t.send(pipeline, s)
	}
	err := pipeline.Sync()
	for _, s := range t.queued {
		if err == nil {
			err = t.receive(pipeline, s)
		}
	}
	t.err = classify(cmp.Or(err, pipeline.Close()))
	t.queued = nil
	if t.err != nil {
		preparedOn(t.conn.PgConn()).expire() // The database has skipped all that followed the error.
	}
	return t.err
}

var allBinary = []int16{pgx.BinaryFormatCode}

func (t *transaction) send(pipeline *pgconn.Pipeline, s statement) {
	if !s.isPrepared {
		pipeline.SendQueryParams(s.query, s.values, s.types, allBinary, allBinary)
		return
	}
	name, mustPrepare := preparedOn(t.conn.PgConn()).lookUp(s.query)
	if mustPrepare {
		pipeline.SendDeallocate(name)
		pipeline.SendPrepare(name, s.query, s.types)
	}
	pipeline.SendQueryPrepared(name, s.values, allBinary, allBinary)
}

// receive reads the result of s, which may follow the answers to its preparation.
func (t *transaction) receive(pipeline *pgconn.Pipeline, s statement) error {
	for {
		answer, err := pipeline.GetResults()
		if err != nil {
			return err
		}
		switch answer := answer.(type) {
		case *pgconn.ResultReader:
			return t.read(answer, s.each)
		case nil:
			return errors.New("the database gave no result for a statement")
		}
	}
}

// read hands the rows of one statement to each.
func (t *transaction) read(result *pgconn.ResultReader, each func(store.Row) error) error {
	rows := pgx.RowsFromResultReader(t.conn.TypeMap(), result)
	defer rows.Close()
	for each != nil && rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	rows.Close()
	t.lastTag = rows.CommandTag()
	return rows.Err()
}

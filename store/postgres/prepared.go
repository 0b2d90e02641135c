package postgres

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Without prepared statements, accepting and working off jobs take about a quarter more CPU.
// The cache of pgx does not fit: it would prepare a statement before the transaction has set its
// search path, and keep a plan for as long as the connection lasts.

// planLifetime is short because a queue can grow from nothing in seconds, and a plan
// that was made for an empty table may read the whole of a full one.
const planLifetime = time.Second

// preparedStatements is what the store has prepared on one connection, by text.
type preparedStatements map[string]*preparedStatement

type preparedStatement struct {
	name string
	at   time.Time
}

func preparedOn(conn *pgconn.PgConn) preparedStatements {
	const key = "hookonce.prepared"
	if conn.CustomData()[key] == nil {
		conn.CustomData()[key] = preparedStatements{}
	}
	return conn.CustomData()[key].(preparedStatements)
}

// lookUp returns the name for a statement, and reports whether the caller has to prepare it anew.
func (all preparedStatements) lookUp(query string) (name string, mustPrepare bool) {
	s := all[query]
	if s == nil {
		s = &preparedStatement{name: "hookonce_" + strconv.Itoa(len(all))}
		all[query] = s
	}
	if time.Since(s.at) < planLifetime {
		return s.name, false
	}
	s.at = time.Now()
	return s.name, true
}

// expire has every statement prepared anew before its next use.
func (all preparedStatements) expire() {
	for _, s := range all {
		s.at = time.Time{}
	}
}

// hasOwnSessions reports whether a connection keeps its session. Behind a pooler it does
// not, and a prepared statement or a LISTEN would pass to another client. A pooler has
// to greet its clients with process ids of its own making.
func hasOwnSessions(ctx context.Context, c *connections) (bool, error) {
	conn, release, err := c.acquire(ctx)
	if err != nil {
		return false, classify(err)
	}
	defer release()
	var pid uint32
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&pid)
	return pid == conn.Conn().PgConn().PID(), classify(err)
}

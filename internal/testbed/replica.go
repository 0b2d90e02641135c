package testbed

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

// A Replica is a PostgreSQL server that follows another by asynchronous streaming replication.
type Replica struct {
	*PostgresServer
	primary *PostgresServer
}

// Replica starts a replica of the server.
func (pg *PostgresServer) Replica(t testing.TB) *Replica {
	t.Helper()
	server := startCluster(t, "pg_basebackup", "-d", adminURL(pg.Addr), "--write-recovery-conf", "--checkpoint=fast")
	return &Replica{PostgresServer: server, primary: pg}
}

// FallBehind waits until the replica has all that is committed so far, and then stops the replication.
func (r *Replica) FallBehind() {
	r.t.Helper()
	position := r.primary.query(`SELECT pg_current_wal_lsn()::text`)
	r.await("the replica to catch up", `pg_last_wal_replay_lsn() >= '`+position+`'`)
	if err := execute(adminURL(r.Addr), `ALTER SYSTEM SET primary_conninfo = ''`); err != nil {
		r.t.Fatal(err)
	}
	r.await("the replica to reload its settings", `pg_reload_conf()`)
	r.await("the replication to stop", `NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
}

// Promote makes the replica a primary. What it has not received is lost.
func (r *Replica) Promote() {
	r.t.Helper()
	r.await("the promotion", `pg_promote()`)
}

// await waits until an SQL condition is true.
func (pg *PostgresServer) await(what, condition string) {
	pg.t.Helper()
	Eventually(pg.t, what, func() bool { return pg.query(`SELECT (`+condition+`)::text`) == "true" })
}

// query returns the one text value that a query selects.
func (pg *PostgresServer) query(query string) (value string) {
	pg.t.Helper()
	ctx := pg.t.Context()
	conn, err := pgx.Connect(ctx, adminURL(pg.Addr))
	if err != nil {
		pg.t.Fatal(err)
	}
	defer conn.Close(ctx)
	if err := conn.QueryRow(ctx, query).Scan(&value); err != nil {
		pg.t.Fatalf("%s: %v", query, err)
	}
	return value
}

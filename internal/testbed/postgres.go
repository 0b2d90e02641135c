package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A PostgresServer is a PostgreSQL server on loopback, which syncs its commits as in production.
type PostgresServer struct {
	// Addr is its host and port.
	Addr string

	t         testing.TB
	dir, port string
	process   *process
	databases atomic.Int64
	emptied   chan string // The URLs of databases that [PostgresServer.Borrow] has got back.
}

// Postgres starts a server on a new cluster.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	SkipIfShort(t, "it starts PostgreSQL")
	return startCluster(t, "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale")
}

// startCluster has one of PostgreSQL's programs make a cluster, and starts a server on it.
func startCluster(t testing.TB, program string, args ...string) *PostgresServer {
	t.Helper()
	pg := &PostgresServer{t: t, dir: shortTempDir(t), emptied: make(chan string, 64)}
	create := unprivileged(t, pg.dir, postgresProgram(t, program), append(args, "-D", "data", "--no-sync")...)
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	for range 3 {
		pg.port = FreePorts(t, 1)[0]
		pg.Addr = "127.0.0.1:" + pg.port
		if pg.tryStart() {
			return pg
		}
	}
	t.Fatal("PostgreSQL does not start")
	return nil
}

// Start starts the server again after Crash.
func (pg *PostgresServer) Start() {
	pg.t.Helper()
	if !pg.tryStart() {
		pg.t.Fatal("PostgreSQL does not start again")
	}
}

func (pg *PostgresServer) tryStart() bool {
	cmd := unprivileged(pg.t, pg.dir, postgresProgram(pg.t, "postgres"),
		"-D", "data", "-p", pg.port, "-k", pg.dir, "-c", "listen_addresses=127.0.0.1", "-c", "max_connections=300")
	pg.process = start(pg.t, cmd)
	pg.t.Cleanup(pg.Crash) // Unlike a kill, this also ends its children and frees its shared memory.
	return pg.process.await(pg.t, func() error { return execute(adminURL(pg.Addr), "SELECT") })
}

// Crash stops the server in immediate mode: nothing more is written, and the
// next start recovers from the log.
func (pg *PostgresServer) Crash() {
	_ = pg.process.cmd.Process.Signal(syscall.SIGQUIT)
	<-pg.process.exited
}

// Database makes an empty database and returns its URL.
func (pg *PostgresServer) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", pg.databases.Add(1))
	if err := execute(adminURL(pg.Addr), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return databaseURL(pg.Addr, name)
}

// Borrow returns the URL of an empty database that a later test may get again, which costs far
// less than a new one. The test must change nothing outside the schema hookonce.
func (pg *PostgresServer) Borrow(t testing.TB) string {
	t.Helper()
	var url string
	select {
	case url = <-pg.emptied:
	default:
		url = pg.Database(t)
	}
	t.Cleanup(func() {
		if err := execute(url, "DROP SCHEMA IF EXISTS hookonce CASCADE"); err != nil {
			t.Errorf("emptying the database: %v", err)
			return
		}
		select {
		case pg.emptied <- url:
		default:
		}
	})
	return url
}

// bouncerSettings takes the server's port and then PgBouncer's.
const bouncerSettings = `[databases]
* = host=127.0.0.1 user=postgres port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
max_client_conn = 500
server_round_robin = 1
`

// Bouncer starts PgBouncer in transaction mode in front of the server, and returns its
// host and port. Its pools are small, so that clients do change sessions.
func (pg *PostgresServer) Bouncer(t testing.TB) (addr string) {
	t.Helper()
	dir := shortTempDir(t)
	for range 3 {
		port := FreePorts(t, 1)[0]
		settings := fmt.Sprintf(bouncerSettings, pg.port, port)
		if err := os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(settings), 0o644); err != nil {
			t.Fatal(err)
		}
		addr = "127.0.0.1:" + port
		bouncer := start(t, unprivileged(t, dir, Program(t, "pgbouncer"), "pgbouncer.ini"))
		if bouncer.await(t, func() error { return execute(adminURL(addr), "SELECT") }) {
			return addr
		}
	}
	t.Fatal("PgBouncer does not start")
	return ""
}

func databaseURL(addr, name string) string {
	return "postgres://postgres@" + addr + "/" + name + "?sslmode=disable"
}

// adminURL names the database that every cluster has.
func adminURL(addr string) string { return databaseURL(addr, "postgres") }

func execute(url, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement, pgx.QueryExecModeSimpleProtocol)
	return err
}

// postgresProgram finds one of the server's programs, which Debian does not put on PATH.
func postgresProgram(t testing.TB, name string) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); found != nil {
		return found[len(found)-1]
	}
	return Program(t, name)
}

// unprivileged prepares a command for a program that refuses to run as root. If the tests
// run as root, the command runs as the user postgres, who becomes the owner of dir.
func unprivileged(t testing.TB, dir, path string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(path, args...)
	cmd.Dir = dir
	if os.Geteuid() != 0 {
		return cmd
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		Missing(t, "PostgreSQL does not run as root, and there is no user postgres")
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	if err := os.Chown(dir, uid, gid); err != nil {
		t.Fatal(err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	return cmd
}

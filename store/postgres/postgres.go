// Package postgres keeps an inbox in PostgreSQL, where any number of nodes can share it.
//
// Its tables are in a schema of their own, "hookonce". It keeps no state in a
// session, so it works through a pooler in transaction mode, and it turns
// synchronous_commit on for its own transactions wherever that is off.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store"
)

// Open connects to the database at url, such as postgres://user:password@host/name,
// and makes the store there or brings its format up to date. The URL takes pgx's
// options; pool_max_conns is 10 by default.
func Open(ctx context.Context, url string) (*hookonce.Store, error) { return open(ctx, url, true) }

// OpenExisting is like [Open], but fails where there is no store yet.
func OpenExisting(ctx context.Context, url string) (*hookonce.Store, error) {
	return open(ctx, url, false)
}

// New is like [Open] on a pool of the caller's, which closing the store leaves open.
// A running inbox holds one more connection, outside the pool, to hear of new work.
func New(ctx context.Context, pool *pgxpool.Pool) (*hookonce.Store, error) {
	return prepare(ctx, newDB(pool, false), true)
}

func open(ctx context.Context, url string, mayBeNew bool) (*hookonce.Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, badURL(url, err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = 10
	}
	conn := config.ConnConfig
	if !strings.Contains(url, "default_query_exec_mode") {
		// Steps share these connections, and a pooler could lose their prepared statements.
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 5*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "hookonce")
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return prepare(ctx, newDB(pool, true), mayBeNew)
}

// badURL says what is wrong with a URL that pgx cannot parse. Pgx's error quotes the URL, or
// parts of it, so its cause is passed on only where it is plain which part is the password.
func badURL(text string, err error) error {
	u, urlErr := url.Parse(text)
	isPlain := urlErr == nil && u.Host != "" &&
		!strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") && !strings.Contains(u.RawQuery, "password")
	if cause, ok := errors.AsType[*pgconn.ParseConfigError](err); ok && isPlain {
		cause.ConnString = "the PostgreSQL URL"
		return cause
	}
	return errors.New("the PostgreSQL URL must look like postgres://user:password@host:5432/name?sslmode=require, " +
		"with any / ? # @ or % in the password percent-encoded")
}

func prepare(ctx context.Context, d *db, mayBeNew bool) (_ *hookonce.Store, err error) {
	d.hasOwnSessions, err = hasOwnSessions(ctx, d.connections)
	if err == nil {
		err = migrate(ctx, d, mayBeNew)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return store.Open(ctx, d)
}

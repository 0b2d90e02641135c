package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hookonce/hookonce/internal/testbed"
)

// emptyDatabase returns the URL of a database with no store in it.
func (b *bench) emptyDatabase() (string, error) {
	if b.database == "" {
		owner := serverOwner{bench: b}
		b.database = testbed.Postgres(owner).Database(owner)
	}
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, b.database)
	if err != nil {
		return "", err
	}
	_, err = conn.Exec(ctx, `DROP SCHEMA IF EXISTS hookonce CASCADE; CREATE SCHEMA hookonce`)
	return b.database, errors.Join(err, conn.Close(ctx))
}

// behindLink returns a URL that reaches the same database, a round trip away.
func (b *bench) behindLink(database string, roundTrip time.Duration) (string, error) {
	u, err := url.Parse(database)
	if err != nil {
		return "", err
	}
	server := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5432"))
	u.Host = testbed.Link{RoundTrip: roundTrip}.To(serverOwner{bench: b}, server)
	return u.String(), nil
}

// A serverOwner stands in for a test, so that the benchmark can use the testbed's servers.
type serverOwner struct {
	testing.TB
	bench *bench
}

func (serverOwner) Helper()                             {}
func (serverOwner) Context() context.Context            { return context.Background() }
func (serverOwner) Logf(format string, args ...any)     { log.Printf(format, args...) }
func (o serverOwner) Cleanup(fn func())                 { o.bench.cleanups = append(o.bench.cleanups, fn) }
func (o serverOwner) Skip(args ...any)                  { o.Fatal(args...) }
func (o serverOwner) Fatalf(format string, args ...any) { o.Fatal(fmt.Sprintf(format, args...)) }

func (o serverOwner) Fatal(args ...any) {
	o.bench.close()
	log.Fatal(args...)
}

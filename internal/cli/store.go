package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/store/postgres"
	"github.com/hookonce/hookonce/store/sqlite"
)

// A location is the value of --db.
type location string

func (l location) isPostgres() bool { return config.IsPostgres(string(l)) }

// open opens the store, and makes it if there is none.
func (l location) open(ctx context.Context) (*hookonce.Store, error) {
	return l.openWith(ctx, sqlite.Open, postgres.Open)
}

func (l location) openExisting(ctx context.Context) (*hookonce.Store, error) {
	s, err := l.openWith(ctx, sqlite.OpenExisting, postgres.OpenExisting)
	if errors.Is(err, hookonce.ErrNoStore) {
		err = fmt.Errorf("%w; hookonce serve makes one, and --db names another", err)
	}
	return s, err
}

// An opener opens a store of one kind.
type opener func(ctx context.Context, where string) (*hookonce.Store, error)

func (l location) openWith(ctx context.Context, openSQLite, openPostgres opener) (*hookonce.Store, error) {
	if err := config.CheckDB(string(l)); err != nil {
		return nil, usageError{err}
	}
	if l.isPostgres() {
		return openPostgres(ctx, string(l))
	}
	return openSQLite(ctx, string(l))
}

// String says where the store is, for people. It leaves out any password.
func (l location) String() string {
	if l.isPostgres() || config.CheckDB(string(l)) != nil {
		if u, err := url.Parse(string(l)); err == nil && l.isPostgres() && !strings.Contains(u.Path, "@") {
			return "PostgreSQL at " + u.Host + u.Path
		}
		return "a database whose address is not well-formed"
	}
	if abs, err := filepath.Abs(string(l)); err == nil {
		return abs
	}
	return string(l)
}

// A runE is the body of a command.
type runE = func(cmd *cobra.Command, args []string) error

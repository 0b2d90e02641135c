package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/config"
)

// openForServer opens the store of c. A new store knows no keys, so one that is made by
// mistake has old jobs worked again. It is therefore announced, or refused if c says so.
func openForServer(ctx context.Context, c *config.Config, log *slog.Logger) (*hookonce.Store, error) {
	db := location(c.DB)
	s, err := db.openExisting(ctx)
	if !errors.Is(err, hookonce.ErrNoStore) {
		return s, err
	}
	if c.StoreMustExist {
		return nil, fmt.Errorf("there is no store at %s, and a new one there could be lost with the container; "+
			"if a volume is mounted there, set HOOKONCE_DB=%[1]s, "+
			"and for PostgreSQL set HOOKONCE_DB to its URL, or write db: ${DATABASE_URL} in the configuration", db)
	}
	s, err = db.open(ctx)
	if err == nil {
		log.Info("made a new, empty store; if you expected an existing one, stop and check db, " +
			"or old jobs will be worked again")
	}
	return s, err
}

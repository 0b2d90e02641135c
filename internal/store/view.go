package store

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/rename"
)

// A View is the store as it was at one moment. Its methods are the store's reads.
type View struct {
	tx      Tx
	aliases rename.Aliases
}

// Read returns what fn makes of one view. It holds up no write.
func Read[T any](ctx context.Context, s *Store, fn func(View) (T, error)) (T, error) {
	var answer T
	err := s.db.Read(ctx, func(tx Tx) (err error) {
		answer, err = fn(s.view(tx))
		return err
	})
	return answer, err
}

// Now returns the moment of the view, by the database's clock.
func (v View) Now() time.Time { return v.tx.Now() }

func (s *Store) view(tx Tx) View {
	aliases := s.aliases.Load()
	return View{tx: withAliases(tx, aliases), aliases: *aliases}
}

func (s *Store) read(ctx context.Context, fn func(View) error) error {
	return s.db.Read(ctx, func(tx Tx) error { return fn(s.view(tx)) })
}

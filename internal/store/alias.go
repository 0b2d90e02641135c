package store

import (
	"context"
	"slices"

	"github.com/hookonce/hookonce/internal/rename"
)

// The rows of a source that has been renamed stay under its first name, so a rename rewrites
// nothing, and nodes that have the old name and the new one share its keys. Everything
// above the transaction uses the present name, and this file translates.

// A SourceName marks an argument of a query as the name of a source. In a [Bulk], the column "source" is one.
type SourceName string

// SourceInto scans a column that holds the name of a source.
func SourceInto(name *string) *SourceName { return (*SourceName)(name) }

// HistorySetting names the setting that holds the store's [rename.History].
const HistorySetting = "names"

// History returns the names that the store's sources and steps have had.
func (v View) History() (*rename.History, error) {
	history := new(rename.History)
	_, err := Get(v, `SELECT value FROM settings WHERE name = ?`, []any{HistorySetting}, JSON(history))
	return history, err
}

// LoadAliases makes a store that has just been opened know its sources by their present names.
func (s *Store) LoadAliases(ctx context.Context) error {
	history, err := Read(ctx, s, View.History)
	if err == nil {
		s.SetAliases(history.Aliases())
	}
	return err
}

// SetAliases replaces the names by which this process knows the renamed sources.
func (s *Store) SetAliases(aliases rename.Aliases) { s.aliases.Store(&aliases) }

// withAliases returns tx, made to translate the names of renamed sources if there are any.
func withAliases(tx Tx, aliases rename.Aliases) Tx {
	if aliases.IsEmpty() {
		return tx
	}
	return aliasedTx{Tx: tx, aliases: aliases}
}

type aliasedTx struct {
	Tx
	aliases rename.Aliases
}

func (tx aliasedTx) Exec(query string, args ...any) (int64, error) {
	return tx.Tx.Exec(query, tx.storedArguments(args)...)
}

func (tx aliasedTx) Query(query string, args []any, each func(Row) error) error {
	return tx.Tx.Query(query, tx.storedArguments(args), tx.translating(each))
}

func (tx aliasedTx) SendIn(query string, values []string, each func(Row) error) {
	tx.Tx.SendIn(query, values, tx.translating(each))
}

func (tx aliasedTx) Send(b *Bulk, rows [][]any, each func(int, Row) error) {
	if column := slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == "source" }); column >= 0 {
		for _, row := range rows {
			row[column] = tx.aliases.Stored(row[column].(string))
		}
	}
	if each == nil {
		tx.Tx.Send(b, rows, nil)
		return
	}
	tx.Tx.Send(b, rows, func(i int, row Row) error { return each(i, aliasedRow{Row: row, aliases: tx.aliases}) })
}

func (tx aliasedTx) AddEvents(rows []EventRow) ([]Added, error) {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Source = tx.aliases.Stored(rows[i].Source)
	}
	return tx.Tx.AddEvents(rows)
}

func (tx aliasedTx) Find(keys ...string) ([]Ref, error) {
	refs, err := tx.Tx.Find(keys...)
	for i := range refs {
		refs[i].Source = tx.aliases.Present(refs[i].Source)
	}
	return refs, err
}

func (tx aliasedTx) FindForWrite(names []Name) (map[Name]int64, error) {
	stored := make([]Name, len(names))
	for i, name := range names {
		stored[i] = Name{Source: tx.aliases.Stored(name.Source), Key: name.Key}
	}
	ids, err := tx.Tx.FindForWrite(stored)
	found := map[Name]int64{}
	for i, name := range names {
		if id, ok := ids[stored[i]]; ok {
			found[name] = id
		}
	}
	return found, err
}

func (tx aliasedTx) storedArguments(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, ok := arg.(SourceName); ok {
			args[i] = tx.aliases.Stored(string(name))
		}
	}
	return args
}

func (tx aliasedTx) translating(each func(Row) error) func(Row) error {
	return func(row Row) error { return each(aliasedRow{Row: row, aliases: tx.aliases}) }
}

type aliasedRow struct {
	Row
	aliases rename.Aliases
}

func (r aliasedRow) Scan(dest ...any) error {
	err := r.Row.Scan(dest...)
	for _, into := range dest {
		if name, ok := into.(*SourceName); ok {
			*name = SourceName(r.aliases.Present(string(*name)))
		}
	}
	return err
}

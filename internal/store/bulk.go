package store

import (
	"regexp"
	"slices"
)

// A Bulk is a statement that runs for many rows of arguments. It is written once, with :name
// for each argument. SQLite runs in this process, so it runs the statement in a loop.
// PostgreSQL gets an array for each argument, and runs it once. See also [Statement].
type Bulk struct {
	Kind    BulkKind
	Columns []Column // The arguments of a row, in order.

	Table string // For all kinds but a lookup.
	Set   string // For an update.
	Where string // For an update or a delete. It finds the rows by an index.
	Guard string // For an insert or an update, if set. A row is written only if it meets this.
	Query string // For a lookup.
	// SkipLocked makes an update leave out rows that another session has locked.
	SkipLocked bool
}

// A BulkKind says what a [Bulk] does.
type BulkKind int

// The kinds.
const (
	Insert    BulkKind = iota // It ignores rows that the table has already.
	InsertNew                 // It is quicker, and is for rows that the table cannot have yet.
	Update
	Delete
	Lookup
)

// A Column is an argument of a [Bulk], or a column of a table. Its values are
// int64, string or []byte, as its type says, or nil.
type Column struct {
	Name string
	Type ColumnType
}

// A ColumnType is the type of a column, by its name in PostgreSQL.
type ColumnType string

// The column types.
const (
	Integer ColumnType = "bigint"
	Text    ColumnType = "text"
	Bytes   ColumnType = "bytea"
)

var placeholder = regexp.MustCompile(`:[a-z_]+`)

// ClockColumn stands for :clock, which any statement may name. It is [Tx.Now].
const ClockColumn = -1

// Bind replaces each :name in text with what toSQL returns for that column's index.
func (b *Bulk) Bind(text string, toSQL func(column int) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if name == ":clock" {
			return toSQL(ClockColumn)
		}
		i := slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name[1:] })
		if i < 0 {
			panic("store: a statement names " + name + ", which its row lacks")
		}
		return toSQL(i)
	})
}

// OnConflict returns the ending of an insert.
func (b *Bulk) OnConflict() string {
	if b.Kind == InsertNew {
		return ""
	}
	return " ON CONFLICT DO NOTHING"
}

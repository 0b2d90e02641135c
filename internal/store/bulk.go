package store

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"
)

// A Bulk is a statement that runs for many rows of arguments. It is written once,
// with :name for each argument. SQLite, which is a function call away, runs it in
// a loop. PostgreSQL gets an array for each argument, and runs it once.
type Bulk struct {
	Kind    BulkKind
	Columns []Column // The arguments of a row, in order.

	Table string // For all kinds but a lookup.
	Set   string // For an update.
	Where string // For an update or a delete. It finds the rows by an index.
	Guard string // For an insert or an update, if set. A row is written only if it meets this.
	Query string // For a lookup.
	// SkipLocked makes an update pass over rows that another session has locked.
	SkipLocked bool
}

// A BulkKind says what a [Bulk] does.
type BulkKind int

// The kinds.
const (
	Insert    BulkKind = iota // It passes over rows that are there already.
	InsertNew                 // It is for rows that cannot be there already, and spares the look for them.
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

// Bind replaces each :name in text with what spell returns for that column's index.
func (b *Bulk) Bind(text string, spell func(column int) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if name == ":clock" {
			return spell(ClockColumn)
		}
		i := slices.IndexFunc(b.Columns, func(c Column) bool { return c.Name == name[1:] })
		if i < 0 {
			panic("store: a statement names " + name + ", which its row lacks")
		}
		return spell(i)
	})
}

// OnConflict returns the ending of an insert.
func (b *Bulk) OnConflict() string {
	if b.Kind == InsertNew {
		return ""
	}
	return " ON CONFLICT DO NOTHING"
}

// A statement is a [Bulk] whose rows are structs of type R. Each field's db tag
// names its argument. A zero time.Time stands for NULL.
type statement[R any] struct {
	bulk   *Bulk
	fields [][]int // Where each column is in R.
}

func newStatement[R any](b Bulk) statement[R] {
	s := statement[R]{bulk: &b}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[R]()) {
		if name := field.Tag.Get("db"); name != "" {
			b.Columns = append(b.Columns, Column{Name: name, Type: columnTypeOf(field.Type)})
			s.fields = append(s.fields, field.Index)
		}
	}
	return s
}

func insertInto[R any](table string) statement[R] {
	return newStatement[R](Bulk{Kind: Insert, Table: table})
}

func insertNewInto[R any](table string) statement[R] {
	return newStatement[R](Bulk{Kind: InsertNew, Table: table})
}

func lookup[R any](query string) statement[R] {
	return newStatement[R](Bulk{Kind: Lookup, Query: query})
}

// send runs the statement for rows. See [Tx.Send].
func (s statement[R]) send(tx Tx, rows []R, each func(index int, result Row) error) {
	if len(rows) == 0 {
		return
	}
	width := len(s.fields)
	values := make([]any, len(rows)*width)
	table := make([][]any, len(rows))
	for i := range rows {
		row := reflect.ValueOf(&rows[i]).Elem()
		table[i] = values[i*width : (i+1)*width]
		for column, field := range s.fields {
			table[i][column] = valueOf(row.FieldByIndex(field))
		}
	}
	tx.Send(s.bulk, table, each)
}

// sendAndMark is send for a caller who needs no more than to know which rows
// changed or found something. The answer is ready once the transaction is flushed.
func (s statement[R]) sendAndMark(tx Tx, rows []R) (matched []bool) {
	matched = make([]bool, len(rows))
	s.send(tx, rows, func(i int, _ Row) error {
		matched[i] = true
		return nil
	})
	return matched
}

func columnTypeOf(t reflect.Type) ColumnType {
	switch {
	case t.Kind() == reflect.String:
		return Text
	case t == reflect.TypeFor[[]byte]():
		return Bytes
	case t == reflect.TypeFor[time.Time](), t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return Integer
	}
	panic(fmt.Sprintf("store: a column cannot hold a %v", t))
}

func valueOf(field reflect.Value) any {
	switch field.Kind() {
	case reflect.String:
		return field.String()
	case reflect.Slice:
		return blob(field.Bytes())
	case reflect.Struct:
		if t := field.Addr().Interface().(*time.Time); !t.IsZero() {
			return t.UnixMicro()
		}
		return nil
	default:
		return field.Int()
	}
}

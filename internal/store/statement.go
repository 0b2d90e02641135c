package store

import (
	"fmt"
	"reflect"
	"time"
)

// A Statement is a [Bulk] whose rows of arguments are structs of type R. The db tag of
// each field names its argument. A zero time.Time stands for NULL.
type Statement[R any] struct {
	bulk   *Bulk
	fields [][]int // Where each argument is in R.
}

// NewStatement returns the statement that b describes, with the arguments of R.
func NewStatement[R any](b Bulk) Statement[R] {
	s := Statement[R]{bulk: &b}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[R]()) {
		if name := field.Tag.Get("db"); name != "" {
			b.Columns = append(b.Columns, Column{Name: name, Type: columnTypeOf(field.Type)})
			s.fields = append(s.fields, field.Index)
		}
	}
	return s
}

// InsertInto returns a statement that inserts rows, and ignores those that the table has already.
func InsertInto[R any](table string) Statement[R] {
	return NewStatement[R](Bulk{Kind: Insert, Table: table})
}

// InsertNewInto is a quicker [InsertInto], for rows that the table cannot have yet.
func InsertNewInto[R any](table string) Statement[R] {
	return NewStatement[R](Bulk{Kind: InsertNew, Table: table})
}

// UpdateIn returns a statement that updates the rows which where finds.
func UpdateIn[R any](table, set, where string) Statement[R] {
	return NewStatement[R](Bulk{Kind: Update, Table: table, Set: set, Where: where})
}

// DeleteFrom returns a statement that deletes the rows which where finds.
func DeleteFrom[R any](table, where string) Statement[R] {
	return NewStatement[R](Bulk{Kind: Delete, Table: table, Where: where})
}

// NewLookup returns a statement that runs a query for each row of arguments.
func NewLookup[R any](query string) Statement[R] {
	return NewStatement[R](Bulk{Kind: Lookup, Query: query})
}

// Send runs the statement for rows. It may be buffered: see [Tx].
func (s Statement[R]) Send(tx Tx, rows []R, each func(index int, result Row) error) {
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

// Match runs the statement for rows, and reports for each whether it changed or found anything.
func (s Statement[R]) Match(tx Tx, rows []R) (matched []bool, err error) {
	matched = make([]bool, len(rows))
	s.Send(tx, rows, func(i int, _ Row) error {
		matched[i] = true
		return nil
	})
	return matched, tx.Flush()
}

// An EventID is the argument of a statement that needs only the row id of an event.
type EventID struct {
	Event int64 `db:"event_id"`
}

// EventIDs returns ids as the arguments of a statement.
func EventIDs(ids []int64) []EventID {
	rows := make([]EventID, len(ids))
	for i, id := range ids {
		rows[i].Event = id
	}
	return rows
}

func columnTypeOf(t reflect.Type) ColumnType {
	switch {
	case t.Kind() == reflect.String:
		return Text
	case t == reflect.TypeFor[[]byte]():
		return Bytes
	case t == reflect.TypeFor[time.Time](), t.Kind() == reflect.Int, t.Kind() == reflect.Int64,
		t.Kind() == reflect.Bool:
		return Integer
	}
	panic(fmt.Sprintf("store: a column cannot hold a %v", t))
}

func valueOf(field reflect.Value) any {
	switch field.Kind() {
	case reflect.String:
		return field.String()
	case reflect.Slice:
		return Blob(field.Bytes())
	case reflect.Struct:
		if t := field.Addr().Interface().(*time.Time); !t.IsZero() {
			return t.UnixMicro()
		}
		return nil
	case reflect.Bool:
		if field.Bool() {
			return int64(1)
		}
		return int64(0)
	default:
		return field.Int()
	}
}

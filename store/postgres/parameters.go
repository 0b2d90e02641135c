package postgres

import (
	"database/sql/driver"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/hookonce/hookonce/internal/store"
)

// parameters is the arguments of a statement as they go over the wire. Their types
// are named. Pgx would ask the database for them, in a round trip before the search path is set.
type parameters struct {
	values [][]byte
	types  []uint32
}

// An array is the values of one column, for a statement that takes many rows.
type array struct {
	of     store.ColumnType
	values pgtype.FlatArray[any]
}

var arrayTypes = map[store.ColumnType]uint32{
	store.Integer: pgtype.Int8ArrayOID,
	store.Text:    pgtype.TextArrayOID,
	store.Bytes:   pgtype.ByteaArrayOID,
}

// arraysOf turns rows into an array for each column.
func arraysOf(columns []store.Column, rows [][]any) []any {
	arrays := make([]any, len(columns))
	for c, column := range columns {
		values := make([]any, len(rows))
		for r, row := range rows {
			values[r] = row[c]
		}
		arrays[c] = array{of: column.Type, values: values}
	}
	return arrays
}

func encode(types *pgtype.Map, args []any) (parameters, error) {
	p := parameters{values: make([][]byte, len(args)), types: make([]uint32, len(args))}
	for i, arg := range args {
		oid, value, err := typeOf(types, arg)
		if err != nil {
			return p, err
		}
		p.types[i] = oid
		// The buffer is not nil, or an empty value would be sent as NULL.
		if p.values[i], err = types.Encode(oid, pgtype.BinaryFormatCode, value, []byte{}); err != nil {
			return p, err
		}
	}
	return p, nil
}

// typeOf returns the type that an argument is sent as, and its plain value.
func typeOf(types *pgtype.Map, arg any) (oid uint32, value any, err error) {
	if arg, isArray := arg.(array); isArray {
		return arrayTypes[arg.of], arg.values, nil
	}
	if known, ok := types.TypeForValue(arg); ok {
		return known.OID, arg, nil
	}
	value, err = driver.DefaultParameterConverter.ConvertValue(arg) // As for a named string type.
	if known, ok := types.TypeForValue(value); ok {
		return known.OID, value, nil
	}
	return 0, nil, err // The database works out the type of a NULL.
}

package store

import "strings"

// Get scans the first row of a query into dest and reports whether there was one.
func Get(tx Tx, query string, args []any, dest ...any) (found bool, err error) {
	err = tx.Query(query, args, func(row Row) error {
		if found {
			return nil
		}
		found = true
		return row.Scan(dest...)
	})
	return found, err
}

// Select returns a T for each row of a query. Fields says where the columns go.
func Select[T any](tx Tx, query string, args []any, fields func(*T) []any) ([]T, error) {
	all := []T{}
	err := tx.Query(query, args, func(row Row) error {
		var v T
		err := row.Scan(fields(&v)...)
		all = append(all, v)
		return err
	})
	return all, err
}

// SelectColumn is [Select] for a query that returns one column.
func SelectColumn[T any](tx Tx, query string, args ...any) ([]T, error) {
	return Select(tx, query, args, func(v *T) []any { return []any{v} })
}

// InList returns the condition "IN (?, …)" and its arguments. Ids must not be empty.
func InList(ids []int64) (string, []any) {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	return "IN (?" + strings.Repeat(", ?", len(ids)-1) + ")", args
}

// StateList returns states as a list of SQL strings, such as 'running', 'dead'.
func StateList(states []State) string {
	quoted := make([]string, len(states))
	for i, state := range states {
		quoted[i] = "'" + strings.ReplaceAll(string(state), "'", "''") + "'"
	}
	return strings.Join(quoted, ", ")
}

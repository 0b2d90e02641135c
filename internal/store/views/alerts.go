package views

import "github.com/hookonce/hookonce/internal/store"

// Alerts returns the alerts of one type. It reads only their index, however many other events there are.
func Alerts(v store.View, eventType string) ([]store.Ref, error) {
	// The source is spelt out, so that the database sees that the partial index will do.
	const query = `SELECT id, key FROM events WHERE source = '` + store.AlertSource + `' AND type = ?`
	return store.Select(v, query, []any{eventType}, func(ref *store.Ref) []any {
		ref.Source = store.AlertSource
		return []any{&ref.ID, &ref.Key}
	})
}

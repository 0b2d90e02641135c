package changes

import (
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// An ErrorCount says how many runs of a problem have exactly one error.
type ErrorCount struct {
	Problem string
	Error   string
	Runs    int
}

// CountErrors groups the newest runs on the list of a change by their last error, the most common first.
func CountErrors(v store.View, id string, newest int) ([]ErrorCount, error) {
	return store.Select(v, `SELECT problem, error, count(*) FROM (
			SELECT r.problem, r.event_id, `+runs.LastErrorSQL+` AS error
			FROM (SELECT event_id, flow FROM change_runs WHERE change_id = ? ORDER BY event_id DESC LIMIT ?) AS c
			JOIN runs r ON r.event_id = c.event_id AND r.flow = c.flow
		) AS last
		WHERE error <> '' GROUP BY problem, error ORDER BY 3 DESC, max(event_id) DESC, 2`, []any{id, newest},
		func(c *ErrorCount) []any { return []any{&c.Problem, &c.Error, &c.Runs} })
}

package runs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/errorkind"
)

// A problem is the failing or dead runs of one step that have one kind of error. A run gets the
// id of its problem when it fails, and loses it when it goes on or an operator changes it.
// That way problems can be counted without reading any error.

// ProblemID returns the id of the problem that an error at a step belongs to.
func ProblemID(q store.Queue, errorText string) string {
	sum := sha256.Sum256([]byte(q.String() + " " + errorkind.Of(errorText)))
	return hex.EncodeToString(sum[:6])
}

// LastErrorSQL is the error of the last attempt of the run r, or "" if it has made none at its present step.
const LastErrorSQL = `coalesce((SELECT a.error FROM attempts a
	WHERE a.event_id = r.event_id AND a.flow = r.flow AND r.attempts > 0 ORDER BY a.token DESC LIMIT 1), '')`

// ClassifyDead gives a problem to the dead runs that have none, and returns how many it found.
// Those are the runs that died in a store of format 1, or without a result from their step.
func ClassifyDead(ctx context.Context, s *store.Store) (found int, err error) {
	for after := int64(0); ; {
		rows, err := store.Read(ctx, s, func(v store.View) ([]problemRow, error) { return findUnclassified(v, after) })
		if err != nil || len(rows) == 0 {
			return found, err
		}
		found += len(rows)
		err = s.Write(ctx, func(t *store.Txn) error {
			classifyRuns.Send(t, rows, nil)
			return nil
		})
		if err != nil {
			return found, err
		}
		after = rows[len(rows)-1].Event // Another run of that event may be left for the next call.
	}
}

func findUnclassified(v store.View, after int64) (rows []problemRow, err error) {
	err = v.Query(`SELECT event_id, flow, token, step, `+LastErrorSQL+` FROM runs r
		WHERE `+v.StateIn("state", store.Dead)+` AND problem = '' AND event_id > ? ORDER BY event_id LIMIT 500`,
		[]any{after}, func(row store.Row) error {
			var r problemRow
			var step, errorText string
			err := row.Scan(&r.Event, &r.Flow, &r.Token, &step, &errorText)
			r.Problem = ProblemID(store.Queue{Flow: r.Flow, Step: step}, errorText)
			rows = append(rows, r)
			return err
		})
	return rows, err
}

package changes

import (
	"context"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// NoRequest is the request of a change that nobody typed, or whose words have been erased.
const NoRequest = "{}"

// Erase removes the outputs and groups that changes have recorded of some events.
func Erase(t *store.Txn, eventIDs []int64) error {
	in, args := store.InList(eventIDs)
	if _, err := t.Exec(`UPDATE run_history SET outputs = '{}' WHERE event_id `+in, args...); err != nil {
		return err
	}
	_, err := t.Exec(`UPDATE change_runs SET grp = ''
		WHERE change_id IN (SELECT id FROM changes) AND event_id `+in, args...)
	return err
}

var editOutputs = store.UpdateIn[runs.OutputsEdit]("run_history", `outputs = :new`,
	`event_id = :event_id AND flow = :flow AND outputs = :old`)

// EditOutputs changes the outputs that replays have replaced.
func EditOutputs(t *store.Txn, edits []runs.OutputsEdit) { editOutputs.Send(t, edits, nil) }

// ForgetRequests forgets the changes whose requests mention something that is being erased.
// A change that is under way goes on, and loses only its request.
func ForgetRequests(ctx context.Context, s *store.Store, mentions func(request string) bool) error {
	all, err := store.Read(ctx, s, func(v store.View) ([]Change, error) {
		return store.Select(v, `SELECT `+columns+` FROM changes`, nil, (*Change).fields)
	})
	if err != nil {
		return err
	}
	for _, c := range all {
		if !mentions(c.Request) {
			continue
		}
		if err := Drop(ctx, s, c.ID); err != nil {
			return err
		}
		err := s.Write(ctx, func(t *store.Txn) error {
			_, err := t.Exec(`UPDATE changes SET request = ? WHERE id = ?`, NoRequest, c.ID)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

package expectations

import (
	"context"
	"time"

	"github.com/hookonce/hookonce/internal/store"
)

// prunePage keeps each transaction short, so that deliveries wait little.
const prunePage = 200

// An endedJob is a job whose expectation has been met or overdue for long enough.
type endedJob struct {
	Job
	endedAt int64
}

// Prune removes the expectations that have been met or overdue for at least age,
// unless one of their events still has its body.
func Prune(ctx context.Context, s *store.Store, age time.Duration) error {
	for from := int64(0); ; {
		page, err := store.Read(ctx, s, func(v store.View) ([]endedJob, error) {
			return store.Select(v, `SELECT source, id, ended_at FROM expectations x WHERE ended_at BETWEEN ? AND ?
				AND NOT EXISTS (SELECT 1 FROM bodies b WHERE b.event_id = x.event_id)
				AND NOT EXISTS (SELECT 1 FROM bindings n JOIN bodies b ON b.event_id = n.event_id WHERE n.uid = x.uid)
				ORDER BY ended_at LIMIT ?`,
				[]any{from, v.Now().Add(-age).UnixMicro(), prunePage},
				func(x *endedJob) []any { return append(x.fields(), &x.endedAt) })
		})
		if err != nil || len(page) == 0 {
			return err
		}
		from = page[len(page)-1].endedAt
		start := time.Now()
		if err := s.Write(ctx, func(t *store.Txn) error { return removeEnded(t, page) }); err != nil {
			return err
		}
		store.Yield(ctx, start)
	}
}

// removeEnded removes the expectations of a page, except those that have been met or made again since it was read.
func removeEnded(t *store.Txn, page []endedJob) error {
	jobs := make([]Job, len(page))
	for i, x := range page {
		jobs[i] = x.Job
	}
	found, err := Lock(t, jobs)
	if err != nil {
		return err
	}
	var unchanged []*Row
	for _, x := range page {
		if now := found[x.Job]; now != nil && now.endedAt.UnixMicro() == x.endedAt {
			unchanged = append(unchanged, now)
		}
	}
	Remove(t, unchanged)
	return nil
}

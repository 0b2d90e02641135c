package maintenance

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
)

// AuditLog returns the job that logs the new entries of the audit. It reads them from
// the store, so that the log also has what commands have done there.
func AuditLog(s *store.Store, log *slog.Logger) *Job {
	return newJob(func(ctx context.Context) time.Duration {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		entries, _ := audit.TakeUnlogged(ctx, s) // If this fails, the next pass gets them.
		for _, e := range entries {
			log.Info("audit", auditAttributes(e)...)
		}
		return time.Second
	})
}

func auditAttributes(e audit.Entry) []any {
	attributes := []any{"action", string(e.Action), "by", e.By, "at", e.At.Format(time.RFC3339), "changed", e.Changed}
	add := func(name, value string) {
		if value != "" {
			attributes = append(attributes, name, value)
		}
	}
	add("source", e.Source)
	add("flow", e.Flow)
	add("step", e.Step)
	add("filters", strings.Join(e.Filters, ","))
	add("keys", strings.Join(e.Keys, ","))
	return attributes
}

package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/audit"
	"github.com/hookonce/hookonce/internal/wire"
)

const (
	auditPageSize = 100
	auditCursor   = "%d-%s" // The time and the id of a page's last entry.
)

// Audit implements [api.Operations].
func (o Ops) Audit(ctx context.Context, r api.AuditRequest) (api.AuditPage, error) {
	var after audit.Cursor
	if r.Cursor != "" {
		if _, err := fmt.Sscanf(r.Cursor, auditCursor, &after.Micros, &after.ID); err != nil || !safetext.IsLine(after.ID) {
			return api.AuditPage{}, invalid("%.64q is not a cursor of the audit", r.Cursor)
		}
	}
	entries, err := read(ctx, o, func(v store.View) ([]audit.Entry, error) {
		return audit.List(v, r.Since, after, auditPageSize+1) // One more shows whether there is another page.
	})
	var page api.AuditPage
	if len(entries) > auditPageSize {
		entries = entries[:auditPageSize]
		last := entries[len(entries)-1]
		page.NextCursor = fmt.Sprintf(auditCursor, last.At.UnixMicro(), last.ID)
	}
	page.Entries = convertAll(entries, auditEntryOf)
	return page, err
}

func auditEntryOf(e audit.Entry) api.AuditEntry {
	return api.AuditEntry{
		At:       e.At,
		By:       e.By,
		Action:   api.AuditAction(e.Action),
		Keys:     e.Keys,
		MoreKeys: e.MoreKeys,
		Filters:  e.Filters,
		Source:   e.Source,
		Flow:     e.Flow,
		Step:     e.Step,
		Changed:  e.Changed,
	}
}

// auditSelection returns what the audit may keep of a filter.
func auditSelection(f api.Filter) audit.Selection {
	nameOnly := func(text string) string {
		if setting.CheckName(text) != nil {
			return ""
		}
		return text
	}
	return audit.Selection{
		Keys:    slices.Concat(convertAll(f.Keys, event.TypedKey), convertAll(f.Events, event.TypedKey)),
		Filters: wire.Given(f),
		Source:  nameOnly(f.Source),
		Flow:    nameOnly(f.Flow),
		Step:    nameOnly(f.Step),
	}
}

// Record adds to the audit an action that changes nothing in the store. Such an action has to work
// on a store that takes no writes, so if it cannot be recorded, it is only logged.
func (o Ops) Record(ctx context.Context, action audit.Action) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	entry := audit.New(ctx, action, audit.Selection{})
	if err := audit.Write(ctx, o.store, entry); err != nil {
		o.log.Warn("could not add to the audit", "action", string(action), "by", entry.By, "error", err)
	}
}

// hasAudit reports false for a store of an older format, which a backup leaves as it is.
func (o Ops) hasAudit(ctx context.Context) bool {
	_, err := o.Audit(ctx, api.AuditRequest{Since: time.Now()})
	return err == nil
}

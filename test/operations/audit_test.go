package operations

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
)

func auditRecordsEachChange(s *site) {
	s.pay("bad_1", "bad_2", "17")
	alert := s.alertAbout("bad_2")
	scope := api.Scope{Flow: "deliver", Step: "mail"}
	must(s.Pause(s.ctx, api.PauseRequest{Scope: scope, Reason: "a note about Ada"}))
	must(s.Retry(s.ctx, api.ChangeRequest{Filter: byKeys("bad_1"), DryRun: true}))
	must(s.Retry(s.ctx, api.ChangeRequest{Filter: api.Filter{State: api.Dead, Error: "customer"}, Yes: true}))
	must(s.Skip(s.ctx, api.ChangeRequest{Filter: byKeys("bad_1")}))
	counted := must(s.CountChange(s.ctx, api.CountRequest{Verb: api.Replay, Filter: api.Filter{Keys: []string{"17"}, Flow: "deliver"}}))
	must(s.ConfirmChange(s.ctx, api.ConfirmRequest{ID: counted.ID}))
	must(s.ConfirmChange(s.ctx, api.ConfirmRequest{ID: counted.ID}))
	must(s.Erase(s.ctx, api.EraseRequest{Filter: api.Filter{Labels: map[string]string{"order": "bad_2"}}, Yes: true}))
	must(s.Resume(s.ctx, api.ResumeRequest{All: true}))
	must(s.Import(s.ctx, api.ImportRequest{Source: "shop", Keys: []string{"17", "18", "19"}}))
	check(s.Backup(s.ctx, api.BackupRequest{File: filepath.Join(s.t.TempDir(), "night.db")}))

	entries := must(s.Audit(s.ctx, api.AuditRequest{})).Entries
	slices.Reverse(entries)
	who := must(s.Story(s.ctx, api.StoryRequest{Key: "17"})).History[0].By
	for i, e := range entries {
		if who == "" || e.By != who || e.At.IsZero() {
			s.t.Errorf("the story names %q, and the entry is %+v", who, e)
		}
		entries[i].By, entries[i].At = "", time.Time{}
	}
	s.equal("the audit", entries, []api.AuditEntry{
		{Action: api.AuditPause, Flow: "deliver", Step: "mail", Changed: 1},
		{Action: api.AuditRetry, Filters: []string{"state", "error"}, Changed: 2},
		{Action: api.AuditSkip, Keys: []string{"bad_1"}, Filters: []string{"key"}, Changed: 1},
		{Action: api.AuditReplay, Keys: []string{"17"}, Filters: []string{"key", "flow"}, Flow: "deliver", Changed: 1},
		{Action: api.AuditErase, Keys: []string{"bad_2", alert}, Filters: []string{"label"}, Changed: 2},
		{Action: api.AuditResume, Changed: 1},
		{Action: api.AuditImport, Source: "shop", Changed: 2},
		{Action: api.AuditBackup},
	})
	s.equal("from tomorrow on", must(s.Audit(s.ctx, api.AuditRequest{Since: time.Now().Add(24 * time.Hour)})).Entries, []api.AuditEntry{})
}

func auditGoesOnInPages(s *site) {
	for i := range 101 {
		must(s.Import(s.ctx, api.ImportRequest{Source: fmt.Sprint("source", i), Keys: []string{"17"}}))
	}
	first := must(s.Audit(s.ctx, api.AuditRequest{}))
	last := must(s.Audit(s.ctx, api.AuditRequest{Cursor: first.NextCursor}))
	s.equal("the pages", []any{len(first.Entries), len(last.Entries), last.Entries[0].Source, last.NextCursor}, []any{100, 1, "source0", ""})
	s.refuses("a cursor that is none", api.ErrInvalid, errOf(s.Audit(s.ctx, api.AuditRequest{Cursor: "x"})))
}

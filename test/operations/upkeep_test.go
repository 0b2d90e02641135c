package operations

import (
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/provider/sume"
	"github.com/hookonce/hookonce/provider/sume/sumetest"
	"github.com/hookonce/hookonce/store/sqlite"
	"github.com/hookonce/hookonce/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func savedFileIsRead(s *site) {
	s.pay("file_1", "17")
	location := s.await("file_1").Files[0].Location
	file := must(s.OpenFile(s.ctx, api.FileRequest{Key: "file_1", Location: location}))
	defer file.Close()
	check(iotest.TestReader(struct{ io.ReadSeeker }{file}, []byte("a saved file")))
	s.refuses("another event's file", api.ErrNotFound, errOf(s.OpenFile(s.ctx, api.FileRequest{Key: "17", Location: location})))
}

func backupIsASoundStore(s *site) {
	s.pay("17")
	request := api.BackupRequest{File: filepath.Join(s.t.TempDir(), "new", "night.db")}
	check(s.Backup(s.ctx, request))
	if err := s.Backup(s.ctx, request); err == nil {
		s.t.Error("a backup replaced another")
	}
	restored := must(sqlite.OpenExisting(s.ctx, request.File))
	defer restored.Close()
	s.equal("the verdict", must(ops.On(restored).Verify(s.ctx, api.VerifyRequest{})), api.Verdict{Events: 1, Flaws: []api.Flaw{}})
	s.equal("its pauses", len(must(ops.On(restored).Backlog(s.ctx)).Pauses), 1)
}

func providerIsAsked(s *site) {
	s.refuses("with no provider", api.ErrNotFound, errOf(s.Reconcile(s.ctx, api.ReconcileRequest{Key: "job_1"})))
	fake := rig.FakeSume(s.t)
	anHourAgo := time.Now().Add(-time.Hour) // The inbox's own reconciler leaves such a job alone.
	must(fake.Submit(sumetest.Job{ID: "job_1", CreatedAt: anHourAgo}))
	check(fake.End("job_1", sumetest.Ending{At: anHourAgo}))
	check(s.inbox.Reconfigure([]hookonce.Source{{
		Name: "jobs", Provider: sume.Provider{},
		Reconcile: &hookonce.Reconcile{APIKey: fake.APIKey, BaseURL: fake.URL, AllJobs: true},
	}}, nil))

	seen := 0
	request := api.ReconcileRequest{Since: anHourAgo.Add(-time.Hour), NoFlows: true, Progress: func(r api.ReconcileReport) { seen = r.Seen }}
	report := must(s.Reconcile(s.ctx, request))
	s.equal("the report", []any{seen, report.Accepted, report.Found[0].Key, report.Found[0].Outcome}, []any{1, 1, "job_1", api.JobAccepted})
	s.equal("the second time", must(s.Reconcile(s.ctx, api.ReconcileRequest{Key: "job_1"})).Found[0].Outcome, api.JobDuplicate)
	s.refuses("an unknown job", api.ErrNotFound, errOf(s.Reconcile(s.ctx, api.ReconcileRequest{Key: "job_2"})))
	s.refuses("a refresh of no key", api.ErrInvalid, errOf(s.Reconcile(s.ctx, api.ReconcileRequest{Refresh: true})))
}

func loginLinkLeadsToTheConsole(s *site) {
	link := must(s.LoginLink(s.ctx, api.LoginRequest{Lifetime: time.Hour}))
	token := must(s.GeneratedToken(s.ctx)).Token
	if !strings.HasPrefix(link.URL, consoleURL+"login?ticket=") || strings.Contains(link.URL, token) {
		s.t.Errorf("the link is %s", link.URL)
	}
	s.equal("its lifetime", time.Until(link.ExpiresAt).Round(time.Hour), time.Hour)
	s.refuses("a link for a week", api.ErrInvalid, errOf(s.LoginLink(s.ctx, api.LoginRequest{Lifetime: 7 * 24 * time.Hour})))
}

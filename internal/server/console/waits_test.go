package console_test

import (
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/testbed"
)

func TestPagesSayWhatARunWaitsFor(t *testing.T) {
	t.Parallel()
	unwanted := step("upscale", succeed)
	unwanted.If = func(*hookonce.Attempt) (bool, error) { return false, nil }
	delayed := step("tell", succeed)
	delayed.Delay = 2 * time.Hour
	snoozing := step("ask", func(string) (any, error) { return nil, hookonce.Snooze(3 * time.Hour) })
	serial := flow("serial", step("bill", refuse))
	serial.Serial = []string{"body:event"}
	s := newSite(t, flow("deliver", step("files", succeed), unwanted, delayed), flow("poll", snoozing), serial)
	s.complete("job_1", "job_2")
	s.await(1, store.Dead)
	testbed.Eventually(t, "four runs to be put off", func() bool {
		backlog, err := s.ops.Backlog(t.Context())
		var putOff int64
		for _, step := range backlog.Steps {
			putOff += step.Delayed
		}
		return err == nil && putOff == 4
	})

	const held = "held behind job_1, which is dead"
	s.open("events").says("delayed, and due in 1h59m", "passed over upscale", "snoozed, and due in 2h59m", held)
	s.open("event?key=job_2").
		says("delayed, and due in 1h59m", "upscale passed over", "snoozed, and due in 2h59m", held).
		says("deliver/upscale was passed over").says("poll/ask snoozed").lacks("ask is done", "upscale was done")
	s.open("./").says("Groups that a dead run holds", "serial / job.completed", "1 held behind job_1", "2 (all delayed)", "1 (all held)")
}

func TestOverviewShowsNotes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.must(s.ops.RecordTraffic(t.Context(), stats.Report{Tallies: map[stats.TallyKind]int64{stats.TallyKeyless: 3}}))
	s.open("./").says("3 events had no key")
}

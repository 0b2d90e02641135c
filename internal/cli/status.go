package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Count events and runs, and say what holds up each step",
		Args:  cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			s, err := o.Status(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(cmd.OutOrStdout(), s)
			}
			return printStatus(cmd.OutOrStdout(), s)
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func printStatus(w io.Writer, s api.Status) error {
	t := newTable(w)
	printTotals(t, s)
	printHoldUps(t, s.Backlog)
	if s.ClearingPending {
		t.row("Pending", clearingPending)
	}
	for _, u := range s.Secrets {
		matched := "has not matched yet"
		if !u.MatchedAt.IsZero() {
			matched = "last matched " + units.Brief(time.Since(u.MatchedAt)) + " ago"
		}
		t.row("Secret", fmt.Sprintf("%d of %s %s", u.Position, u.Source, matched))
	}
	for _, r := range s.Reconcile {
		t.row("Reconcile", r.Source+": "+lastPass(r))
	}
	printDestinations(t, s.Destinations)
	printSteps(t, s.Steps)
	return t.Flush()
}

func printTotals(t table, s api.Status) {
	if s.Nodes > 0 {
		t.row("Nodes", fmt.Sprint(s.Nodes, " running"))
	} else {
		t.row("Nodes", "none running")
	}
	t.row("Events", fmt.Sprintf("%s, with %s and %s",
		humanize.Comma(s.Events), units.Count(s.Duplicates, "duplicate"), units.Count(s.Conflicts, "conflict")))
	var runs []string
	for _, state := range api.States() {
		runs = append(runs, humanize.Comma(s.Runs[state])+" "+string(state))
	}
	t.row("Runs", strings.Join(runs, ", "))
}

func printHoldUps(t table, b api.Backlog) {
	for _, note := range b.Notes {
		t.row("Problem", note)
	}
	for _, p := range b.Pauses {
		text := fmt.Sprintf("%s, since %s", p.Scope, localTime(p.Since))
		if p.Reason != "" {
			text += ": " + p.Reason
		}
		t.row("Paused", text)
	}
	for _, g := range b.StuckGroups {
		t.row("Held", fmt.Sprintf("group %s of flow %s has %s behind %s, which is dead; retry or skip it",
			g.Group, g.Flow, units.Count(g.Held, "run"), g.Key))
	}
	for _, c := range b.Changes {
		t.row("Under way", fmt.Sprintf("a %s has changed %s, and has %s left",
			c.Verb, units.Count(c.Runs, "run"), humanize.Comma(int64(c.Left))))
	}
}

func printDestinations(t table, all []api.Destination) {
	for _, d := range all {
		text := fmt.Sprintf("%s holds %s in %s", d.Name, humanize.Bytes(uint64(d.Bytes)), units.Count(d.Files, "file"))
		if d.Removing > 0 {
			text += "; the removal of " + humanize.Comma(d.Removing) + " is pending"
		}
		t.row("Files", text)
		if d.Problem != "" {
			t.row("Problem", d.Problem)
		}
	}
}

func printSteps(t table, steps []api.Step) {
	if len(steps) == 0 {
		return
	}
	t.row()
	t.row("STEP", "WAITING", "RUNNING", "DEAD", "OLDEST", "NOTE")
	for _, step := range steps {
		oldest := "-"
		if !step.WaitingSince.IsZero() {
			oldest = units.Brief(step.OldestWait())
		}
		t.row(step.Scope, step.Waiting, step.Running, step.Dead, oldest, strings.Join(notesOn(step), "; "))
	}
}

func lastPass(r api.ReconcilePass) string {
	ago := units.Brief(time.Since(r.At))
	switch {
	case r.Failures > 0:
		return fmt.Sprintf("%s in a row, the last %s ago: %s", units.Count(r.Failures, "failure"), ago, r.Error)
	case r.At.IsZero():
		return "its first pass has not ended"
	}
	text := fmt.Sprintf("%s ago it read %s and took %d", ago, units.Count(r.Seen, "job"), r.Accepted)
	if r.Foreign > 0 {
		text += fmt.Sprintf(", passing over %d of another deployment", r.Foreign)
	}
	if r.Error != "" {
		text += "; " + r.Error
	}
	return text
}

func notesOn(s api.Step) (notes []string) {
	if s.Unknown {
		notes = append(notes, "no node knows this step; put its flow back, or skip its runs")
	}
	if s.Paused {
		notes = append(notes, "paused")
	}
	if s.Down {
		notes = append(notes, "down: it fails for every run, and only probes")
	}
	if s.Pulled {
		notes = append(notes, words.Worker(s))
	}
	if s.Delayed > 0 {
		notes = append(notes, humanize.Comma(s.Delayed)+" not due yet")
	}
	if s.Held > 0 {
		notes = append(notes, humanize.Comma(s.Held)+" held by an earlier run of their group")
	}
	return notes
}

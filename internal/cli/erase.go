package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// An eraseCall is one call of erase.
type eraseCall struct {
	*app
	filter      api.Filter
	dryRun, yes bool
}

func (a *app) erase() *cobra.Command {
	c := &eraseCall{app: a}
	cmd := &cobra.Command{
		Use:   "erase [KEY...]",
		Short: "Remove what events hold, and keep their keys",
		Long: `Remove the bodies, headers, labels, conflicts, outputs and errors of events, with
their expectations and job.overdue alerts. Keys and types stay, so a redelivery
is still a duplicate. Runs that are waiting, running or dead are skipped.

Their saved files are removed too, and their links stop. A file that cannot be
removed now is listed as pending, and any running server goes on with it. On
SQLite a running server then clears the erased bytes from the store's file; with
none, this command does. This cannot be undone.`,
		Example: "  hookonce erase job_1 job_2\n  hookonce erase --label customer=17 --dry-run",
		RunE:    a.withOperations(c.run),
	}
	defineFilter(cmd.Flags(), &c.filter)
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "list what would be erased and change nothing")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask before erasing by a filter")
	a.jsonFlag(cmd)
	return cmd
}

func (c *eraseCall) run(cmd *cobra.Command, o api.Operations, keys []string) error {
	request := api.EraseRequest{Filter: withKeys(c.filter, keys), DryRun: c.dryRun, List: c.dryRun && !c.json, Yes: true}
	if len(keys) == 0 && !c.yes && !c.dryRun {
		forecast, err := o.Erase(cmd.Context(), api.EraseRequest{Filter: request.Filter, DryRun: true})
		if err != nil {
			return err
		}
		if forecast.Events+forecast.Expectations > 0 && !agrees(cmd, question(forecast)) {
			return errors.New("\nnothing was erased; --yes goes on without asking")
		}
		request.Selection = forecast.Selection
	}
	report, err := o.Erase(cmd.Context(), request)
	if err != nil && report.Events+report.Expectations == 0 {
		return err
	}
	return errors.Join(c.print(cmd.OutOrStdout(), report), err)
}

func (c *eraseCall) print(w io.Writer, report api.EraseReport) error {
	if c.json {
		return printJSON(w, report)
	}
	t := newTable(w)
	if report.DryRun {
		for _, e := range report.ListedEvents {
			t.row(e.Source, e.Key, "event")
		}
		for _, job := range report.ListedExpectations {
			t.row(job.Source, job.ID, "expectation")
		}
		t.row(eraseSummary("Would erase", report))
	} else {
		t.row(eraseSummary("Erased", report))
	}
	printErasedFiles(t, report)
	if report.ClearingPending {
		t.row("Pending: " + clearingPending + ". hookonce status says so until they are gone.")
	}
	return t.Flush()
}

func printErasedFiles(t table, r api.EraseReport) {
	switch {
	case r.DryRun:
	case r.FilesRemoved == 1:
		t.row("1 file is gone.")
	case r.FilesRemoved > 1:
		t.row(units.Count(r.FilesRemoved, "file") + " are gone.")
	}
	switch {
	case r.FilesPending == 0:
	case r.DryRun:
		t.row("Would remove " + units.Count(r.FilesPending, "file") + ":")
	default:
		t.row("The removal of " + units.Count(r.FilesPending, "file") + " is pending; any running server goes on with it:")
	}
	for _, place := range r.Files {
		t.row(place)
	}
	if r.FilesProblem != "" {
		t.row("It failed at " + r.FilesProblem)
	}
}

func question(forecast api.EraseReport) string {
	text := eraseSummary("This will erase for good", forecast)
	if forecast.FilesPending > 0 {
		text += " It will remove " + units.Count(forecast.FilesPending, "saved file") + "."
	}
	return text
}

const clearingPending = "erased bytes are still in the store's files; " +
	"a running server clears them, or else the next erase"

func eraseSummary(did string, r api.EraseReport) string {
	return fmt.Sprintf("%s %s and %s, skipping %s.", did,
		units.Count(r.Events, "event"), units.Count(r.Expectations, "expectation"), units.Count(r.SkippedRuns, "run"))
}

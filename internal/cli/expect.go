package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/safetext"
)

func (a *app) expect() *cobra.Command {
	var request api.ExpectRequest
	var context string
	var withdraw bool
	cmd := &cobra.Command{
		Use:   "expect ID",
		Short: "Say that a job is submitted, and for whom",
		Long: `Say that a job was submitted, before or after its event comes. A context step
outputs the context, and the labels join the event's. If the event has not come
in time, the source hookonce gets one job.overdue event.

With --own-id, ID is your own name for a job that is yet to be submitted. Submit it
with the webhook URL and the idempotency key that are printed.`,
		Example: `  hookonce expect job_1 --context '{"email": "ada@example.com"}' --label order=17
  hookonce expect order-17 --own-id --flow deliver`,
		Args: oneKey,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, args []string) error {
			if withdraw {
				return a.withdraw(cmd, o, request.Source, args[0])
			}
			if cmd.Flags().Changed("within") && request.Within == 0 {
				return usage("--within must be more than 0")
			}
			request.ID = args[0]
			request.Context = json.RawMessage(context)
			x, err := o.Expect(cmd.Context(), request)
			if err != nil {
				return err
			}
			return a.printExpectation(cmd.OutOrStdout(), x)
		}),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.Source, "source", "", "the `name` of the job's source, if there are several")
	flags.BoolVar(&request.OwnID, "own-id", false, "ID is your own, and not the provider's")
	flags.StringVar(&request.Flow, "flow", "", "the `name` of the one flow that its progress and waits go by")
	flags.StringVar(&context, "context", "", "a `JSON` object of up to 64 KiB, such as the order")
	flags.Var(labelFlag(&request.Labels), "label", "a label for the job's event; may be repeated")
	flags.Var(durationFlag(&request.Within), "within", "how long the event may take (default 30m)")
	flags.BoolVar(&withdraw, "withdraw", false, "remove the job's expectation instead")
	a.jsonFlag(cmd)
	for _, other := range []string{"own-id", "flow", "context", "label", "within", "json"} {
		cmd.MarkFlagsMutuallyExclusive("withdraw", other)
	}
	return cmd
}

func (*app) withdraw(cmd *cobra.Command, o api.Operations, source, id string) error {
	if err := o.Withdraw(cmd.Context(), api.Job{Source: source, ID: id}); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s is no longer expected.\n", safetext.Line(id))
	return err
}

func (a *app) eventsExpected() *cobra.Command {
	var filter api.Filter
	cmd := &cobra.Command{
		Use:     "expected",
		Short:   "List the jobs that are expected and have not come, newest first",
		Example: `  hookonce events expected --label order=17`,
		Args:    cobra.NoArgs,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			return a.printExpected(cmd, o, filter)
		}),
	}
	defineFilter(cmd.Flags(), &filter, "source", "state", "label")
	cmd.Flag("source").Usage = "only jobs of the source with this name"
	cmd.Flag("state").Usage = "only jobs in this state: open or overdue"
	cmd.Flag("label").Usage = "only jobs with this label; may be repeated"
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printExpected(cmd *cobra.Command, o api.Operations, filter api.Filter) error {
	t := newTable(cmd.OutOrStdout())
	for cursor := ""; ; {
		page, err := o.Expectations(cmd.Context(), api.ListRequest{Filter: filter, Cursor: cursor})
		switch {
		case err != nil:
			return err
		case a.json || cursor != "":
		case len(page.Expectations) == 0:
			cmd.PrintErrln("No such job is expected.")
		default:
			t.row("EXPECTED", "SOURCE", "ID", "STATE", "DEADLINE", "LABELS")
		}
		for _, x := range page.Expectations {
			if !a.json {
				t.row(x.CreatedAt, x.Source, x.ID, x.State, x.Deadline, labelsOf(x.Labels))
			} else if err := printJSON(cmd.OutOrStdout(), x); err != nil {
				return err
			}
		}
		if err := t.Flush(); err != nil || page.NextCursor == "" {
			return err
		}
		cursor = page.NextCursor
	}
}

// mentionExpected tells someone who lists events by label of the jobs that have it and have not come.
func mentionExpected(cmd *cobra.Command, o api.Operations, f api.Filter) error {
	if len(f.Labels) == 0 {
		return nil
	}
	byLabel := api.Filter{Source: f.Source, Labels: f.Labels, Limit: 5}
	page, err := o.Expectations(cmd.Context(), api.ListRequest{Filter: byLabel})
	for _, x := range page.Expectations {
		cmd.PrintErrf("%s of %s is expected: %s.\n", safetext.Line(x.ID), x.Source, standingOf(x))
	}
	if page.NextCursor != "" {
		cmd.PrintErrln("So are more; hookonce events expected lists all.")
	}
	return err
}

func (a *app) printExpectation(w io.Writer, x api.Expected) error {
	if a.json {
		return printJSON(w, x)
	}
	t := newTable(w)
	t.row("Job", x.ID)
	t.row("Source", x.Source)
	if len(x.Labels) > 0 {
		t.row("Labels", labelsOf(x.Labels))
	}
	printExpectationRows(t, x.Expectation)
	t.row("Progress", describeProgress(x.Progress))
	if x.Progress.Key != "" {
		t.row("Event", x.Progress.Key)
	}
	for _, f := range x.Progress.Files {
		t.row("File", describeFile(f))
	}
	if !x.IsByID() {
		t.row("Webhook URL", cmp.Or(x.WebhookURL, "not shown: it needs the server's url, and a token that may make changes"))
		t.row("Idempotency key", x.IdempotencyKey)
	}
	if x.StatusURL != "" {
		t.row("Status URL", x.StatusURL)
	}
	return t.Flush()
}

func printExpectationRows(t table, x api.Expectation) {
	t.row("Expected", localTime(x.CreatedAt)+"; "+standingOf(x))
	if context := string(x.Context); context != "{}" {
		t.row("Context", safetext.Clip(context, 1000))
	}
}

func standingOf(x api.Expectation) string {
	switch {
	case x.State == api.Open:
		return "open until " + localTime(x.Deadline)
	case x.State == api.Overdue:
		return "overdue since " + localTime(x.OverdueAt)
	case x.OverdueAt.IsZero():
		return "met"
	}
	return "met, after it was overdue"
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
)

// A reconcileCall is one call of reconcile.
type reconcileCall struct {
	*app
	request api.ReconcileRequest
}

func (a *app) reconcile() *cobra.Command {
	c := &reconcileCall{app: a}
	cmd := &cobra.Command{
		Use:   "reconcile [KEY]",
		Short: "Ask a provider for the webhooks that the store lacks",
		Long: `Ask a source's provider for what the store lacks, and accept each as its webhook
would have been: Sume's jobs, Stripe's events, GitHub's deliveries or Replicate's
predictions. They start the flows that a server has published.

With KEY it asks for that one. With --since it takes those that have ended since
then. With neither it reads as far back as a server's next pass would. The API
key comes from the source's reconcile settings or, for Sume, SUME_API_KEY;
with --server, it is the server's.`,
		Example: `  hookonce reconcile --since 7d --dry-run
  hookonce reconcile --source payments evt_1
  hookonce reconcile job_1 --refresh`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := c.check(cmd, args); err != nil {
				return err
			}
			if a.server == "" {
				source, client, err := config.Reconciler(a.flags, c.request.Source)
				if err != nil {
					return err
				}
				a.providers = ops.Providers{source: client}
			}
			return a.withOperations(c.run)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&a.flags.URL, "url", "", "the server's public `URL`, to pass over predictions of other deployments")
	withVariables(flags)
	flags.Var(timeFlag(&c.request.Since), "since", "take what has ended since then: 24h, 7d or a date")
	flags.BoolVar(&c.request.DryRun, "dry-run", false, "list what is missing and change nothing")
	flags.BoolVar(&c.request.NoFlows, "no-flows", false, "claim the keys and start no flow")
	flags.BoolVar(&c.request.Refresh, "refresh", false, "give a known KEY its present type and body, ready for replay")
	flags.StringVar(&c.request.Source, "source", "", "the `name` of the source, if there are several")
	a.jsonFlag(cmd)
	return cmd
}

func (c *reconcileCall) check(cmd *cobra.Command, keys []string) error {
	switch hasSince := cmd.Flags().Changed("since"); {
	case len(keys) == 0 && c.request.Refresh:
		return usage("--refresh needs the KEY of an event")
	case c.server != "" && cmd.Flags().Changed("url"):
		return usage("a server goes by its own url, so leave --url out")
	case len(keys) > 0 && hasSince:
		return usage("give a KEY or --since, not both")
	case c.request.Since.After(time.Now()):
		return usage("--since is in the future")
	}
	return nil
}

func (c *reconcileCall) run(cmd *cobra.Command, o api.Operations, keys []string) error {
	if len(keys) > 0 {
		c.request.Key = keys[0]
	}
	show := progress(cmd)
	c.request.Progress = func(r api.ReconcileReport) {
		show("%s read, %s new so far", countJobs(r.Seen, r.Noun), humanize.Comma(int64(r.Accepted)))
	}
	report, err := o.Reconcile(cmd.Context(), c.request)
	err = errors.Join(err, c.printFound(cmd.OutOrStdout(), report))
	switch {
	case len(keys) > 0, err != nil && report.Seen == 0:
		// No list was read, so there is nothing to sum up.
	case c.json:
		cmd.PrintErrln(c.summary(report))
	default:
		fmt.Fprintln(cmd.OutOrStdout(), c.summary(report))
	}
	if report.Lost != "" {
		cmd.PrintErrln(safetext.Line(report.Lost) + ".")
	}
	return err
}

func (c *reconcileCall) printFound(w io.Writer, report api.ReconcileReport) error {
	t := newTable(w)
	for _, f := range report.Found {
		switch {
		case c.json:
			if err := printJSON(w, f); err != nil {
				return err
			}
		case c.request.Key != "":
			t.row(describeFound(f, report.Provider))
		case f.Outcome != api.JobDuplicate:
			t.row(f.Key, f.Type, f.EndedAt, f.IdempotencyKey, strings.Join(f.Flows, ","))
		}
	}
	return t.Flush()
}

// countJobs returns a number of jobs in a provider's words: "1 job", "6,000 deliveries".
func countJobs(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + safetext.Line(english.PluralWord(n, noun, ""))
}

func (c *reconcileCall) summary(report api.ReconcileReport) string {
	did := "Accepted"
	if c.request.DryRun {
		did = "Would accept"
	}
	n := report.PassedOver
	var passed []string
	add := func(count int, reason string) {
		if count > 0 {
			passed = append(passed, humanize.Comma(int64(count))+" "+reason)
		}
	}
	add(n.Known, "known")
	add(n.Unfinished, "unfinished")
	add(n.Earlier, "that ended earlier")
	add(n.NoWebhook, "without a webhook (jobs: all takes those)")
	add(n.Foreign, "of another deployment")
	add(n.Unwanted, "of a type that no flow wants")
	add(n.Unreadable, "unreadable")
	text := did + " " + countJobs(report.Accepted, report.Noun)
	if passed != nil {
		text += ", passing over " + strings.Join(passed, ", ")
	}
	return text + "."
}

func describeFound(f api.FoundJob, provider string) string {
	starting := cmp.Or(strings.Join(f.Flows, ", "), "no flow")
	switch {
	case f.Outcome == api.JobMissing:
		return fmt.Sprintf("Would accept %s as %s, starting %s.", f.Key, f.Type, starting)
	case f.Outcome == api.JobAccepted:
		return fmt.Sprintf("Accepted %s as %s, starting %s.", f.Key, f.Type, starting)
	case f.Outcome == api.JobDuplicate:
		return fmt.Sprintf("%s is known already. %s has it as %s; --refresh stores its present body.",
			f.Key, provider, f.Type)
	case f.Outcome == api.JobUnchanged:
		return fmt.Sprintf("%s has %s's present type and body already.", f.Key, provider)
	case f.DryRun:
		return fmt.Sprintf("Would refresh %s as %s.", f.Key, f.Type)
	default:
		return fmt.Sprintf("Refreshed %s as %s; hookonce replay runs a flow for it.", f.Key, f.Type)
	}
}

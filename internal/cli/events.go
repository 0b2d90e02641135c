package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/internal/ops"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/units"
)

func (a *app) events() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "List events, or show one",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usage("say what to do: list, show KEY, body KEY or expected")
		},
	}
	cmd.AddCommand(a.eventsList(), a.eventsShow(), a.eventsBody(), a.eventsExpected())
	return cmd
}

func (a *app) eventsList() *cobra.Command {
	var filter ops.Filter
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List events, newest first",
		Example: `  hookonce events list --state dead
  hookonce events list --label order=17 --json`,
		Args: cobra.NoArgs,
		RunE: a.onStore(func(cmd *cobra.Command, o ops.Ops, _ []string) error {
			listed, err := a.printEvents(cmd, o, filter)
			if err != nil {
				return err
			}
			switch {
			case listed == 0 && !a.json:
				cmd.PrintErrln("No events.")
			case listed > 0 && listed == filter.Limit && !cmd.Flags().Changed("limit"):
				cmd.PrintErrf("These are the newest %d; --limit 0 lists all.\n", listed)
			}
			return mentionExpected(cmd, o, filter)
		}),
	}
	defineFilter(cmd.Flags(), &filter, 50)
	a.jsonFlag(cmd)
	return cmd
}

// printEvents prints the events that pass the filter, and returns how many there were.
func (a *app) printEvents(cmd *cobra.Command, o ops.Ops, filter ops.Filter) (int, error) {
	t := newTable(cmd.OutOrStdout())
	listed := 0
	err := o.Each(cmd.Context(), filter, func(e ops.Event) error {
		listed++
		if a.json {
			return printJSON(cmd.OutOrStdout(), e)
		}
		if listed == 1 {
			t.row("RECEIVED", "SOURCE", "KEY", "TYPE", "DELIVERIES", "RUNS", "LABELS")
		}
		t.row(e.ReceivedAt, e.Source, e.Key, typeOf(e), e.Deliveries, runsOf(e), labelsOf(e))
		// A table keeps its rows in memory until it is flushed, so flush a long one as it goes.
		if listed%1000 == 0 {
			return t.Flush()
		}
		return nil
	})
	flushErr := t.Flush()
	return listed, cmp.Or(err, flushErr)
}

func (a *app) eventsBody() *cobra.Command {
	var source, conflict string
	cmd := &cobra.Command{
		Use:   "body KEY",
		Short: "Write an event's body, byte for byte as it was received",
		Args:  oneKey,
		RunE: a.onStore(func(cmd *cobra.Command, o ops.Ops, args []string) error {
			var conflictType *string // Nil selects the event's own body.
			if cmd.Flags().Changed("conflict") {
				conflictType = &conflict
			}
			body, err := o.Body(cmd.Context(), source, args[0], conflictType)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(body)
			return err
		}),
	}
	sourceFlag(cmd, &source)
	cmd.Flags().StringVar(&conflict, "conflict", "", "write the body of its conflict of this `type` instead")
	return cmd
}

func sourceFlag(cmd *cobra.Command, source *string) {
	cmd.Flags().StringVar(source, "source", "", "the `name` of the key's source, if several have that key")
}

func oneKey(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usage("name one key, such as a job id; got %d", len(args))
	}
	return nil
}

func typeOf(e ops.Event) string {
	text := cmp.Or(e.Type, "-")
	if len(e.Conflicts) > 0 {
		text += " (" + units.Count(len(e.Conflicts), "conflict") + ")"
	}
	return text
}

func runsOf(e ops.Event) string {
	var runs []string
	for _, r := range e.Runs {
		runs = append(runs, r.Flow+": "+stateOf(r))
	}
	return cmp.Or(strings.Join(runs, ", "), "-")
}

func stateOf(r ops.Run) string {
	if r.State == store.Done || r.State == "" {
		return string(r.State)
	}
	return fmt.Sprintf("%s at %s", r.State, r.Step)
}

func labelsOf(e ops.Event) string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(e.Labels)) {
		labels = append(labels, name+"="+safetext.Clip(e.Labels[name], 80))
	}
	return strings.Join(labels, " ")
}

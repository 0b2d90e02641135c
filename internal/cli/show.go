package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/ops/words"
	"github.com/hookonce/hookonce/internal/safetext"
)

// maxOutputShown has room for a dozen signed links.
const maxOutputShown = 16 << 10

// unescapeHTML undoes what Go's JSON does for browsers, so that a link in an output can be copied.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

func (a *app) eventsShow() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "show KEY",
		Short: "Show an event with its conflicts, runs and attempts, or a job that is expected",
		Args:  oneKey,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, args []string) error {
			d, err := o.Event(cmd.Context(), api.EventRequest{Source: source, Key: args[0]})
			if err == nil {
				return a.printDetail(cmd.OutOrStdout(), d)
			}
			if errors.Is(err, api.ErrNotFound) {
				x, notExpected := o.Expectation(cmd.Context(), api.Job{Source: source, ID: args[0]})
				if notExpected == nil {
					return a.printExpectation(cmd.OutOrStdout(), x)
				}
				if !errors.Is(notExpected, api.ErrNotFound) {
					return notExpected
				}
			}
			return err
		}),
	}
	sourceFlag(cmd, &source)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printDetail(w io.Writer, d *api.EventDetail) error {
	if a.json {
		return printJSON(w, d)
	}
	t := newTable(w)
	printEvent(t, d)
	for _, r := range d.Runs {
		t.row()
		printRun(t, r, d.Attempts)
	}
	return t.Flush()
}

func printEvent(t table, d *api.EventDetail) {
	t.row("Key", d.Key)
	t.row("Source", d.Source)
	t.row("Type", cmp.Or(d.Type, "-"))
	t.row("Origin", d.Origin)
	t.row("Received", d.ReceivedAt)
	if d.Deliveries > 1 {
		t.row("Deliveries", fmt.Sprintf("%d, the last at %s", d.Deliveries, localTime(d.LastDeliveryAt)))
	} else {
		t.row("Deliveries", d.Deliveries)
	}
	if len(d.Labels) > 0 {
		t.row("Labels", labelsOf(d.Labels))
	}
	if d.Expectation != nil {
		printExpectationRows(t, *d.Expectation)
	}
	switch {
	case d.HasBody:
		t.row("Body", strings.TrimSuffix(humanize.Bytes(uint64(d.SizeBytes))+", "+d.ContentType, ", "))
	case !d.ErasedAt.IsZero():
		t.row("Body", "erased at "+localTime(d.ErasedAt))
	default:
		t.row("Body", "not stored")
	}
	for _, c := range d.Conflicts {
		t.row("Conflict", fmt.Sprintf("%q at %s; events body --conflict TYPE writes its body",
			c.Type, localTime(c.ReceivedAt)))
	}
	for _, f := range d.Files {
		t.row("File", describeFile(f))
	}
	if len(d.Runs) == 0 {
		t.row("Runs", "none: no flow took this event")
	}
}

// describeFile ends in the link, so that it is easy to copy.
func describeFile(f api.File) string {
	about := fmt.Sprintf("%s from %s, %s", f.Type, f.Step, humanize.Bytes(uint64(f.SizeBytes)))
	if !f.RemovedAt.IsZero() {
		return about + ", removed at " + localTime(f.RemovedAt)
	}
	return about + ": " + cmp.Or(f.URL, f.Location)
}

func printRun(t table, r api.Run, attempts []api.Attempt) {
	heading := fmt.Sprintf("Flow %s: %s", r.Flow, stateOf(r))
	if why := words.WhyWaiting(r); why != "" {
		heading += ", " + why
	}
	t.row(heading)
	if r.WaitsFor == api.ForRename {
		t.row("  " + r.Error)
	}
	if r.Group != "" {
		t.row("  group: " + r.Group)
	}
	for _, a := range attempts {
		if a.Flow == r.Flow {
			attempt := fmt.Sprint("attempt ", a.Number)
			if a.Worker != "" {
				attempt += " by " + a.Worker
			}
			t.row("", a.StartedAt, a.Step, attempt, words.Milliseconds(a.DurationMS), cmp.Or(a.Error, string(a.Outcome)))
		}
	}
	for _, step := range r.PassedOver {
		t.row("  passed over: " + step)
	}
	for _, step := range slices.Sorted(maps.Keys(r.Outputs)) {
		if output := string(r.Outputs[step]); output != "null" {
			t.row(fmt.Sprintf("  output of %s: %s", step, safetext.Clip(unescapeHTML.Replace(output), maxOutputShown)))
		}
	}
}

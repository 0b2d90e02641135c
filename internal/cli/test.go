package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/cli/preview"
	"github.com/hookonce/hookonce/internal/config"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/server/alert"
)

// A testCommand holds the flags of hookonce test.
type testCommand struct {
	*app
	body      string
	source    string
	eventType string
	header    http.Header
	labels    map[string]string
	outputs   preview.Outputs
}

func (a *app) test() *cobra.Command {
	t := &testCommand{app: a, header: http.Header{}, outputs: preview.Outputs{}}
	cmd := &cobra.Command{
		Use:   "test {--body FILE | KEY}",
		Short: "Show what the flows would do with a body or a stored event",
		Long: `Show the flows that match a body or a stored event, each if, and every request,
email, command and file name as it would be. It sends nothing, runs nothing and
writes to no store. It exits 1 if a step would fail, as when a template names a
field that is missing. It reads the same flags and variables as serve.`,
		Example: `  hookonce test --body completed.json
  hookonce test job_1 --output 'order={"email": "ada@example.com"}'
  hookonce test --source repo --body push.json --header "X-GitHub-Event: push" --header "X-GitHub-Delivery: 1"`,
		Args: t.checkArgs,
		RunE: t.run,
	}
	flags := cmd.Flags()
	a.defineServeFlags(flags, new(serveOptions))
	flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	flags.StringVar(&t.body, "body", "", "take the body from this `file`, or - for standard input")
	flags.StringVar(&t.source, "source", "", "the `name` of the event's source, if there are several")
	flags.Var(funcFlag{kind: "step=json", set: t.addOutput}, "output",
		"stand in for the output of a step, or of FLOW/STEP; may be repeated")
	flags.Var(funcFlag{kind: "'Name: value'", set: t.addHeader}, "header", "give the body this header; may be repeated")
	flags.Var(labelFlag(&t.labels), "label", "give the body this label; may be repeated")
	flags.StringVar(&t.eventType, "type", "", "give the body this event `type`, in place of its own")
	return cmd
}

func (t *testCommand) checkArgs(_ *cobra.Command, args []string) error {
	switch {
	case t.body != "" && len(args) == 0:
		return nil
	case t.body != "" || len(args) != 1:
		return usage("name either one stored event's key, or a file with --body")
	case len(t.header) > 0 || len(t.labels) > 0 || t.eventType != "":
		return usage("--header, --label and --type go with --body; a stored event has its own")
	default:
		return nil
	}
}

func (t *testCommand) addOutput(text string) error {
	step, output, ok := strings.Cut(text, "=")
	if !ok || !json.Valid([]byte(output)) {
		return errors.New(`write a step's name and JSON, as in 'order={"email": "ada@example.com"}'`)
	}
	t.outputs[step] = json.RawMessage(output)
	return nil
}

func (t *testCommand) addHeader(text string) error {
	name, value, ok := strings.Cut(text, ":")
	if !ok {
		return errors.New("write a header as 'Name: value'")
	}
	t.header.Set(name, strings.TrimSpace(value))
	return nil
}

func (t *testCommand) run(cmd *cobra.Command, args []string) error {
	c, err := t.load()
	if err != nil {
		return err
	}
	for _, warning := range c.Warnings {
		cmd.PrintErrln("warning:", safetext.Line(warning))
	}
	if err := t.outputs.Check(c.Flows); err != nil {
		return usage("--output: %w", err)
	}
	hide := new(secret.Set)
	c.AddSecretsTo(hide)
	var events []hookonce.Event
	if len(args) == 1 {
		events, err = t.storedEvent(cmd, args)
	} else {
		events, err = t.eventsOfBody(cmd.InOrStdin(), c)
	}
	if err != nil {
		return err
	}

	failed := false
	for i, e := range events {
		request := preview.Request{Event: e, Outputs: t.outputs}
		if t.body != "" {
			request.Header = t.header
		}
		if source, err := c.Source(e.Source); err == nil {
			request.Provider = source.Provider
		}
		runs, err := request.Runs(c.Flows)
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprintln(cmd.OutOrStdout())
		}
		if err := preview.Print(cmd.OutOrStdout(), e, runs, hide); err != nil {
			return err
		}
		failed = failed || slices.ContainsFunc(runs, preview.Run.Failed)
	}
	if failed {
		return errors.New("a step would fail, and its run would not go on")
	}
	return nil
}

func (t *testCommand) storedEvent(cmd *cobra.Command, args []string) ([]hookonce.Event, error) {
	var e api.Input
	read := t.withOperationsOn(location.openAsItIs, func(cmd *cobra.Command, o api.Operations, args []string) (err error) {
		e, err = o.Input(cmd.Context(), api.InputRequest{Source: t.source, Key: args[0]})
		return err
	})
	if err := read(cmd, args); err != nil {
		return nil, err
	}
	return []hookonce.Event{{
		Source:      e.Source,
		Key:         e.Key,
		Type:        e.Type,
		Origin:      string(e.Origin),
		Labels:      e.Labels,
		ReceivedAt:  e.ReceivedAt,
		ContentType: e.ContentType,
		Headers:     e.Headers,
		Body:        e.Body,
	}}, nil
}

// eventsOfBody returns the events that a delivery of the body would become.
func (t *testCommand) eventsOfBody(stdin io.Reader, c *config.Config) ([]hookonce.Event, error) {
	source, err := c.Source(t.source)
	if err != nil && t.source != alert.Source {
		return nil, usage("--source: %w", err)
	}
	body, err := readBody(stdin, t.body)
	if err != nil {
		return nil, err
	}
	t.header.Set("Content-Type", cmp.Or(t.header.Get("Content-Type"), "application/json"))
	if err := checkBody(t.header.Get("Content-Type"), body); err != nil {
		return nil, fmt.Errorf("--body %s: %w", t.body, err)
	}

	var events []hookonce.Event
	if source.Path == "" && source.Reconcile == nil {
		events = append(events, t.publishedEvent(cmp.Or(source.Name, t.source), body))
	} else {
		query := url.Values{}
		for name, value := range t.labels {
			query.Set(name, value)
		}
		events, err = source.Events(hookonce.Delivery{URL: &url.URL{RawQuery: query.Encode()}, Header: t.header, Body: body})
	}
	if err == nil && len(events) == 0 {
		err = errors.New("that body would be answered, and would make no event")
	}
	for i := range events {
		events[i].Type = cmp.Or(t.eventType, events[i].Type)
		events[i].ReceivedAt = time.Now().UTC().Truncate(time.Microsecond)
	}
	return events, err
}

// publishedEvent returns an event of a source that takes no deliveries, such as that of alerts.
func (t *testCommand) publishedEvent(source string, body []byte) hookonce.Event {
	e := hookonce.Event{
		Source:      source,
		Key:         "test",
		Labels:      t.labels,
		ContentType: t.header.Get("Content-Type"),
		Body:        body,
	}
	e.Type = event.Fields(e.ContentType, body).ID("type")
	return e
}

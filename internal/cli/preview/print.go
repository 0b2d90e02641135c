package preview

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/secret"
	"github.com/hookonce/hookonce/internal/units"
)

// Print writes what the runs would do with e. Every text goes through hide first.
func Print(w io.Writer, e hookonce.Event, runs []Run, hide *secret.Set) error {
	p := printer{event: e, hide: hide}
	p.line(0, "Event %s from %s, of type %s", e.Key, e.Source, cmp.Or(e.Type, "-"))
	if event.Fields(e.ContentType, e.Body) == nil {
		p.line(0, "Its body is neither clean JSON nor a form, so it has no fields.")
	}
	if len(runs) == 0 {
		p.line(0, "No flow takes events of this source.")
	}
	for _, run := range runs {
		p.text.WriteString("\n")
		p.run(run)
	}
	_, err := io.WriteString(w, p.text.String())
	return err
}

type printer struct {
	event hookonce.Event
	hide  *secret.Set
	text  strings.Builder
}

// line adds one line, whatever the arguments hold.
func (p *printer) line(depth int, format string, args ...any) {
	text := safetext.Line(p.hide.Hide(fmt.Sprintf(format, args...)))
	p.text.WriteString(strings.TrimRight(strings.Repeat("  ", depth)+text, " ") + "\n")
}

func (p *printer) run(r Run) {
	switch {
	case r.Mismatch != "":
		p.line(0, "Flow %s does not match: %s", r.Flow, r.Mismatch)
	case r.Group != "" && r.GroupedByLabel:
		p.line(0, "Flow %s matches, in group %s if that label is its expectation's", r.Flow, r.Group)
	case r.Group != "":
		p.line(0, "Flow %s matches, in group %s", r.Flow, r.Group)
	case r.NoGroup != "":
		p.line(0, "Flow %s matches, in no group: %s", r.Flow, r.NoGroup.Explain())
	default:
		p.line(0, "Flow %s matches", r.Flow)
	}
	var withoutOutput []string
	for _, step := range r.Steps {
		p.step(step)
		switch {
		case step.Err != nil:
			p.adviseOutputs(step.Err, withoutOutput)
		case step.Output == nil && !step.PassedOver:
			withoutOutput = append(withoutOutput, step.Name)
		}
	}
}

func (p *printer) step(s Step) {
	if s.Delay >= time.Second {
		p.line(1, "Step %s, after %s", s.Name, units.Brief(s.Delay))
	} else {
		p.line(1, "Step %s", s.Name)
	}
	if s.PassedOver {
		p.line(2, "if: false, so it is passed over")
		return
	}
	if s.HasIf {
		p.line(2, "if: true")
	}
	switch {
	case s.Err != nil:
		p.line(2, "FAILS: %v", s.Err)
	case s.Preview == nil:
		p.line(2, "Its action has nothing to show.")
	default:
		p.preview(*s.Preview)
	}
	if s.OutputGiven {
		p.line(2, "output, as given: %s", s.Output)
	} else if s.Output != nil {
		p.line(2, "output, made up: %s", s.Output)
	}
}

func (p *printer) preview(preview render.Preview) {
	p.line(2, "%s", preview.Summary)
	for _, detail := range preview.Details {
		if strings.Contains(detail.Value, "\n") {
			p.line(2, "%s:", detail.Name)
			p.quote(detail.Value)
		} else {
			p.line(2, "%s: %s", detail.Name, detail.Value)
		}
	}
	if preview.Body != "" && preview.Body == string(p.event.Body) {
		p.line(2, "(the event's body, %s)", humanize.Bytes(uint64(len(preview.Body))))
	} else {
		p.quote(preview.Body)
	}
}

// quote marks each line of a text, so that none can pass for a line of the report.
func (p *printer) quote(text string) {
	// A secret may have several lines, so it is hidden before they are parted.
	for line := range strings.Lines(p.hide.Hide(text)) {
		p.text.WriteString(strings.TrimRight("    | "+safetext.Line(strings.TrimRight(line, "\r\n")), " ") + "\n")
	}
}

// adviseOutputs explains a template that failed for want of a step that was not run.
func (p *printer) adviseOutputs(err error, steps []string) {
	for _, step := range steps {
		if text := err.Error(); strings.Contains(text, ".Steps") && strings.Contains(text, step) {
			p.line(2, "Step %s was not run, so its output is null. Give one with --output '%s={…}'.", step, step)
		}
	}
}

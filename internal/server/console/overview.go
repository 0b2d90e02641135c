package console

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/units"
)

// A span is a stretch of time that the chart can show.
type span struct {
	Name     string
	Start    string // The label of the chart's left edge.
	barWidth time.Duration
	bars     int
}

var spans = []span{
	{Name: "hour", Start: "60 minutes ago", barWidth: time.Minute, bars: 60},
	{Name: "day", Start: "24 hours ago", barWidth: 30 * time.Minute, bars: 48},
	{Name: "week", Start: "7 days ago", barWidth: 3 * time.Hour, bars: 56},
}

// findSpan returns the span with the given name, or else the first.
func findSpan(name string) span {
	for _, s := range spans {
		if s.Name == name {
			return s
		}
	}
	return spans[0]
}

const (
	// The overview has the largest problems and the latest rejections of the last day, and links to the rest.
	problemsShown   = 5
	rejectionsShown = 3
)

// An overview is the data of the front page.
type overview struct {
	work
	MoreProblems   int
	Rejections     []api.Rejection
	MoreRejections int
	Overdue        string // Such as "3 jobs". It is empty if there is none.
	Unseen         []api.Report
	Resumes        []pauseButton
	// Heard and Silent hold the last heartbeat of each node that is running, and of each that has missed one.
	Heard, Silent []time.Time
	Secrets       []api.SecretUse
	Spans         []span
	Span          span
	Chart         chart
}

func (c console) overview(_ http.ResponseWriter, r *http.Request) (*view, error) {
	ctx := r.Context()
	data := overview{Spans: spans, Span: findSpan(r.FormValue("span"))}
	activity, err := c.ops.Activity(ctx, api.ActivityRequest{Width: data.Span.barWidth, Buckets: data.Span.bars})
	if err != nil {
		return nil, err
	}
	data.Chart = newChart(activity.Buckets)
	data.Overdue = describeOverdue(activity.Overdue)
	data.Unseen = activity.UnseenChanges
	data.Secrets = activity.Secrets
	if data.work, err = c.readWork(ctx, Here(r)); err != nil {
		return nil, err
	}
	if len(data.Problems) > problemsShown && r.FormValue("problems") != "all" {
		data.MoreProblems = len(data.Problems) - problemsShown
		data.Problems = data.Problems[:problemsShown]
	}
	for _, p := range data.Pauses {
		data.Resumes = append(data.Resumes, pauseButton{Pause: p, IsOn: true, Back: Here(r)})
	}
	if data.Rejections, err = c.pressingRejections(ctx); err != nil {
		return nil, err
	}
	if len(data.Rejections) > rejectionsShown {
		data.MoreRejections = len(data.Rejections) - rejectionsShown
		data.Rejections = data.Rejections[:rejectionsShown]
	}
	cluster, err := c.ops.Cluster(ctx)
	for _, node := range cluster.Nodes {
		if node.Silent {
			data.Silent = append(data.Silent, node.SeenAt)
		} else {
			data.Heard = append(data.Heard, node.SeenAt)
		}
	}
	return &view{name: "overview", Title: "Overview", Data: data}, err
}

// pressingRejections returns the causes of the last day, the latest first. Those of requests that
// were plainly no webhooks, such as a scanner's or a health check's, come after all the others.
func (c console) pressingRejections(ctx context.Context) ([]api.Rejection, error) {
	all, err := c.ops.Rejections(ctx)
	var webhooks, strays []api.Rejection
	for _, r := range all.Rejections {
		switch {
		case time.Since(r.At) > 24*time.Hour:
		case r.Source == "" || strings.HasPrefix(r.Cause, hookonce.ErrUnsigned.Error()):
			strays = append(strays, r)
		default:
			webhooks = append(webhooks, r)
		}
	}
	return slices.Concat(webhooks, strays), err
}

func describeOverdue(jobs int) string {
	switch {
	case jobs > api.MaxOverdue:
		return "Over " + units.Count(api.MaxOverdue, "job")
	case jobs > 0:
		return units.Count(jobs, "job")
	default:
		return ""
	}
}

func (c console) rejections(_ http.ResponseWriter, r *http.Request) (*view, error) {
	list, err := c.ops.Rejections(r.Context())
	return &view{name: "rejections", Title: "Rejections", Data: list.Rejections}, err
}

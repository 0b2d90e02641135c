package ops

import (
	"maps"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/polls"
	"github.com/hookonce/hookonce/internal/store/routing"
	"github.com/hookonce/hookonce/internal/store/runs"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/store/upkeep"
	"github.com/hookonce/hookonce/internal/store/views"
)

// convertAll converts a list. The result is never nil, so that its JSON is [] and not null.
func convertAll[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

// orEmpty returns a list whose JSON is [] and not null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func eventOf(e views.EventSummary) api.Event {
	return api.Event{
		Source:         e.Source,
		Key:            e.Key,
		Type:           e.Type,
		Origin:         api.Origin(e.Origin),
		ReceivedAt:     e.ReceivedAt,
		Deliveries:     e.Deliveries,
		LastDeliveryAt: e.LastDeliveryAt,
		ErasedAt:       e.ErasedAt,
		Labels:         e.Labels,
		Runs:           convertAll(e.Runs, runOf),
		Conflicts:      convertAll(e.Conflicts, conflictOf),
	}
}

func runOf(r views.RunSummary) api.Run {
	run := api.Run{
		Flow:       r.Flow,
		Step:       r.Step,
		State:      api.State(r.State),
		Since:      r.Since,
		DueAt:      r.DueAt,
		WaitsFor:   api.WaitReason(r.WaitsFor),
		Group:      r.Group,
		HeldUntil:  r.HeldUntil,
		PassedOver: r.PassedOver,
		Error:      r.Error,
		Outputs:    r.Outputs,
	}
	if head := r.Behind; head != nil {
		run.Behind = &api.GroupHead{Source: head.Source, Key: head.Key, State: api.State(head.State)}
	}
	return run
}

func conflictOf(c views.ConflictSummary) api.Conflict {
	return api.Conflict{Type: c.Type, ReceivedAt: c.ReceivedAt, Deliveries: c.Deliveries}
}

func detailOf(d *views.EventDetail) *api.EventDetail {
	detail := &api.EventDetail{
		Event:       eventOf(d.EventSummary),
		HasBody:     d.HasBody,
		SizeBytes:   d.SizeBytes,
		ContentType: d.ContentType,
		Headers:     d.Headers,
		Attempts:    convertAll(d.Attempts, attemptOf),
	}
	if d.Expectation != nil {
		detail.Expectation = new(expectationOf(*d.Expectation))
	}
	return detail
}

func attemptOf(a views.AttemptSummary) api.Attempt {
	return api.Attempt{
		Flow:       a.Flow,
		Step:       a.Step,
		Number:     a.Number,
		Outcome:    api.Outcome(a.Outcome),
		StartedAt:  a.StartedAt,
		DurationMS: a.DurationMS,
		Error:      a.Error,
		Worker:     a.Worker,
	}
}

func pastChangeOf(c changes.PastChange) api.PastChange {
	return api.PastChange{
		Flow:    c.Flow,
		Change:  c.Change,
		At:      c.At,
		Verb:    api.Verb(c.Verb),
		By:      c.By,
		Step:    c.Step,
		Outputs: c.Outputs,
	}
}

func eventNameOf(r store.Ref) api.EventName { return api.EventName{Source: r.Source, Key: r.Key} }

func jobOf(j expectations.Job) api.Job { return api.Job{Source: j.Source, ID: j.ID} }

func expectationOf(x expectations.Expectation) api.Expectation {
	return api.Expectation{
		Job:        jobOf(x.Job),
		OwnID:      x.OwnID,
		Flow:       x.Flow,
		State:      api.ExpectationState(x.State),
		Context:    x.Context,
		Labels:     x.Labels,
		CreatedAt:  x.CreatedAt,
		ReopenedAt: x.ReopenedAt,
		Deadline:   x.Deadline,
		OverdueAt:  x.OverdueAt,
		MetAt:      x.MetAt,
	}
}

func reportOf(c changes.Change) api.Report {
	return api.Report{ID: c.ID, Verb: api.Verb(c.Verb), Runs: c.Changed, PassedOver: c.PassedOver, Left: c.Left}
}

func changeOf(c changes.Change, f api.Filter) api.Change {
	return api.Change{
		Report:    reportOf(c),
		State:     api.ChangeState(c.State),
		CountedAt: c.CountedAt,
		Filter:    f,
		Total:     c.Runs,
	}
}

func listedRunOf(r changes.ListedRun) api.ListedRun {
	return api.ListedRun{Source: r.Source, Key: r.Key, Flow: r.Flow, State: api.State(r.State)}
}

func scopeOf(q store.Queue) api.Scope { return api.Scope{Flow: q.Flow, Step: q.Step} }

func queueOf(s api.Scope) store.Queue { return store.Queue{Flow: s.Flow, Step: s.Step} }

func pauseOf(p runs.Pause) api.Pause {
	return api.Pause{Scope: scopeOf(p.Queue), Since: p.Since, Reason: p.Reason}
}

func stepOf(q store.Queue, c views.StepCount) api.Step {
	return api.Step{
		Scope:        scopeOf(q),
		Waiting:      c.Waiting,
		Running:      c.Running,
		Dead:         c.Dead,
		Delayed:      c.Delayed,
		Held:         c.Held,
		WaitingSince: c.WaitingSince,
	}
}

func reconcilePassOf(r polls.Report) api.ReconcilePass {
	return api.ReconcilePass{
		Source:     r.Source,
		At:         r.At,
		CompleteAt: r.CompleteAt,
		Seen:       r.Seen,
		Accepted:   r.Accepted,
		Pending:    r.Pending,
		Foreign:    r.Foreign,
		Failures:   r.Failures,
		Error:      r.Error,
	}
}

func stuckGroupOf(g views.StuckGroup) api.StuckGroup {
	return api.StuckGroup{Flow: g.Flow, Group: g.Group, Source: g.Source, Key: g.Key, Held: g.Held}
}

func secretUseOf(u stats.SecretUse) api.SecretUse {
	return api.SecretUse{Source: u.Source, Position: u.Position, MatchedAt: u.MatchedAt}
}

func problemOf(p views.Problem) api.Problem {
	return api.Problem{
		ID:     p.ID,
		Scope:  scopeOf(p.Queue),
		Error:  p.Error,
		Runs:   p.Runs,
		Dead:   p.Dead,
		Since:  p.Since,
		LastAt: p.LastAt,
		Keys:   orEmpty(p.Keys),
	}
}

func rejectionOf(r stats.Rejection) api.Rejection {
	return api.Rejection{At: r.At, Source: r.Source, Status: r.Status, Cause: r.Cause, Sender: r.Sender, Count: r.Count}
}

func flawOf(f upkeep.Flaw) api.Flaw {
	return api.Flaw{Kind: api.FlawKind(f.Kind), Source: f.Source, Key: f.Key, Detail: f.Detail}
}

func flowOf(f routing.Flow, published nodes.Published) api.Flow {
	flow := api.Flow{
		Name:       f.Name,
		Sources:    f.Sources(),
		Events:     orEmpty(f.Events),
		MatchPaths: slices.Sorted(maps.Keys(f.Match)),
		Serial:     len(f.Serial) > 0,
		Steps:      f.Steps,
		DelaysMS:   map[string]float64{},
	}
	for _, step := range f.Steps {
		if delay := f.Delays[step]; delay > 0 {
			flow.DelaysMS[step] = milliseconds(delay)
		}
		if published.IsPulled(store.Queue{Flow: f.Name, Step: step}) {
			flow.Pulled = append(flow.Pulled, step)
		}
	}
	return flow
}

func inputOf(e store.Event) api.Input {
	return api.Input{
		EventName:   api.EventName{Source: e.Source, Key: e.Key},
		Type:        e.Type,
		Origin:      api.Origin(e.Origin),
		ReceivedAt:  e.ReceivedAt,
		Labels:      e.Labels,
		ContentType: e.ContentType,
		Headers:     e.Headers,
		Body:        e.Body,
	}
}

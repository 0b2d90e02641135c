package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store"
	"github.com/hookonce/hookonce/internal/store/changes"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/internal/store/nodes"
	"github.com/hookonce/hookonce/internal/store/stats"
	"github.com/hookonce/hookonce/internal/store/views"
)

// RecordTraffic adds what a node has seen to the counts of recent traffic.
func (o Ops) RecordTraffic(ctx context.Context, t stats.Report) error {
	return stats.Record(ctx, o.store, t)
}

// TakeUngrouped returns the tallies of the runs that this process has started in no group since the last call.
func (o Ops) TakeUngrouped() map[stats.TallyKind]int64 { return stats.TakeUngrouped(o.store) }

// maxBuckets is the most buckets that one request may ask for.
const maxBuckets = 1000

// Activity implements [api.Operations].
func (o Ops) Activity(ctx context.Context, r api.ActivityRequest) (api.Activity, error) {
	if r.Width <= 0 || r.Width%time.Minute != 0 || r.Width > 7*24*time.Hour {
		return api.Activity{}, invalid("the width must be a whole number of minutes, from 1m to 7d")
	}
	if r.Buckets < 1 || r.Buckets > maxBuckets {
		return api.Activity{}, invalid("the number of buckets must be from 1 to %d", maxBuckets)
	}
	return read(ctx, o, func(v store.View) (a api.Activity, err error) {
		if a.Buckets, err = buckets(v, r.Width, r.Buckets); err != nil {
			return a, err
		}
		if a.Overdue, err = expectations.Count(v, expectations.Overdue, api.MaxOverdue+1); err != nil {
			return a, err
		}
		if a.UnseenChanges, err = changesIn(v, changes.Finished); err != nil {
			return a, err
		}
		a.Secrets, err = secretUses(v)
		return a, err
	})
}

func buckets(v store.View, width time.Duration, n int) ([]api.Bucket, error) {
	since := v.Now().Add(-time.Duration(n) * width).Truncate(time.Minute)
	start := since.Truncate(width)
	all := make([]api.Bucket, n+1)
	for i := range all {
		all[i].Start = start.Add(time.Duration(i) * width).UTC()
	}
	tallies, err := stats.Tallies(v, since, start, width)
	for _, tally := range tallies {
		addTally(&all[tally.Interval], tally)
	}
	return all, err
}

func addTally(b *api.Bucket, tally stats.Tally) {
	switch tally.Kind {
	case stats.TallyEvents:
		b.Events += tally.Count
	case stats.TallyDuplicates:
		b.Duplicates += tally.Count
	case stats.TallyRejections, stats.TallyBadSignatures:
		b.Rejections += tally.Count
	case stats.TallyFailures:
		b.Failures += tally.Count
	}
}

// Paces implements [api.Operations].
func (o Ops) Paces(ctx context.Context) (api.PaceList, error) {
	return read(ctx, o, func(v store.View) (api.PaceList, error) {
		minutes, err := stats.StepMinutes(v)
		paces := map[api.Scope]api.Pace{}
		means := map[api.Scope][]time.Duration{}
		for _, m := range minutes {
			step := api.Scope{Flow: m.Flow, Step: m.Step}
			pace := paces[step]
			pace.Scope = step
			if age := v.Now().Sub(m.Minute); 0 <= age && age < time.Hour {
				pace.Done += m.Done
				pace.Failed += m.Failed
			}
			if m.Done > 0 {
				means[step] = append(means[step], m.Duration/time.Duration(m.Done))
			}
			paces[step] = pace
		}
		list := []api.Pace{}
		for step, pace := range paces {
			if durations := means[step]; len(durations) > 0 {
				slices.Sort(durations)
				pace.UsualMS = milliseconds(durations[len(durations)/2])
			}
			list = append(list, pace)
		}
		slices.SortFunc(list, func(a, b api.Pace) int { return cmp.Compare(a.String(), b.String()) })
		return api.PaceList{Paces: list}, err
	})
}

// Rejections implements [api.Operations].
func (o Ops) Rejections(ctx context.Context) (api.RejectionList, error) {
	rejections, err := read(ctx, o, stats.Rejections)
	return api.RejectionList{Rejections: convertAll(rejections, rejectionOf)}, err
}

// Incidents implements [api.Operations].
func (o Ops) Incidents(ctx context.Context, r api.IncidentsRequest) (api.Incidents, error) {
	if r.Since.IsZero() {
		return api.Incidents{}, invalid("say since when to count")
	}
	found, err := read(ctx, o, func(v store.View) (views.Sample, error) {
		switch r.Kind {
		case api.DeadRuns:
			return views.Died(v, r.Since, store.AlertSource)
		case api.Conflicts:
			return views.Conflicted(v, r.Since, store.AlertSource)
		case api.BadSignatures:
			count, err := stats.TallySince(v, stats.TallyBadSignatures, r.Since)
			return views.Sample{Count: count}, err
		default:
			return views.Sample{}, invalid("the kind must be dead_runs, conflicts or bad_signatures, not %.40q", r.Kind)
		}
	})
	return api.Incidents{Count: found.Count, Keys: found.Keys}, err
}

// secretUses returns the use of each secret, but for those of sources that no node has any more.
func secretUses(v store.View) ([]api.SecretUse, error) {
	published, err := nodes.ReadPublished(v)
	if err != nil {
		return nil, err
	}
	sources := published.Sources()
	uses, err := stats.SecretUses(v)
	uses = slices.DeleteFunc(uses, func(u stats.SecretUse) bool { return !slices.Contains(sources, u.Source) })
	return convertAll(uses, secretUseOf), err
}
